package charts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/spec"
)

// umbrella returns a Chart.yaml whose dependencies start at line 5.
func umbrella(name string, dependencies ...string) string {
	return chartstest.Metadata(name, "1.0.0") + "dependencies:\n- " + strings.Join(dependencies, "\n- ") + "\n"
}

func (w *world) dependency(name, version string) string {
	return fmt.Sprintf("{name: %s, version: %q, repository: %q}", name, version, w.Repo())
}

func (w *world) wantCharts(c *Chart, want ...string) {
	w.Helper()
	var got []string
	for _, name := range names(c) {
		if dir, ok := strings.CutSuffix(name, "/Chart.yaml"); ok {
			got = append(got, dir)
		}
	}
	if !slices.Equal(got, want) {
		w.Fatalf("subcharts %v, want %v", got, want)
	}
}

func TestDependencies(t *testing.T) {
	everywhere(t, func(w *world) {
		w.opts.Repositories = map[string]spec.RepositoryAccess{w.Repo(): w.access}
		w.publish("web", "1.1.0")
		w.publish("web", "2.0.0")
		w.publish("db", "3.0.0")
		w.files = repository{
			"all/Chart.yaml": umbrella("all", w.dependency("web", "^1"), w.dependency("web", "^2"), w.dependency("carried", "1.0.0"),
				`{name: lib, version: "*", repository: "file://../lib"}`),
			"all/charts/carried-1.0.0.tgz": string(chartstest.Chart("carried", "1.0.0")),
			"lib/Chart.yaml":               umbrella("lib", w.dependency("db", "3.x")),
		}
		chart := w.resolves(localRef("all"), "3.0.0", "1.1.0", "2.0.0")
		w.wantCharts(chart, "charts/carried", "charts/lib", "charts/lib/charts/db", "charts/web-2", "charts/web")

		w.files["all/Chart.lock"] = "dependencies:\n- " + w.dependency("web", "1.0.0") + "\n- " + w.dependency("web", "2.0.0") + "\n"
		w.resolves(localRef("all"), "3.0.0", "1.0.0", "2.0.0")
		w.files["all/Chart.lock"] = "dependencies:\n- " + w.dependency("web", "1.0.0") + "\n"
		w.fails(localRef("all"), "all/Chart.yaml:6:3: Chart.lock has no version of web that matches ^2")
	})
}

func TestDependenciesOfARemoteChart(t *testing.T) {
	everywhere(t, func(w *world) {
		other := newWorld(w.T, chartstest.Options{})
		other.publish("db", "3.0.0")
		w.publish("all", "1.0.0", "Chart.yaml", umbrella("all", w.dependency("web", "^1"), other.dependency("db", "3.0.0")))
		charts, problems := w.render(w.ref("all", "1.0.0"))
		wantProblems(w.T, problems, "")
		w.wantCharts(charts[0], "charts/db", "charts/web")
		other.wantOnlyAnonymousRequests()

		w.publish("loop", "1.0.0", "Chart.yaml", umbrella("loop", w.dependency("loop", "1.0.0")))
		w.fails(w.ref("loop", "1.0.0"), "web.cue:3:2: the dependency loop of loop 1.0.0: charts depend on each other in a circle")
	})
}

func TestRequirementsFile(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	w.publish("web", "1.1.0")
	w.files = repository{
		"old/Chart.yaml":        "name: old\nversion: 1.0.0\n",
		"old/requirements.yaml": "dependencies:\n- {name: web, version: ^1, repository: '@ours'}\n",
		"old/requirements.lock": "dependencies:\n- " + w.dependency("web", "1.0.0") + "\n",
	}
	w.resolves(localRef("old"), "1.0.0")
}

