package fluxtree

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func kustomization(name, dir, more string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec: {sourceRef: {kind: GitRepository, name: flux-system}, path: %s, prune: true, %s}
`, name, dir, more)
}

func helmRelease(name, namespace, more string) string {
	return fmt.Sprintf(`---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %q, namespace: %s}
spec: {chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}, %s}
`, name, namespace, more)
}

// nestedFleet has three levels, a name from a variable, and two releases of one name of which one stays.
func nestedFleet() map[string]string {
	return map[string]string{
		"chart/Chart.yaml":      "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
		"c/flux-system/own.yml": kustomization("flux-system", "./c", ""),
		"c/top.yaml":            kustomization("top", "top", "deletionPolicy: Delete") + helmRelease("direct", "a", ""),
		"top/middle.yaml":       kustomization("middle", "middle", "postBuild: {substitute: {APP: web}}, patches: []"),
		"middle/all.yaml":       kustomization("bottom", "bottom", "") + helmRelease("${APP}.x", "a", ""),
		"bottom/all.yaml":       helmRelease("twin", "a", "") + helmRelease("twin", "b", "valuesFrom: [{kind: Secret, name: s}]"),
	}
}

func handoverOf(t *testing.T, files map[string]string) *Handover {
	t.Helper()
	disk := fstest.MapFS{}
	for name, text := range files {
		disk[name] = &fstest.MapFile{Data: []byte(text)}
	}
	store, _ := charts.Open(charts.Options{Files: source.New(disk), Offline: true})
	repo := Repository{FS: disk, IsUntracked: func(string) bool { return false }, Charts: store}
	tree, err := Read(t.Context(), repo, "c", "prod", spec.KubeVersion{Minor: 34})
	if err != nil {
		t.Fatal(err)
	}
	record, err := ReadRecord(source.New(source.Overlay(disk, tree.Plan(t.Context()).Files)), "prod")
	if err != nil {
		t.Fatal(err)
	}
	return &Handover{Repository: repo, Record: record}
}

// take writes a step's files, and returns the settings of what Flux then applies.
func take(t *testing.T, h *Handover, files map[string][]byte, err error) []string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	h.Repository.FS = source.Overlay(h.Repository.FS, files)
	tree, err := h.follow(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for id, o := range tree.objects {
		line := id.String()
		for _, field := range []string{"suspend", "prune", "deletionPolicy"} {
			if value := manifest.Dig(o.Fields, "spec", field); value != nil {
				line += fmt.Sprintf(" %s=%v", field, value)
			}
		}
		if o.Annotation("kustomize.toolkit.fluxcd.io/prune") == "disabled" {
			line += " protected"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestHandoverEditsOnlyTheClustersFolder(t *testing.T) {
	for name, own := range map[string]string{
		"listed by Flux":      "",
		"own kustomization":   "# Ours.\nresources: [flux-system/own.yml, top.yaml]",
		"with CRLF and a BOM": "\ufeffresources:\r\n- flux-system/own.yml\r\n- top.yaml\r\n",
		"with components":     "resources: [flux-system/own.yml, top.yaml]\ncomponents: []\n",
		"in flow style":       "{resources: [flux-system/own.yml, top.yaml]}\n",
	} {
		t.Run(name, func(t *testing.T) {
			fleet := nestedFleet()
			if own != "" {
				fleet["c/kustomization.yaml"] = own
			}
			h := handoverOf(t, fleet)
			const root = "Kustomization flux-system/flux-system prune=true"

			files, err := h.Freeze(t.Context(), liveRoot())
			if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, []string{"c/kustomization.yaml", "c/platen/kustomization.yaml"}) {
				t.Errorf("freezing edits %v", got)
			}
			if !strings.Contains(own, "{") && !strings.Contains(own, "components") && !strings.HasPrefix(string(files["c/kustomization.yaml"]), own) {
				t.Errorf("the user's text has changed:\n%s", files["c/kustomization.yaml"])
			}
			want := []string{
				"HelmRelease a/direct suspend=true protected",
				"HelmRelease a/twin suspend=true",
				"HelmRelease a/web.x suspend=true",
				"HelmRelease b/twin",
				"Kustomization flux-system/bottom prune=false",
				root,
				"Kustomization flux-system/middle prune=false",
				"Kustomization flux-system/top prune=false deletionPolicy=Orphan",
			}
			if diff := cmp.Diff(want, take(t, h, files, err)); diff != "" {
				t.Errorf("frozen (-want +got):\n%s", diff)
			}
			files, err = h.Retire(t.Context())
			if diff := cmp.Diff([]string{root}, take(t, h, files, err)); diff != "" {
				t.Errorf("retired (-want +got):\n%s", diff)
			}
			files, err = h.HandOver("prod")
			if diff := cmp.Diff([]string{root, "Kustomization flux-system/platen prune=true"}, take(t, h, files, err)); diff != "" {
				t.Errorf("handed over (-want +got):\n%s", diff)
			}
			if phase := PhaseOf(source.New(h.Repository.FS), "c"); phase != HandedOver {
				t.Errorf("the phase is %d", phase)
			}
		})
	}
}

func liveRoot(inventory ...manifest.ID) LiveRoot {
	objects, _ := manifest.Decode("", []byte(kustomization("flux-system", "./c", "")))
	return LiveRoot{Object: objects[0], Inventory: append(inventory, objects[0].ID())}
}

func TestFreezeRefuses(t *testing.T) {
	const own = "resources: [flux-system/own.yml, top.yaml]\n"
	substituting := liveRoot()
	substituting.Fields = manifest.With(substituting.Fields, "x", "spec", "postBuild", "substitute", "A")
	record := `{"format": 1, "path": "c"}`
	for want, c := range map[string]struct {
		files map[string]string
		root  LiveRoot
	}{
		"cannot make the step's change to Kustomization flux-system/top": {
			map[string]string{"c/kustomization.yaml": own + `patches: [{target: {name: top}, patch: "- {op: add, path: /spec/prune, value: true}"}]`}, liveRoot(),
		},
		"builds this folder too, by d/kustomization.yaml":  {map[string]string{"c/kustomization.yaml": own, "d/kustomization.yaml": "resources: [../c]"}, liveRoot()},
		"by platen.import/a.json and platen.import/b.json": {map[string]string{"platen.import/a.json": record, "platen.import/b.json": record}, liveRoot()},
		"differs in spec.postBuild":                        {nil, substituting},
		"Kustomization flux-system/new, which this checkout lacks": {
			nil, liveRoot(manifest.ID{GroupKind: KustomizationKind(), Namespace: "flux-system", Name: "new"}),
		},
	} {
		fleet := nestedFleet()
		maps.Copy(fleet, c.files)
		_, err := handoverOf(t, fleet).Freeze(t.Context(), c.root)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
