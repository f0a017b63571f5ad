//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/tree"
	"platen.dev/platen/internal/workload"
)

// TestPoliciesReadWhatTheServerHolds tests platen's list of the server's defaults. It asks
// the server for each object, and a controller for each Pod, and writes down every fact of
// them in CEL: each value, each size, and each field that is absent. A policy that wants
// these facts must refuse nothing. One that wants their opposites shows how many platen knows.
func TestPoliciesReadWhatTheServerHolds(t *testing.T) {
	c := StartAPIServer(t)
	c.startPodControllers()
	seeds, crd := c.prepareSeeds("../../check/testdata/valid.yaml")
	c.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: default}}")
	seeds = append(seeds, readObjects(t, "testdata/defaults.yaml")...)
	seeds = slices.DeleteFunc(seeds, func(o *manifest.Object) bool { return o.GroupKind().Group == "admissionregistration.k8s.io" })

	// Each seed has a cluster of its own, so that a policy meets only its seed.
	repo := c.NewRepo("-- crd.yaml --\n" + crd + "-- components/one/one.cue --\npackage one\nconfig: file: string\nfiles: [config.file]\nallowSecrets: [\"*\"]\n")
	platform := "-- platform/platform.cue --\npackage platform\nedition: 2\n"
	for i, seed := range seeds {
		repo.Write(fmt.Sprintf("-- components/one/%d.yaml --\n%s", i, manifest.AppendYAML(nil, seed.Fields)))
		platform += instanceOfFile(i, "one", strconv.Itoa(i)) + fmt.Sprintf("clusters: c%d: {kubeVersion: \"1.34\", crds: [\"crd.yaml\"]}\n", i)
	}
	repo.Write(platform)
	repo.Platen("render")

	count := 0
	for i, seed := range seeds {
		var policies []string
		for j, o := range c.asHeld(renderedSeed(repo, i, seed)) {
			mapping, err := c.mappingOf(o.Kind())
			check(t, err)
			facts := factsOf("object", o.Fields, typeOf(o))
			count += len(facts)
			policies = append(policies, policyOfFacts(fmt.Sprint("p", j), mapping.Resource.Resource, facts))
		}
		repo.Write(fmt.Sprintf("-- components/one/rules%d.yaml --\n%s\n", i, strings.Join(policies, "\n---\n")))
		platform += instanceOfFile(i, "rules", fmt.Sprint("rules", i))
	}
	repo.Write(platform)

	known := 0
	for address, messages := range repo.admissionWarnings() {
		for _, message := range messages {
			if strings.Contains(message, ": opposite ") {
				known++
			} else {
				t.Errorf("false refusal in %s: %s", address, message)
			}
		}
	}
	t.Logf("%d objects, %d facts, %d of them known", len(seeds), count, known)
	if known < count/2 {
		t.Error("too few facts are known to show agreement")
	}
}

func instanceOfFile(cluster int, name, file string) string {
	return fmt.Sprintf("clusters: c%d: components: %s: {path: \"components/one\", namespace: \"default\", config: file: \"%s.yaml\"}\n", cluster, name, file)
}

func readObjects(t testing.TB, file string) []*manifest.Object {
	data, err := os.ReadFile(file)
	check(t, err)
	objects, problems := manifest.Decode(file, data)
	check(t, problems.Err())
	return objects
}

// renderedSeed returns a seed as Flux would send it.
func renderedSeed(repo *Repo, cluster int, seed *manifest.Object) *manifest.Object {
	rendered := os.DirFS(filepath.Join(repo.Dir, tree.Dir))
	files, err := doublestar.Glob(rendered, fmt.Sprintf("c%d/components/one/**/*_*.yaml", cluster))
	check(repo.t, err)
	if len(files) != 1 {
		repo.t.Fatalf("%s has the files %v", seed, files)
	}
	place, _ := tree.PlaceOf(files[0])
	labels := map[string]any{
		flux.DirectivePrefix + "name":      place.Address.FluxName(place.Stage),
		flux.DirectivePrefix + "namespace": FluxNamespace,
	}
	o := readObjects(repo.t, filepath.Join(repo.Dir, tree.Dir, files[0]))[0]
	return &manifest.Object{Fields: manifest.Merge(o.Fields, map[string]any{"metadata": map[string]any{"labels": labels}})}
}

