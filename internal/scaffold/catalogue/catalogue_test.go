package catalogue_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/scaffold/catalogue"
	"platen.dev/platen/internal/spec"
)

func TestPrintedLinesRenderWithoutWarnings(t *testing.T) {
	all := load(t)
	for _, entry := range all {
		t.Run(entry.Name, func(t *testing.T) {
			t.Parallel()
			if entry.Summary == "" || strings.Contains(entry.Summary, "\n") || entry.Example == "" {
				t.Errorf("summary %q, example %q", entry.Summary, entry.Example)
			}
			entries, problems := all.Resolve([]string{entry.Name})
			if len(problems) > 0 {
				t.Fatal(problems)
			}
			platform := "clusters: dev: {}\n"
			for _, needed := range entries {
				platform += needed.Cluster + needed.Example
			}
			if _, problems := tryRender(t, entries, platform); len(problems) > 0 {
				t.Error(problems)
			}
		})
	}
}

func TestCommentedLinesDeclareEveryKind(t *testing.T) {
	platform := `
clusters: {istio: facts: mesh: "istio", linkerd: facts: mesh: "linkerd"}
clusters: [_]: facts: smtp: catcher: false
projects: payments: {config: role: {}, components: api: config: {callers: ["job"], ingress: host: "example.com"}}
`
	all := load(t)
	for _, entry := range all {
		platform += strings.ReplaceAll(entry.Cluster, "// clusters:", "clusters:") + entry.Example
	}
	if _, problems := tryRender(t, all, platform); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestResolveOrdersByNeed(t *testing.T) {
	all := catalogue.Catalogue{{Name: "a", Needs: []string{"b", "c"}}, {Name: "b", Needs: []string{"c"}}, {Name: "c"}, {Name: "d"}}
	entries, problems := all.Resolve([]string{"a", "b", "a"})
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	if want := []string{"c", "b", "a"}; !slices.Equal(names, want) || len(problems) > 0 {
		t.Errorf("got %v and %v, want %v", names, problems, want)
	}
}

func TestOwnPlatformHasTheFilesThatAddWrites(t *testing.T) {
	for _, entry := range load(t) {
		for name, want := range entry.Platform {
			if got, err := os.ReadFile("../../../platform/" + name); err != nil || strings.ReplaceAll(string(got), "\r", "") != want {
				t.Errorf("platform/%s differs from the one in %s: %v", name, entry.Dir(), err)
			}
		}
	}
}

func TestOwnPlatformUsesEveryEntry(t *testing.T) {
	workspace, problems := render.Open(t.Context(), os.DirFS("../../.."), render.Options{NoCache: true, Offline: true})
	if workspace == nil {
		t.Fatal(problems)
	}
	var instances []*spec.Instance
	for _, cluster := range workspace.Platform.Clusters {
		instances = append(instances, cluster.Instances...)
	}
	for _, entry := range load(t) {
		if !slices.ContainsFunc(instances, func(i *spec.Instance) bool { return i.Path.Value == entry.Dir() }) {
			t.Errorf("no instance in platform/ uses %s", entry.Name)
		}
	}
}
