package cuetypes

import (
	"path"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"
	"github.com/rogpeppe/go-internal/txtar"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// loadTypes loads packages as the cue command does.
func loadTypes(t *testing.T, files Files, packages ...string) []cue.Value {
	t.Helper()
	root := t.TempDir()
	overlay := map[string]load.Source{root + "/cue.mod/module.cue": load.FromString("module: \"a.example/m\"\nlanguage: version: \"v0.16.0\"")}
	for name, data := range files {
		overlay[root+"/"+name] = load.FromBytes(data)
	}
	var values []cue.Value
	context := cuecontext.New()
	for _, instance := range load.Instances(packages, &load.Config{Dir: root, Overlay: overlay}) {
		value := context.BuildInstance(instance)
		if err := value.Validate(); err != nil {
			t.Fatalf("%s: %v", instance.ImportPath, err)
		}
		values = append(values, value)
	}
	return values
}

func checkVerdicts(t *testing.T, pkg cue.Value, definition string, verdicts map[string]bool) {
	t.Helper()
	for text, accepted := range verdicts {
		err := pkg.LookupPath(cue.ParsePath(definition)).Unify(cuecontext.New().CompileString(text)).Validate(cue.Concrete(true))
		if (err == nil) != accepted {
			t.Errorf("%s with %s: accepted must be %v, got %v", definition, text, accepted, err)
		}
	}
}

func TestKubernetesTypesOfTheOldestAndNewestVersionLoad(t *testing.T) {
	files := kubernetesTypes([]int{kube.Oldest, kube.Newest})
	var packages []string
	for name := range files {
		packages = append(packages, importRoot+path.Dir(name)[len(Dir):])
	}
	loadTypes(t, files, packages...)
}

func TestKubernetesTypesFollowTheVersions(t *testing.T) {
	for minor, hasUsers := range map[int]bool{20: false, 34: true} {
		checkVerdicts(t, loadTypes(t, kubernetesTypes([]int{minor}), importRoot+"/kube/core/v1")[0], "#Pod", map[string]bool{
			`spec: {hostUsers: true, containers: []}`: hasUsers,
			`metadata: creationTimestamp: null, spec: containers: [{name: "a", image: "a", resources: limits: {cpu: 0.5, memory: "1Gi"}}]`: true,
			`spec: containers: [{image: "a"}]`: false,
			`metadata: labels: a: 1`:           false,
			`metadata: lables: a: "b"`:         false,
			`kind: "Service"`:                  false,
		})
	}
}

func widget(t *testing.T, properties string) manifest.CRD {
	objects, problems := manifest.Decode("crd.yaml", []byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  spec: {group: a.io, names: {kind: Widget}, versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object, `+properties+`}}}]}}`))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	crd := objects[0].Defines()
	crd.Digest, crd.Definition = properties, func() (*manifest.Object, error) { return objects[0], nil }
	return crd
}

func loadWidget(t *testing.T, crds ...manifest.CRD) cue.Value {
	files, problems := crdTypes(crds)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	for name, data := range kubernetesTypes(nil) {
		files[name] = data
	}
	return loadTypes(t, files, importRoot+"/crds/a.io/v1")[0]
}

func TestCRDTypes(t *testing.T) {
	checkVerdicts(t, loadWidget(t, widget(t, `properties: {
  string: {type: string, description: "a\n}\r\0\ufeff \\(b) {"}, int: {type: integer}, metav1: {type: boolean}, _hidden: {type: string}, "#a \\(b)": {type: string},
  port: {x-kubernetes-int-or-string: true}, maybe: {type: string, nullable: true}, mode: {type: string, enum: ["\\(a)", b]},
  free: {type: object, x-kubernetes-preserve-unknown-fields: true}, empty: {type: object},
  map: {type: object, additionalProperties: {type: object, required: [a], properties: {a: {type: number}}}},
  inner: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: array, items: {type: string}}}}}`)), "#Widget", map[string]bool{
		`"string": "a", "int": 1, metav1: true, "_hidden": "a", "#a \\(b)": "a", metadata: name: "a"`: true,
		`port: "http", maybe: null, mode: "\\(a)", free: a: b: 1, map: x: a: 1.5`:                     true,
		`inner: {kind: "A", metadata: name: "a", spec: ["a"]}`:                                        true,
		`port: 1.5`: false, `mode: "c"`: false, `empty: a: 1`: false, `map: x: {}`: false, `inner: spec: [1]`: false, `typo: 1`: false,
	})
}

func TestACRDThatDiffersBetweenClustersTakesBoth(t *testing.T) {
	older, newer := `required: [a], properties: {a: {type: string}, c: {type: string}}`, `required: [b], properties: {b: {type: string}, c: {type: integer}}`
	checkVerdicts(t, loadWidget(t, widget(t, older), widget(t, newer)), "#Widget", map[string]bool{
		`a: "a", c: "c"`: true, `b: "b", c: 1`: true, `a: 1`: false, `d: 1`: false,
	})
}

func TestACRDWithAnUnfitNameGetsNoFile(t *testing.T) {
	crd := widget(t, "")
	crd.Group = "a/b"
	if files, problems := crdTypes([]manifest.CRD{crd}); len(files) != 0 || len(problems) != 1 {
		t.Errorf("files: %d, problems: %v", len(files), problems)
	}
}

func TestChartTypes(t *testing.T) {
	chart := &charts.Chart{}
	for _, file := range txtar.Parse([]byte(`
