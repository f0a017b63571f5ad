//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/manifest"
)

// fleet is a cluster on which helm-controller has installed testdata/fleet.txtar.
type fleet struct {
	*Cluster
	repo *Repo
	// repository serves the chart as a Helm repository.
	repository *chartstest.Server
	chartFiles []string
}

// startFleet installs the repository, with the files of a further archive.
func startFleet(t *testing.T, more string) *fleet {
	program(t, "kubectl", "install it; with conda-forge, the package is kubernetes-client")
	f := &fleet{Cluster: Start(t), repository: chartstest.Serve(chartstest.Options{})}
	t.Cleanup(f.repository.Close)
	registry := chartstest.Serve(chartstest.Options{OCI: true})
	t.Cleanup(registry.Close)
	f.StartHelmController()

	data, err := os.ReadFile("testdata/fleet.txtar")
	check(t, err)
	for _, file := range txtar.Parse(data).Files {
		if name, isChart := strings.CutPrefix(file.Name, "charts/app/"); isChart && name != "Chart.yaml" {
			f.chartFiles = append(f.chartFiles, name, string(file.Data))
		}
	}
	f.publish(f.repository, "1.0.0")
	f.publish(registry, "1.0.0")
	upstream := f.NewRepo(string(data))
	upstream.Push()
	f.repo = f.NewRepo("")
	check(t, os.RemoveAll(filepath.Join(f.repo.Dir, "cue.mod")))
	addresses := strings.NewReplacer("@ORIGIN@", f.repo.URL, "@UPSTREAM@", upstream.URL, "@REPOSITORY@", f.repository.Repo(), "@REGISTRY@", registry.Repo())
	f.repo.Write(addresses.Replace(string(data)) + more)
	commit := f.repo.Push()
	f.Bootstrap(f.repo.URL, "main", "./clusters/prod")

	f.Eventually(func() error {
		claims, name, _ := f.locate("PersistentVolumeClaim/shop/web")
		_, err := claims.Patch(t.Context(), name, types.MergePatchType, []byte(`{"status": {"phase": "Bound"}}`), metav1.PatchOptions{}, "status")
		return err
	})
	f.WaitReady(commit)
	f.shell("kubectl wait helmrelease --all --all-namespaces --for condition=Ready --timeout 2m")
	return f
}

func (f *fleet) publish(server *chartstest.Server, version string) {
	server.Publish("app", version, chartstest.Chart("app", version, f.chartFiles...))
}

func (f *fleet) shell(line string) string { return f.repo.output(f.repo.Command("sh", "-c", line)) }

// running returns the UID of each workload, claim, Namespace and ConfigMap, with its Pod template or its data.
func (f *fleet) running() map[string]any {
	all := map[string]any{}
	for _, kind := range []string{"Deployment", "Job", "PersistentVolumeClaim", "Namespace", "ConfigMap"} {
		resource, err := f.resource(kind, "")
		check(f.t, err)
		list, err := resource.List(f.t.Context(), metav1.ListOptions{})
		check(f.t, err)
		for _, o := range list.Items {
			if o.GetNamespace() != "kube-system" {
				all[kind+"/"+o.GetNamespace()+"/"+o.GetName()] = []any{o.GetUID(), o.GetDeletionTimestamp(), manifest.Dig(o.Object, "spec", "template"), o.Object["data"]}
			}
		}
	}
	return all
}

func (f *fleet) wantRunning(before map[string]any) {
	f.t.Helper()
	if diff := cmp.Diff(before, f.running()); diff != "" {
		f.t.Fatalf("what runs has changed (-before +now):\n%s", diff)
	}
}

// try runs platen, and returns all that it prints and its exit status.
func (f *fleet) try(args ...string) (string, int) {
	cmd := f.repo.Command(Platen(f.t), args...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func (f *fleet) wantOutput(wantStatus int, args string, parts ...string) {
	f.t.Helper()
	out, status := f.try(strings.Fields(args)...)
	if status != wantStatus || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) }) {
		f.t.Fatalf("platen %s: want status %d and %q, got %d and:\n%s", args, wantStatus, parts, status, out)
	}
}

// importProd imports the cluster. The exit status is 1, since only the cluster knows the generation in worker's version.
func (f *fleet) importProd() {
	f.wantOutput(1, "import flux clusters/prod --cluster prod --kube-version 1.34", "0 different, 1 could not tell", "HelmRelease shop/billing: it takes values from")
	f.repo.Write("-- platform/test.cue --\npackage platform\n\nclusters: prod: context: \"" + f.shellWord("kubectl config current-context") + "\"\n")
	f.repo.Platen("render", "--strict")
	f.WaitReady(f.repo.Push())
}

func (f *fleet) shellWord(line string) string { return strings.TrimSpace(f.shell(line)) }

// step waits until the next step can be taken, and takes it as its output says. It returns the step's name.
func (f *fleet) step() string {
	f.t.Helper()
	var steps []struct {
		Step            string
		Files, Commands []string
	}
	f.Eventually(func() error {
		cmd := f.repo.Command(Platen(f.t), "import", "cutover", "--format", "json")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil && !strings.Contains(stderr.String(), "[not-ready]") {
			f.t.Fatalf("the cut-over refuses:\n%s", &stderr)
		}
		if err != nil {
			return errors.New(stderr.String())
		}
		return json.Unmarshal(out, &steps)
	})
	for _, line := range steps[0].Commands {
		f.shell(line)
	}
	if len(steps[0].Files) > 0 {
		f.repo.Platen("render", "--strict")
		f.repo.Push()
	}
	return steps[0].Step
}

