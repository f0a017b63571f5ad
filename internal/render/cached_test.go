package render

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// missing is the version of a file in which it does not exist.
const missing = "\x00"

// link starts the version of a file in which it is a link.
const link = "\x01"

func podUsing(configMap string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, envFrom: [{configMapRef: {name: " + configMap + "}}]}]}}"
}

func configMap(name, more string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n" + more
}

func widgetCRD(scope, size string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: ` + scope + `
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: ` + size + `}}}}}]
`
}

// fileVersions lists the versions of each file of a repository. The first ones
// render together; others change the output, or cause a warning or an error.
func fileVersions(repo string, locks []string) map[string][]string {
	platform := func(lines ...string) []string {
		for i, line := range lines {
			lines[i] = "package platform\n" + line + "\n"
		}
		return lines
	}
	return map[string][]string{
		"cue.mod/module.cue": {"module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n"},
		"platform/clusters.cue": platform(`
clusters: [_]: {crds: ["crds/*.yaml"], components: {app: {}, base: {}, operator: {}, remote: {}}}
clusters: dev: kubeVersion: "1.34"
projects: pay: {clusters: dev: {}, path: "components/operator", components: api: path: "components/base"}`),
		"platform/version.cue": platform(`clusters: prod: kubeVersion: "1.34"`, `clusters: prod: kubeVersion: "1.30"`, `clusters: prod: kubeVersion: "1.99"`, "\n\n"+`clusters: prod: kubeVersion: "1.99"`),
		"platform/facts.cue":   platform(`clusters: [_]: facts: zone: "a"`, `clusters: [_]: facts: zone: "b"`, `clusters: [_]: facts: zone: *"c" | string @tag(zone)`),
		"platform/settings.cue": platform("", `clusters: dev: components: app: config: text: "set"`, `clusters: dev: components: app: namespace: "other"`,
			`clusters: dev: apiVersions: ["example.com/v1"]`, `clusters: dev: scopes: "example.com": Widget: "Cluster"`,
			`projects: pay: grants: [{}]`, `flux: decryption: {}`,
			`clusters: dev: components: app: patches: p: {target: name: "cue", merge: data: patched: "yes"}`,
			"\n"+`clusters: dev: components: app: patches: p: {target: name: "cue", merge: data: patched: "yes"}`),
		"platform/policies.cue": platform("",
			`policies: p: {match: name: "cue", require: data: patched?: "no", severity: "warning"}`,
			`policies: p: {match: name: "cue", require: data: text: "set", severity: "warning"}`,
			"\n"+`policies: p: {match: name: "cue", require: data: text: "set", severity: "warning"}`,
			`policies: p: {match: name: "cue", require: data: text: "set", severity: "warning", except: ["prod"]}`,
			`import "example.com/test/lib"`+"\n"+`policies: p: {match: name: "cue", require: data: team: lib.team + "", message: "m"}`,
			`policies: p: {match: name: "cue", require: data: team: "one"}`),
		"platform/more.cue": {
			"package platform\n",
			"package platform\n" + `clusters: dev: components: app: frozen: true`,
			"package platform\n" + `clusters: dev: components: base: disabled: true`,
			"package platform\n" + `edition: 2, clusters: dev: existing: []`,
			"package platform\n" + `import "example.com/test/lib"` + "\n" + `clusters: prod: components: app: config: text: lib.team`,
			"@extern(embed)\npackage platform\n" + `clusters: prod: components: app: config: _ @embed(file=config.json)`,
			"package platform\n" + `clusters: prod: components: app: config: kinds: [1, -1.0, 1e30, 'bytes', true, false, null, "", {}, []]`,
		},
		"platform/config.json":                {`{"text": "one"}`, `{"text": "two"}`, "\n" + `{"txet": "two"}`},
		"platform/sub/stray.cue":              {missing, missing, "package platform\n"},
		"components/app/linked.yaml":          {link + "../../common/a.yaml", link + "../../common/b.yaml", link + "nowhere"},
		"common/b.yaml":                       {configMap("linked", "")},
		"components/app/manifests/pod.yaml":   {podUsing("a"), podUsing("b"), podUsing("more")},
		"components/app/manifests/role.yaml":  {missing, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r, namespace: void}}"},
		"notes.json":                          {"{}", "[]"},
		"lib/lib.cue":                         {"package lib\nteam: \"one\"\n", "package lib\nteam: \"two\"\n"},
		"cue.mod/gen/example.org/kinds/a.cue": {"package kinds\nversion: \"v1\"\n", "package kinds\nversion: \"v2\"\n"},
		"components/parent.cue":               {missing, "package app\nresources: ConfigMap: inherited: apiVersion: \"v1\"\n"},
		"components/app/app.cue": {`@extern(embed)