-- Chart.yaml --
{name: web, dependencies: [{name: db, alias: store, condition: store.enabled}, {name: common}]}
-- values.yaml --
replicas: 1
image: {tag: a}
ingress: {enabled: false}
resources: {limits: {cpu: 1}}
annotations: {}
store: {extra: 1}
-- values.schema.json --
{"properties": {"mode": {"$ref": "#/$defs/mode"}, "loop": {"$ref": "#/$defs/loop"}, "remote": {"$ref": "http://127.0.0.1:1/a"},
  "strict": {"type": "object", "additionalProperties": false, "properties": {"a": {"type": ["integer", "string"]}}}},
 "$defs": {"mode": {"enum": ["a", "b"]}, "loop": {"properties": {"next": {"$ref": "#/$defs/loop"}}}}}
-- templates/a.yaml --
{{ .Values.replicas }} {{ $.Values.image.tag }} {{ (.Values.image).digest }} {{ index .Values "a-b" }}
{{ if .Values.ingress }}{{ if .Values.ingress.enabled }}{{ toYaml .Values.resources }}{{ end }}{{ end }}
{{ include "a" (dict "Values" .Values) }}
-- charts/db/Chart.yaml --
name: db
-- charts/db/values.yaml --
size: 1
-- charts/db/templates/a.yaml --
{{ .Values.size }}
-- charts/common/Chart.yaml --
name: common
type: library
-- charts/common/templates/_a.tpl --
{{ .Values.fullnameOverride }}
`)).Files {
		chart.Files = append(chart.Files, charts.File{Name: file.Name, Data: file.Data})
	}
	checkVerdicts(t, loadTypes(t, chartTypes([]*charts.Chart{chart}), importRoot+"/charts/web")[0], "#Values", map[string]bool{
		`replicas: 3, image: {tag: 1, digest: "a"}, ingress: null, "a-b": c: 1, fullnameOverride: "a"`: true,
		`resources: {requests: cpu: "1", limits: memory: "1"}, annotations: a: "b", global: a: 1`:      true,
		`store: {enabled: true, size: 2, extra: 2}`:                                                    true,
		`mode: "b", strict: a: 1, loop: next: next: 1, remote: 1`:                                      true,
		`replica: 3`: false, `replicas: [1]`: false, `image: tga: "a"`: false, `ingress: enable: true`: false, `ingress: enabled: "no"`: false,
		`store: szie: 1`: false, `db: size: 1`: false, `mode: "c"`: false, `strict: b: 1`: false,
	})
}
