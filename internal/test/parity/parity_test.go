package parity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"platen.dev/platen/internal/kube"
)

const (
	kubeMinor = 34
	release   = "parity"
	namespace = "charts"
)

// TestCharts takes the folder from $CHARTS, and the programs from $PLATEN and $HELM.
func TestCharts(t *testing.T) {
	dir := os.Getenv("CHARTS")
	if dir == "" {
		t.Skip("run make parity CHARTS=DIR")
	}
	for _, program := range []string{platen(), helm()} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%v; install Helm, or name it with HELM=PATH", err)
		}
	}
	engine := engineOfCommand(t)
	folders, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml"))
	charts, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	for _, file := range folders {
		charts = append(charts, filepath.Dir(file))
	}
	var total tally
	for _, chart := range charts {
		for _, in := range inputs(chart) {
			in.engine = engine
			total.tried++
			t.Run(path.Join(filepath.Base(chart), in.values), func(t *testing.T) { total.compare(t, in) })
		}
	}
	t.Logf("engine %s, %d releases of %d charts: Helm renders %d, platen gives the same for %d; %d objects compared, %d unstable ones excluded",
		engine, total.tried, len(charts), total.rendered, total.same, total.objects, total.unstable)
	if total.rendered == 0 {
		t.Errorf("Helm renders no chart in %s", dir)
	}
}

// engineOfCommand returns the major version of Helm's command, as in v4.
func engineOfCommand(t *testing.T) string {
	version, err := run(t, helm(), "version", "--template", "{{.Version}}")
	if err != nil {
		t.Fatal(err)
	}
	major, _, _ := strings.Cut(string(version), ".")
	return major
}

// input is a chart, a values file within it or "", and the engine that platen renders them with.
type input struct{ chart, values, engine string }

// inputs adds, if $CI_VALUES is set, the values that a chart keeps for its own tests.
func inputs(chart string) []input {
	found := []input{{chart: chart}}
	if os.Getenv("CI_VALUES") != "" {
		files, _ := fs.Glob(os.DirFS(chart), "ci/*.yaml")
		for _, file := range files {
			found = append(found, input{chart: chart, values: file})
		}
	}
	return found
}

type tally struct{ tried, rendered, same, objects, unstable int }

func (total *tally) compare(t *testing.T, in input) {
	want, err := helmObjects(t, in)
	if err != nil {
		t.Skipf("Helm does not render it: %v", err)
	}
	total.rendered++
	again, err := helmObjects(t, in)
	if err != nil {
		t.Fatal(err)
	}
	var exclude []map[string]string
	for id, object := range want {
		if !reflect.DeepEqual(object, again[id]) {
			t.Logf("excluded, since Helm's own output varies: %v", id)
			exclude = append(exclude, map[string]string{"kind": id.kind, "name": id.name})
			delete(want, id)
		}
	}
	if diff := differences(want, platenObjects(t, in, exclude)); diff != "" {
		t.Fatalf("(-helm +platen):\n%s", diff)
	}
	total.same, total.objects, total.unstable = total.same+1, total.objects+len(want), total.unstable+len(exclude)
}

func platen() string { return cmp.Or(os.Getenv("PLATEN"), "platen") }
func helm() string   { return cmp.Or(os.Getenv("HELM"), "helm") }

func run(t *testing.T, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), "PLATEN_CACHE_DIR="+t.TempDir(), "KUBECONFIG="+os.DevNull)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, nil
}

func helmObjects(t *testing.T, in input) (objects, error) {
	args := []string{
		"template", release, in.chart, "--include-crds", "--namespace", namespace,
		"--kube-version", fmt.Sprintf("1.%d.0", kubeMinor), "--api-versions", strings.Join(kube.APIVersions(kubeMinor), ","),
	}
	if in.values != "" {
		args = append(args, "--values", filepath.Join(in.chart, in.values))
	}
	stdout, err := run(t, helm(), args...)
	if err != nil {
		return nil, err
	}
	found := objects{}
	for _, object := range decode(t, stdout) {
		if isInstalled(object) {
			found.add(t, asDocumented(object))
		}
	}
	return found, nil
}

// platenObjects renders a repository of one instance, with every check on, and
// reads back what it wrote.
func platenObjects(t *testing.T, in input, exclude []map[string]string) objects {
	root := repository(t, in, exclude)
	if _, err := run(t, platen(), "-C", root, "render", "--offline"); err != nil {
		t.Fatal(err)
	}
	found := objects{}
	for _, pattern := range []string{"*_*.yaml", "*/*_*.yaml"} {
		files, _ := filepath.Glob(filepath.Join(root, "rendered", "test", "components", release, pattern))
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, object := range decode(t, data) {
				found.add(t, withoutSuffix(object))
			}
		}
	}
	return found
}

func repository(t *testing.T, in input, exclude []map[string]string) string {
	root, name := t.TempDir(), filepath.Base(in.chart)
	targets, _ := json.Marshal(append([]map[string]string{}, exclude...))
	files := map[string]string{
		"cue.mod/module.cue": "module: \"example.com/parity\"\nlanguage: version: \"v0.17.0\"\n",
		"platform/platform.cue": fmt.Sprintf("package platform\nhelm: engine: %q\nclusters: test: {kubeVersion: \"1.%d\", components: %s: namespace: %q}\n",
			in.engine, kubeMinor, release, namespace),
		"components/" + release + "/component.cue": fmt.Sprintf("package component\nhelm: %s: chart: path: %s\nexclude: %s\nallowSecrets: [\"*\"]\nallowEmpty: true\n",
			release, strconv.Quote("../../"+name), targets),
	}
	if in.values != "" {
		files["components/"+release+"/values.cue"] = fmt.Sprintf("package component\nhelm: %s: valuesFiles: [%q]\n", release, path.Join("../..", name, in.values))
	}
	if archive, err := os.ReadFile(in.chart); err == nil {
		files[name] = string(archive)
	} else if err := os.CopyFS(filepath.Join(root, name), os.DirFS(in.chart)); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}