func TestBadDependencies(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	for dependency, want := range map[string]string{
		`{name: db}`:                                           "the dependency db is not in charts/, and names no repository",
		`{name: db, repository: "@ours"}`:                      "the repository @ours is a name from one machine's Helm configuration",
		`{name: db, repository: "s3://charts"}`:                "the repository is not a URL that starts with https://",
		`{name: db, repository: "file://../../db"}`:            `the path "../../db" leaves the repository`,
		`{name: db, repository: "file://../gone"}`:             "the chart gone does not exist",
		`{name: lib, version: 2.x, repository: file://../lib}`: "the dependency is lib 2.x, but lib holds lib 1.0.0",
		`{name: all, repository: "file://."}`:                  "charts depend on each other in a circle: all -> all",
		w.dependency("web", "9.0.0"):                           "REPO has no version of web that matches 9.0.0",
	} {
		w.files = repository{"all/Chart.yaml": umbrella("all", dependency), "lib/Chart.yaml": chartstest.Metadata("lib", "1.0.0")}
		w.fails(localRef("all"), "all/Chart.yaml:5:3: "+want)
	}
}

func TestOneDependencyTwice(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	w.files["all/Chart.yaml"] = umbrella("all", w.dependency("web", "1.0.0"), w.dependency("web", "^1"))
	w.wantCharts(w.resolves(localRef("all"), "1.0.0", "1.0.0"), "charts/web")
	w.files["all/Chart.yaml"] = umbrella("all", w.dependency("web", "1.0.0"), "{name: web, alias: ours, repository: file://../web}")
	w.files["web/Chart.yaml"] = chartstest.Metadata("web", "1.0.0")
	w.fails(localRef("all"), "all/Chart.yaml:6:3: two different charts are both web 1.0.0")
}

func TestStaleSubchart(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	w.files = repository{"all/Chart.yaml": umbrella("all", w.dependency("web", "^1")), "all/charts/web.tgz": string(chartstest.Chart("web", "0.9.0"))}
	w.fails(localRef("all"), "all/Chart.yaml:5:24: warning: charts/ holds web 0.9.0, which is used although it does not match ^1")
	w.wantNoRequests()
}

func TestPatches(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	w.publish("all", "1.0.0", "Chart.yaml", umbrella("all", w.dependency("web", "^1")))
	w.files["a.diff"] = "--- a/charts/web/values.yaml\r\n+++ b/charts/web/values.yaml\r\n@@ -1 +1 @@\r\n-greeting: hello\r\n+greeting: patched\r\n"
	plain, patched := w.ref("all", "1.0.0"), w.ref("all", "1.0.0")
	patched.Patches = []spec.Text{{Value: "a.diff", Position: line(7)}}
	charts, problems := w.render(patched, plain)
	wantProblems(t, problems, "")
	for i, want := range []string{"greeting: patched\n", "greeting: hello\n"} {
		if got := charts[i].Files[slices.Index(names(charts[i]), "charts/web/values.yaml")].Data; string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	patched.Patches = append(patched.Patches, spec.Text{Value: "b.diff", Position: line(8)})
	w.fails(patched, "web.cue:8:2: cannot read the patch: b.diff does not exist")
	w.files["b.diff"] = w.files["a.diff"]
	w.fails(patched, "b.diff:3:1: hunk 1 (@@ -1,1 +1,1 @@) does not apply to charts/web/values.yaml of all 1.0.0: the file already has this change")

	w.publish("db", "3.0.0")
	header := "--- a/Chart.yaml\n+++ b/Chart.yaml\n"
	w.files["b.diff"] = header + "@@ -5 +5,2 @@\n - " + w.dependency("web", "^1") + "\n+- " + w.dependency("db", "3.0.0") + "\n"
	w.wantCharts(w.resolves(patched, "1.0.0", "3.0.0", "1.0.0"), "charts/db", "charts/web")
	w.files["b.diff"] = header + "@@ -5 +5 @@\n-- " + w.dependency("web", "^1") + "\n+- " + w.dependency("web", "^2") + "\n"
	w.fails(patched, "warning: the patches leave web 1.0.0 in charts/ with no dependency that matches it")
}
