//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"platen.dev/platen/internal/manifest"
)

func (c *Cluster) startFlux() {
	c.t.Helper()
	source, err := built.source()
	check(c.t, err)
	kustomize, err := built.kustomize()
	check(c.t, err)
	c.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + FluxNamespace + "}}")
	c.define(source.crds)
	c.define(kustomize.crds)
	// Each of these addresses would default to all interfaces.
	addresses := c.freeAddresses(5)
	storage := filepath.Join(c.dir, "artifacts")
	check(c.t, os.Mkdir(storage, 0o700))
	c.run(source.binary, append(controllerFlags(addresses[0], addresses[1]),
		"--storage-path="+storage, "--storage-addr="+addresses[2], "--storage-adv-addr="+addresses[2])...)
	c.run(kustomize.binary, append(controllerFlags(addresses[3], addresses[4]), "--concurrent=10")...)
}

func controllerFlags(metrics, health string) []string {
	return []string{"--metrics-addr=" + metrics, "--health-addr=" + health, "--log-encoding=console",
		"--requeue-dependency=1s", "--max-retry-delay=2s", "--kube-api-qps=500"}
}

// StartHelmController adds helm-controller to a cluster that runs Flux.
func (c *Cluster) StartHelmController() {
	c.t.Helper()
	helm, err := built.helm()
	check(c.t, err)
	c.define(helm.crds)
	addresses := c.freeAddresses(2)
	c.run(helm.binary, append(controllerFlags(addresses[0], addresses[1]), "--concurrent=10")...)
}

// define installs CRDs, and waits until the server serves them.
func (c *Cluster) define(pattern string) {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		c.t.Fatalf("no CRDs in %s", pattern)
	}
	var kinds []string
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(c.t, err)
		for _, crd := range c.Apply(string(data)) {
			kinds = append(kinds, crd.Text("spec", "names", "kind"))
		}
	}
	for _, kind := range kinds {
		c.Eventually(func() error {
			_, err := c.mappingOf(kind)
			return err
		})
	}
}

// Bootstrap does what `flux bootstrap` does once the controllers run: it has Flux
// follow a branch and apply one folder of it, such as ./rendered/prod/flux.
func (c *Cluster) Bootstrap(url, branch, path string) {
	c.t.Helper()
	c.Apply(fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: %q, ref: {branch: %q}, interval: 1s}
`, url, branch))
	c.Follow("GitRepository", path)
}

// Follow creates the parent Kustomization, which applies one folder of the
// source of this kind that is named flux-system.
func (c *Cluster) Follow(sourceKind, path string) {
	c.t.Helper()
	c.Apply(fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {sourceRef: {kind: %s, name: flux-system}, path: %q, prune: true, interval: 10m, retryInterval: 2s}
`, sourceKind, path))
}

// WaitReady waits until there are Kustomizations and all that are not suspended
// are ready at a revision that ends in this text, such as a commit's hash.
func (c *Cluster) WaitReady(revision string) {
	c.t.Helper()
	c.Eventually(func() error { return c.allReady(revision) })
}

func (c *Cluster) allReady(revision string) error {
	mapping, err := c.mappingOf("Kustomization")
	if err != nil {
		return err
	}
	list, err := c.client.Resource(mapping.Resource).List(c.t.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	var waiting []string
	for _, k := range list.Items {
		if why := whyNotReady(&k, revision); why != "" {
			waiting = append(waiting, k.GetName()+": "+why)
		}
	}
	if len(waiting) > 0 || len(list.Items) == 0 {
		return fmt.Errorf("not ready at %q:\n%s", revision, strings.Join(waiting, "\n"))
	}
	return nil
}

func whyNotReady(k *unstructured.Unstructured, revision string) string {
	o := &manifest.Object{Fields: k.Object}
	switch {
	case k.GetDeletionTimestamp() != nil:
		return "being deleted"
	case manifest.Dig(k.Object, "spec", "suspend") == true:
		return ""
	}
	conditions := manifest.ListAt(k.Object, "status", "conditions")
	for _, condition := range conditions {
		if manifest.Dig(condition, "type") == "Ready" && manifest.Dig(condition, "status") != "True" {
			return fmt.Sprint(manifest.Dig(condition, "message"))
		}
	}
	if manifest.Dig(k.Object, "status", "observedGeneration") != k.GetGeneration() {
		return "not seen yet"
	}
	if applied := o.Text("status", "lastAppliedRevision"); applied == "" || !strings.HasSuffix(applied, revision) {
		return "at revision " + applied
	}
	return ""
}