// stepsUntil takes steps up to the named one, and returns their names without repeats.
func (f *fleet) stepsUntil(last string, before map[string]any) []string {
	f.t.Helper()
	var taken []string
	for !slices.Contains(taken, last) && len(taken) < 20 {
		taken = append(taken, f.step())
		f.wantRunning(before)
	}
	return slices.Compact(taken)
}

func TestCutoverRestartsNothing(t *testing.T) {
	t.Parallel()
	f := startFleet(t, "")
	before := f.running()
	// The import takes this version, which the cluster has not noticed yet.
	f.publish(f.repository, "1.1.0")
	f.importProd()
	f.wantRunning(before)

	f.wantOutput(0, "import cutover", "step 1 of 8, freeze", "to go back:")
	f.wantOutput(2, "import cutover", "the step freeze is not live yet")
	f.repo.Push()
	if step := f.step(); step != "pin" {
		t.Fatalf("the second step is %s", step)
	}

	// A render without a field that Helm has set looks equal to a plain dry run.
	f.shell("sed -i.kept '/debug/d' components/web/values.yaml")
	f.wantOutput(2, "import cutover", "is not what the sources give")
	f.repo.Platen("render")
	f.wantOutput(0, "diff prod/web --live", "DEBUG", "[helm-owned-field]")
	f.wantOutput(2, "import cutover", "the Pod template of the Deployment shop/web would change in spec.containers[0].env")
	f.wantOutput(0, "import cutover --dry-run --allow-restart shop/web", "retire")
	f.shell("mv components/web/values.yaml.kept components/web/values.yaml")
	f.repo.Platen("render")

	f.repo.Write("-- platform/scale.cue --\npackage platform\n\nclusters: prod: components: api: patches: scale: {target: kind: \"Deployment\", merge: spec: replicas: 3}\n")
	f.repo.Platen("render")
	f.wantOutput(2, "import cutover", "the Deployment shop/api would be scaled from 1 to 3")
	f.repo.Write("-- platform/scale.cue --\npackage platform\n-- components/api/less.cue --\npackage api\n\nexclude: [{kind: \"ConfigMap\"}]\n")
	f.repo.Platen("render")
	f.wantOutput(2, "import cutover", "the HelmRelease shop/api applies the ConfigMap shop/api, which is not rendered")
	f.shell("rm components/api/less.cue")
	f.repo.Platen("render")

	const late = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: worker, namespace: flux-system}, " +
		"spec: {suspend: true, prune: true, interval: 1h, sourceRef: {kind: GitRepository, name: other}, dependsOn: [{name: apps}]}}"
	f.Apply(late)
	f.shell(`printf -- '---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: late, namespace: shop}}\n' >>clusters/prod/all.yaml`)
	f.wantOutput(2, "import cutover", "has a Kustomization flux-system/worker that is not converted", "applies the ServiceAccount shop/late, which is not rendered")
	f.Apply(strings.Replace(late, "worker", "waiting", 1))
	f.wantOutput(2, "import cutover", "the Kustomization flux-system/waiting waits for the Kustomization flux-system/apps")
	f.shell("kubectl delete kustomization -n flux-system worker waiting && git checkout clusters/prod/all.yaml")

	want := []string{"retire", "hand-over", "delete-releases", "drop-helm-fields", "delete-helm-records", "finish"}
	if diff := cmp.Diff(want, f.stepsUntil("finish", before)); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
	f.repo.Platen("reconcile", "prod")
	f.wantRunning(before)
	for line, want := range map[string]string{
		"kubectl get helmrelease,helmchart,ocirepository -A -o jsonpath={..items[*].metadata.name}": "billing shop-billing",
		"kubectl get secret -A -l owner=helm -o jsonpath={..labels.name}":                           "billing",
		"kubectl get helmrelease -n shop billing -o jsonpath={.spec.dependsOn}{.spec.suspend}":      "",
		"kubectl get secret -n shop billing-values -o name":                                         "secret/billing-values",
	} {
		if got := f.shellWord(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	f.wantOutput(0, "diff prod --live --exit-code")

	f.shell("sed -i.kept '/debug/d' components/web/values.yaml && rm components/web/values.yaml.kept")
	f.repo.Platen("render", "--strict")
	f.WaitReady(f.repo.Push())
	if got := f.shellWord("kubectl get deployment -n shop web -o jsonpath={..env[*].name}"); got != "COLOUR" {
		t.Errorf("the variables of web are %q, want only COLOUR", got)
	}
}

// The root folder has its own kustomization here, which the cut-over must edit and not replace.
func TestCutoverCanBeUndone(t *testing.T) {
	t.Parallel()
	f := startFleet(t, "-- clusters/prod/kustomization.yaml --\nresources: [flux-system, settings.yaml, all.yaml]\n")
	before := f.running()
	f.importProd()
	start := f.repo.Git("rev-parse", "HEAD")
	f.stepsUntil("delete-releases", before)

	f.repo.Platen("suspend", "prod")
	f.repo.Git("revert", "--no-commit", "HEAD")
	f.repo.Push()
	f.shell("kubectl wait kustomization platen -n flux-system --for delete --timeout 2m")
	f.wantRunning(before)
	f.repo.Git("restore", "--source", start, ".")
	f.WaitReady(f.repo.Push())
	f.shell("kubectl wait helmrelease --all --all-namespaces --for condition=Ready --timeout 2m")
	if got := f.shellWord("kubectl get helmrelease -A -o jsonpath={..items[*].metadata.name}{..spec.suspend}"); got != "agent api billing web worker" {
		t.Errorf("the HelmReleases are %q", got)
	}
	// helm-controller upgrades a release whose HelmRelease is new, and runs its upgrade hooks.
	now := f.running()
	for name := range now {
		if strings.HasPrefix(name, "Job/") {
			before[name] = now[name]
		}
	}
	f.wantRunning(before)
}
