package helm

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// tested is the engine of every request in these tests.
var tested spec.HelmEngine

// TestMain runs every test once with each engine, so that no check works with only one.
func TestMain(m *testing.M) {
	SilenceLog()
	for _, tested = range []spec.HelmEngine{spec.HelmV3, spec.HelmV4} {
		if status := m.Run(); status != 0 {
			fmt.Println("failed with the engine", tested)
			os.Exit(status)
		}
		// A fuzzer's workers can run only once.
		if flag.Lookup("test.fuzz").Value.String() != "" {
			return
		}
	}
}

// byEngine returns what is expected of the tested engine.
func byEngine[T any](v3, v4 T) T {
	if tested == spec.HelmV4 {
		return v4
	}
	return v3
}

// request makes a request for the chart in a txtar archive, with values in YAML.
// The chart's folder is "chart", and the values' positions are in "values".
func request(t testing.TB, archive, values string) Request {
	t.Helper()
	chart := &charts.Chart{Dir: "chart", Digest: archive}
	if !strings.Contains(archive, "-- Chart.yaml --") {
		archive += "\n-- Chart.yaml --\n" + metadata("demo")
	}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		chart.Files = append(chart.Files, charts.File{Name: file.Name, Data: file.Data})
	}
	release := spec.Release{Name: "web", Hooks: spec.HooksOrdered, CRDs: true, Position: diag.Position{File: "web.cue", Line: 3, Column: 7}}
	documents, problems := manifest.Parse("values", []byte(values))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	if len(documents) > 0 {
		release.Values = spec.Data{Fields: documents[0].Value.(map[string]any), Locate: documents[0].Locate}
	}
	cluster := &spec.Cluster{KubeVersion: spec.KubeVersion{Minor: 34}}
	return requestFor(release, chart, cluster, source.New(fstest.MapFS{}))
}

// requestFor makes a request that excludes nothing, from a caller with no other jobs.
func requestFor(release spec.Release, chart *charts.Chart, cluster *spec.Cluster, files *source.FS) Request {
	release.Engine = tested
	return Request{
		Release: release, Chart: chart, Namespace: "shop", Cluster: cluster, Files: files,
		IsExcluded: func(*manifest.Object) bool { return false },
		Alone:      func(work func()) { work() },
	}
}

func metadata(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.2.3\n" }

// configMap is a template of one ConfigMap, whose data starts on line 6.
func configMap(name string, data ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + strings.Join(data, "\n  ") + "\n"
}

// chartWith is a chart of one ConfigMap.
func chartWith(data ...string) string { return "-- templates/cm.yaml --\n" + configMap("cm", data...) }

func mustRender(t testing.TB, req Request) *Output {
	t.Helper()
	output, problems := NewRenderer().Render(req)
	if len(problems) > 0 {
		t.Fatalf("unexpected problems:\n%v", problems)
	}
	return output
}

func wantProblems(t testing.TB, got diag.List, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimSpace(want), got.Error()); diff != "" {
		t.Errorf("problems (-want +got):\n%s\ngot:\n%v", diff, got)
	}
}

// wantMessages compares problems without their hints.
func wantMessages(t testing.TB, got diag.List, want string) {
	t.Helper()
	var bare diag.List
	for _, problem := range got {
		if problem.Hint == "" {
			t.Errorf("no hint for: %v", problem)
		}
		bare.Add(problem.WithHint(""))
	}
	wantProblems(t, bare, want)
}

func wantData(t testing.TB, object *manifest.Object, want string) {
	t.Helper()
	if got, _ := json.Marshal(object.Fields["data"]); string(got) != want {
		t.Errorf("data of %s:\n got %s\nwant %s", object, got, want)
	}
}

func wantObjects(t testing.TB, output *Output, want string) {
	t.Helper()
	var names []string
	for _, object := range output.Objects {
		names = append(names, object.Name())
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("objects: got %q, want %q", got, want)
	}
}