package app
import ("encoding/json", "example.com/test/lib", "example.org/kinds", "platen.dev/platen")
instance: platen.#Instance
config: {text: *"default" | string, kinds: *[] | [...]}
_zone: *"" | string @tag(zone)
helm: app: {chart: path: "chart", valuesFiles: ["values.yaml"]}
files: ["manifests/**/*.yaml", "linked.yaml"]
resources: ConfigMap: cue: {apiVersion: kinds.version, data: {
	text: config.text, team: lib.team, zone: instance.cluster.facts.zone + _zone
	known: json.Marshal(config.kinds)
	conf: _ @embed(file=app.conf,type=text)
}}
resources: Widget: app: {apiVersion: "example.com/v1", size: 1}
`},
		"components/app/more.cue":                    {missing, "package app\nresources: ConfigMap: more: apiVersion: \"v1\"\n", "package app\nexclude: [{name: \"extra\"}]\n", "package app\naccept: \"missing-object\": [{labelSelector: \"a=b\"}]\n"},
		"components/app/app.conf":                    {"one\n", "two\n", "one\r\n"},
		"components/app/values.yaml":                 {"text: file\n", "text: other\n", "text: file\nunrelated: 1\n", "text: 1000000\n", missing},
		"components/app/manifests/a.yaml":            {configMap("a", ""), configMap("a", "data: {a: a, a: b}\n"), "\n" + configMap("a", "data: {a: a, a: b}\n")},
		"components/app/manifests/sub/extra.yml":     {missing, configMap("extra", "")},
		"components/app/manifests/secret.yaml":       {missing, missing, "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: x}, sops: {mac: a}}"},
		"components/app/chart/Chart.yaml":            {chartstest.Metadata("app", "1.0.0"), chartstest.Metadata("app", "1.0.1")},
		"components/app/chart/values.yaml":           {"text: a\nother: a\n", "text: a\nother: b\n"},
		"components/app/chart/.helmignore":           {missing, "b.yaml\n"},
		"components/app/chart/file.txt":              {missing, "a", "b"},
		"components/app/chart/templates/b.yaml":      {missing, configMap("b", "")},
		"components/app/chart/charts/sub-1.0.0.tgz":  {missing, string(chartstest.Chart("sub", "1.0.0"))},
		"components/app/chart/templates/chart.yaml":  {configMap("chart", `data: {a: "{{ .Values.text }} {{ .Values.other }} {{ .Chart.Version }} {{ .Files.Get "file.txt" }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "example.com/v1" }}"}`)},
		"components/base/base.cue":                   {"package base\nkustomize: a: path: \"overlay\"\nkustomization: configMapGenerator: [{name: \"last\", files: [\"last.txt\"]}]\n"},
		"components/base/last.txt":                   {"a", "b"},
		"components/base/overlay/kustomization.yaml": {"resources: [../../../common]\n", "resources: [../../../common]\nnamePrefix: x-\n", "resources: [../../../common]\nnamespace: x\n"},
		"components/base/overlay/kustomization.yml":  {missing, missing, "resources: []\n"},
		"common/kustomization.yaml":                  {"resources: [a.yaml]\nconfigMapGenerator: [{name: env, envs: [a.env]}]\n"},
		"common/a.yaml":                              {configMap("common", ""), configMap("common", "data: {a: b}\n")},
		"common/a.env":                               {"A=1\n", "A=2\n"},
		"components/operator/operator.cue":           {"package operator\ninstance: name: string\nallowEmpty: true\nfiles: [instance.name + \".yaml\"]\n"},
		"components/operator/operator.yaml":          {"", widgetCRD("Namespaced", "integer"), widgetCRD("Cluster", "number"), widgetCRD("Cluster", "string")},
		"components/operator/project.yaml":           {"", "", widgetCRD("Cluster", "integer")},
		"crds/a.yaml":                                {widgetCRD("Namespaced", "integer"), widgetCRD("Cluster", "integer"), "# none\n"},
		"components/remote/remote.cue":               {fmt.Sprintf("package remote\nhelm: remote: chart: {repo: %q, name: \"remote\", version: \"1.x\"}\n", repo)},
		charts.LockFile:                              locks,
	}
}

// observed is all that a user could see of a render.
type observed struct {
	Files    map[string]string
	Problems string
	// Lock is set only if it has changed.
	Lock      string
	Instances string
}

func observe(t *testing.T, fsys fstest.MapFS, opts Options, req Request) (observed, *Result) {
	t.Helper()
	workspace, loading := Open(t.Context(), fsys, opts)
	if workspace == nil {
		return observed{Problems: loading.Error()}, nil
	}
	result, problems := workspace.Render(t.Context(), req)
	seen := observed{Files: map[string]string{}, Problems: loading.Error() + problems.Error()}
	if result != nil {
		if result.LockChanged {
			seen.Lock = "changed to " + string(result.Lock)
		}
		seen.Instances = fmt.Sprint(result.Selected, result.Held)
		for _, timing := range result.Timings.Instances {
			seen.Instances += " " + timing.Address.String()
		}
		for name, data := range result.Files {
			seen.Files[name] = string(data)
		}
	}
	return seen, result
}

// editable is a repository in memory whose files can be switched between their versions.
type editable struct {
	fstest.MapFS
	versions map[string][]string
	opts     Options
}

func (e editable) set(name string, version int) {
	text := e.versions[name][version]
	target, isLink := strings.CutPrefix(text, link)
	switch {
	case text == missing:
		delete(e.MapFS, name)
	case isLink:
		e.MapFS[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	default:
		e.MapFS[name] = &fstest.MapFile{Data: []byte(text)}
	}
}

// changeable returns the files that have more than one version, sorted.
func (e editable) changeable() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.versions)), func(name string) bool { return len(e.versions[name]) == 1 })
}

func newEditable(t *testing.T) editable {
	t.Helper()
	server := chartstest.Serve(chartstest.Options{})
	t.Cleanup(server.Close)
	e := editable{MapFS: fstest.MapFS{}, versions: fileVersions(server.Repo(), []string{missing}), opts: Options{CacheDir: t.TempDir()}}
	for name := range e.versions {
		e.set(name, 0)
	}
	var locks []string
	for _, version := range []string{"1.0.0", "1.1.0"} {
		server.Publish("remote", version, chartstest.Chart("remote", version))
		seen, result := observe(t, e.MapFS, Options{}, Request{})
		if result == nil {
			t.Fatal(seen.Problems)
		}
		locks = append(locks, string(result.Lock))
	}
	e.versions[charts.LockFile] = append(locks, missing)
	e.set(charts.LockFile, 0)
	return e
}

func TestCachedRenderEqualsFreshOneAfterAnyEdit(t *testing.T) {
	if testing.Short() {
		t.Skip("renders 440 times")
	}
	t.Parallel()
	e := newEditable(t)
	names := e.changeable()
	r := rand.New(rand.NewPCG(9, 10))
	var history []string
	var hits, failures int
	const steps = 220
	for range steps {
		name := names[r.IntN(len(names))]
		version := r.IntN(len(e.versions[name]))
		e.set(name, version)
		if e.opts.Tags = nil; r.IntN(12) == 0 {
			e.opts.Tags = []string{fmt.Sprint("zone=", r.IntN(2))}
		}
		history = append(history, fmt.Sprint(name, " ", version, " ", e.opts.Tags))
		cached, result := observe(t, e.MapFS, e.opts, Request{})
		afresh := e.opts
		afresh.NoCache, afresh.Workers = true, 1+r.IntN(3)
		if fresh, _ := observe(t, e.MapFS, afresh, Request{}); !cmp.Equal(fresh, cached) {
			t.Fatalf("after\n%s\nthe cache makes this difference:\n%s", strings.Join(history, "\n"), cmp.Diff(fresh, cached))
		}
		if result == nil {
			failures++
			e.set(name, 0)
			continue
		}
		for _, timing := range result.Timings.Instances {
			if timing.Cached {
				hits++
			}
		}
	}
	if hits < 3*steps || failures == 0 || failures > steps/2 {
		t.Errorf("%d hits and %d failed renders: the edits no longer exercise the cache", hits, failures)
	}
}

func TestOneEditRendersOnlyWhatItAffects(t *testing.T) {
	t.Parallel()
	e := newEditable(t)
	observe(t, e.MapFS, e.opts, Request{})
	for _, edit := range []struct {
		name    string
		version int
		want    string
	}{
		{"notes.json", 1, ""},
		{"common/a.env", 1, "dev/base dev/pay/api prod/base"},
		{"platform/settings.cue", 1, "dev/app"},
		{"components/app/app.conf", 1, "dev/app prod/app"},
		{"crds/a.yaml", 1, "dev/app prod/app"},
		{charts.LockFile, 1, "dev/remote prod/remote"},
	} {
		e.set(edit.name, edit.version)
		_, result := observe(t, e.MapFS, e.opts, Request{})
		var rendered []string
		for _, timing := range result.Timings.Instances {
			if !timing.Cached {
				rendered = append(rendered, timing.Address.String())
			}
		}
		if got := strings.Join(rendered, " "); got != edit.want {
			t.Errorf("an edit of %s rendered %q, want %q", edit.name, got, edit.want)
		}
	}
}

func TestPartialRendersGiveTheBytesOfAFullOne(t *testing.T) {
	t.Parallel()
	e := newEditable(t)
	e.set("components/operator/operator.yaml", 2)
	full, result := observe(t, e.MapFS, e.opts, Request{})
	r := rand.New(rand.NewPCG(11, 12))
	for range 3 {
		existing, last := &tree.Tree{}, observed{}
		// Twice over, since what is rendered before its CRD can only be checked against the declared one.
		for _, i := range slices.Concat(r.Perm(len(result.Selected)), r.Perm(len(result.Selected))) {
			selection, _ := spec.ParseSelection([]string{result.Selected[i].String()}, nil)
			var partial *Result
			if last, partial = observe(t, e.MapFS, e.opts, Request{Selection: selection, Existing: existing}); partial == nil {
				t.Fatal(last.Problems)
			}
			existing = &tree.Tree{Files: partial.Files}
		}
		if diff := cmp.Diff(full.Files, last.Files); diff != "" {
			t.Fatal(diff)
		}
	}
}