// asHeld returns an object as the server would hold it and, for a workload, one of its Pods.
func (c *Cluster) asHeld(o *manifest.Object) []*manifest.Object {
	_, makesPods := workload.TemplateOf(o)
	// A CronJob would make its Pod only at its next turn.
	makesPods = makesPods && o.Kind() != "Pod" && o.Kind() != "CronJob"
	options := metav1.ApplyOptions{FieldManager: "e2e"}
	if !makesPods {
		options.DryRun = []string{metav1.DryRunAll}
	}
	resource, err := c.resource(o.Kind(), o.Namespace())
	check(c.t, err)
	stored, err := resource.Apply(c.t.Context(), o.Name(), &unstructured.Unstructured{Object: o.Fields}, options)
	check(c.t, err)
	held := []*manifest.Object{{Fields: stored.Object}}
	if !makesPods {
		return held
	}
	c.Eventually(func() error {
		for _, pod := range c.list("Pod") {
			if strings.HasPrefix(pod.Name(), o.Name()+"-") {
				held = append(held, pod)
				return nil
			}
		}
		return fmt.Errorf("%s has made no Pod", o)
	})
	return held
}

// typeOf returns the type of a built-in object, or nil.
func typeOf(o *manifest.Object) *kube.Type {
	for _, api := range kube.Versions(o.GroupKind()) {
		if api.APIVersion == o.APIVersion() {
			return api.Type()
		}
	}
	return nil
}

// factsOf returns CEL expressions that are true of a value. t may be nil.
func factsOf(at string, value any, t *kube.Type) []string {
	var inner *kube.Type
	if t != nil {
		inner = t.Elem
	}
	switch value := value.(type) {
	case string:
		return []string{at + " == " + strconv.Quote(value)}
	case bool, int64:
		return []string{fmt.Sprint(at, " == ", value)}
	case []any:
		facts := []string{fmt.Sprintf("size(%s) == %d", at, len(value))}
		for i, item := range value {
			facts = append(facts, factsOf(fmt.Sprintf("%s[%d]", at, i), item, inner)...)
		}
		return facts
	case map[string]any:
		facts := []string{fmt.Sprintf("%s.map(key, 1).size() == %d", at, len(value))}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if t != nil && t.Field(key) != nil {
				inner = t.Field(key).Type
			}
			// These two would only add many facts that no policy is about.
			if key != "managedFields" && key != "status" {
				facts = append(facts, factsOf(fmt.Sprintf("%s[%q]", at, key), value[key], inner)...)
			}
		}
		return append(facts, absences(at, value, t)...)
	}
	return nil
}

func absences(at string, value map[string]any, t *kube.Type) []string {
	if t == nil {
		return nil
	}
	var facts []string
	for _, field := range t.Fields {
		if _, ok := value[field.Name]; !ok && field.Exists.Has(34) {
			facts = append(facts, fmt.Sprintf("!(%q in %s)", field.Name, at))
		}
	}
	return facts
}

// policyOfFacts returns a policy that wants each fact, and its opposite too.
func policyOfFacts(name, resource string, facts []string) string {
	var validations []string
	for _, fact := range facts {
		validations = append(validations,
			fmt.Sprintf("{expression: %q}", fact),
			fmt.Sprintf("{expression: %q, message: %q}", "!("+fact+")", "opposite "+fact))
	}
	match := fmt.Sprintf(`{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [%s]}`, resource)
	return policyWithBinding(name, fmt.Sprintf("matchConstraints: {resourceRules: [%s]}, validations: [%s]", match, strings.Join(validations, ",\n  ")), "")
}
