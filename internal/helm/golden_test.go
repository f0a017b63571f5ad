package helm

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	loader3 "helm.sh/helm/v3/pkg/chart/loader"
	chartutil3 "helm.sh/helm/v3/pkg/chartutil"
	engine3 "helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil4 "helm.sh/helm/v4/pkg/chart/common/util"
	loader4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil4 "helm.sh/helm/v4/pkg/chart/v2/util"
	engine4 "helm.sh/helm/v4/pkg/engine"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// helmModule returns the folder of the tested engine's Go module.
func helmModule(t *testing.T) string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "helm.sh/helm/"+string(tested)).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(dir))
}

// helmTestdata returns the charts and golden output that ship in Helm's module.
func helmTestdata(t *testing.T) string {
	t.Helper()
	return filepath.Join(helmModule(t), byEngine("cmd/helm", "pkg/cmd"), "testdata")
}

// helmRequest uses the name, namespace and Kubernetes version of Helm's own tests.
func helmRequest(t *testing.T, testdata, chart, values string) Request {
	t.Helper()
	req := request(t, "", values)
	req.Release.Name, req.Namespace, req.Cluster.KubeVersion.Minor = "release-name", "default", 20
	req.Release.UncheckedValues = []string{"*"}
	req.Files = source.New(os.DirFS(filepath.Join(testdata, "testcharts")))
	store, _ := charts.Open(charts.Options{Files: req.Files, Offline: true})
	loaded, problems := store.Load(t.Context(), req.Files, spec.Chart{Path: spec.Text{Value: chart}})
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	req.Chart = loaded
	return req
}

func TestHelmsGoldenOutput(t *testing.T) {
	testdata := helmTestdata(t)
	const configMap = "configmap: {enabled: true}\nsubchartb: {enabled: true}"
	for _, test := range []struct {
		golden, chart, values, file, apis string
		minor                             int
		crds                              bool
	}{
		{golden: "template", chart: "subchart"},
		{golden: "template-set", chart: "subchart", values: "service: {name: apache}"},
		{golden: "template-values-files", chart: "subchart", file: "subchart/charts/subchartA/values.yaml"},
		{golden: "template-with-kube-version", chart: "subchart", minor: 16},
		{golden: "template-with-api-version", chart: "subchart", apis: "helm.k8s.io/test helm.k8s.io/test2"},
		{golden: "template-with-crds", chart: "subchart", crds: true},
		{golden: "template-subchart-cm", chart: "subchart", values: configMap},
		{golden: "template-subchart-cm-set", chart: "subchart", values: "configmap: {enabled: true, value: baz}\nsubchartb: {enabled: true}"},
		{golden: "template-subchart-cm-set-file", chart: "subchart", file: "subchart/extra_values.yaml"},
		{golden: "template-chart-with-template-lib-dep", chart: "chart-with-template-lib-dep"},
		{golden: "template-chart-with-template-lib-archive-dep", chart: "chart-with-template-lib-archive-dep"},
		{golden: "object-order", chart: "object-order"},
	} {
		t.Run(test.golden, func(t *testing.T) {
			req := helmRequest(t, testdata, test.chart, test.values)
			req.Release.CRDs, req.Cluster.APIVersions = test.crds, strings.Fields(test.apis)
			if test.minor > 0 {
				req.Cluster.KubeVersion.Minor = test.minor
			}
			if test.file != "" {
				req.Release.ValuesFiles = []spec.Text{{Value: test.file}}
			}
			golden, err := os.ReadFile(filepath.Join(testdata, "output", test.golden+".txt"))
			want, problems := manifest.Decode(test.golden, golden)
			if err != nil || len(want) == 0 {
				t.Fatal(err, problems)
			}
			want = slices.DeleteFunc(want, func(o *manifest.Object) bool { return o.Annotation(hookAnnotation) == "test" })
			output, problems := NewRenderer().Render(req)
			if problems.HasErrors() {
				t.Fatal(problems)
			}
			if diff := cmp.Diff(byName(want), byName(output.Objects)); diff != "" {
				t.Errorf("(-helm +platen):\n%s", diff)
			}
		})
	}
}

func byName(objects []*manifest.Object) map[string][]any {
	named := map[string][]any{}
	for _, object := range objects {
		named[object.String()] = append(named[object.String()], object.Fields)
	}
	return named
}

func TestChartsThatHelmRefuses(t *testing.T) {
	testdata := helmTestdata(t)
	for chart, want := range map[string]string{
		"chart-bad-type":                        "type must be application or library",
		"chart-with-schema-negative":            "value age must be at least 0",
		"chart-with-schema-and-subchart":        "value subchart-with-schema.age is required",
		"chart-with-template-with-invalid-yaml": "the template prints invalid YAML",
	} {
		output, problems := NewRenderer().Render(helmRequest(t, testdata, chart, ""))
		if output != nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: got %v, want %s", chart, problems, want)
		}
	}
}

// Instrumenting templates and sharing a parsed chart must not change one byte.
func TestTextIsThatOfThePlainSDK(t *testing.T) {
	testdata := helmTestdata(t)
	for _, name := range []string{
		"alpine", "chart-with-lib-dep", "chart-with-schema", "chart-with-secret", "chart-with-subchart-notes", "chart-with-template-lib-dep",
		"chart-with-template-with-invalid-yaml", "issue-9027", "object-order", "reqtest-0.1.0.tgz", "signtest-0.1.0.tgz", "subchart",
	} {
		rel, _ := NewRenderer().newRelease(helmRequest(t, testdata, name, ""))
		want, err := byEngine(plainHelm3, plainHelm4)(filepath.Join(testdata, "testcharts", name), rel)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if run, err := rel.rerender(nil, nil); err != nil || !maps.Equal(want, run.texts) {
				t.Errorf("%s: %v (-helm +platen):\n%s", name, err, cmp.Diff(want, run.texts))
			}
		}
	}
}

func plainHelm3(path string, rel *release) (map[string]string, error) {
	chart, err := loader3.Load(path)
	if err != nil {
		return nil, err
	}
	if err := chartutil3.ProcessDependenciesWithMerge(chart, nil); err != nil {
		return nil, err
	}
	options := chartutil3.ReleaseOptions{Name: rel.Name, Namespace: rel.namespace, Revision: 1, IsInstall: true}
	values, err := chartutil3.ToRenderValues(chart, nil, options, nil)
	if err != nil {
		return nil, err
	}
	return engine3.Render(chart, values)
}

func plainHelm4(path string, rel *release) (map[string]string, error) {
	chart, err := loader4.Load(path)
	if err != nil {
		return nil, err
	}
	if err := chartutil4.ProcessDependencies(chart, nil); err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{Name: rel.Name, Namespace: rel.namespace, Revision: 1, IsInstall: true}
	values, err := valuesutil4.ToRenderValues(chart, nil, options, nil)
	if err != nil {
		return nil, err
	}
	return engine4.Render(chart, values)
}
