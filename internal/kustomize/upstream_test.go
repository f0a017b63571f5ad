package kustomize

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// The tests in this file compare platen with Kustomize run on the user's own
// files. They fail when an upgrade of Kustomize changes what a base means.

// plainBuild returns what `kustomize build base` makes of an archive, as canonical YAML.
func plainBuild(t *testing.T, archive string) (string, error) {
	t.Helper()
	t.Setenv("PATH", "") // Kustomize runs git for a path that looks like a repository.
	files := filesys.MakeFsInMemory()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		if err := files.WriteFile("/"+file.Name, file.Data); err != nil {
			t.Fatal(err)
		}
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	var (
		output []byte
		err    error
	)
	withSchema(replacesSchema, func() {
		resources, runErr := krusty.MakeKustomizer(options).Run(files, "/base")
		if runErr != nil {
			err = runErr
			return
		}
		output, err = resources.AsYaml()
	})
	if err != nil {
		return "", err
	}
	return asYAML(decode(t, string(output))), nil
}

func TestBasesEqualPlainKustomize(t *testing.T) {
	const clonedByKustomize = "a local folder may be named like a repository"
	// These cases of bases.txt show where platen differs on purpose.
	differences := map[string]string{
		"YAML is read as Kubernetes reads it, with something to transform": "Kustomize has other rules for YAML",
		"a JSON patch may be in YAML's flow style":                         "Kustomize takes a leading [ for strict JSON",
		"a namespace stays off a custom kind that is cluster-scoped":       "Kustomize does not read the scope from a CRD",
	}
	content, err := os.ReadFile("testdata/bases.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range strings.Split("\n"+string(content), "\n=== ")[1:] {
		input, _, _ := strings.Cut(text, "-- want --")
		name, files, _ := strings.Cut(input, "\n")
		if name == clonedByKustomize {
			continue
		}
		t.Run(name, func(t *testing.T) {
			archive := "-- base/web.yaml --\n" + web + files
			base := spec.Base{Path: spec.Text{Value: "base"}, OptionalPatches: true}
			objects, problems := NewBuilder().Base(repository(archive), base, spec.LatestEdition)
			if problems.HasErrors() {
				t.Fatal(problems)
			}
			want, err := plainBuild(t, archive)
			if reason, differs := differences[name]; differs {
				if err == nil && asYAML(objects) == want {
					t.Errorf("the results are equal, so this no longer holds: %s", reason)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			equalText(t, asYAML(objects), want)
		})
	}
}

func TestRehashEqualsAnOverlay(t *testing.T) {
	const inner = "-- inner/web.yaml --\n" + web + `-- inner/kustomization.yaml --
resources: [web.yaml]
namePrefix: a-
configMapGenerator: [{name: settings, literals: [a=b, c=d]}]
secretGenerator: [{name: settings, literals: [a=b]}]
`
	for kind, merges := range map[string][]string{
		"ConfigMap": {"data: {a: changed}", "data: {a: null}", `data: {e: "1\n<2>\n"}`, "binaryData: {e: AAE=}", "immutable: true"},
		"Secret":    {"data: {a: AAE=}", "stringData: {e: f}", "type: example.com/other"},
	} {
		for _, merge := range merges {
			overlay := fmt.Sprintf("resources: [../inner]\npatches: [{patch: '{apiVersion: v1, kind: %s, metadata: {name: settings}, %s}'}]\n", kind, merge)
			want, err := plainBuild(t, inner+"-- base/kustomization.yaml --\n"+overlay)
			if err != nil {
				t.Fatal(err)
			}
			objects, problems := buildBase(inner + "-- base/kustomization.yaml --\nresources: [../inner]\n")
			noProblems(t, problems)
			objects, problems = NewBuilder().Patch(objects, patchOf(t, fmt.Sprintf("target: {kind: %s}\nmerge: {%s}", kind, merge)), "shop")
			noProblems(t, problems)
			objects, problems = Rehash(objects, spec.LatestEdition)
			noProblems(t, problems)
			equalText(t, asYAML(objects), want)
		}
	}
}

// fieldFiles are the files that the examples of kustomization fields refer to.
const fieldFiles = `-- base/web.yaml --
` + web + `-- base/widget.yaml --
{apiVersion: a.io/v1, kind: Widget, metadata: {name: a, labels: {a: $(NAME)}}, notes: {a: a}, parts: [{name: a}]}
-- base/schema.json --
` + widgetSchema + `
-- base/crd.json --
{"a.io/v1.Widget": {"Schema": {"properties": {"apiVersion": {}, "kind": {}, "metadata": {}, "notes": {"x-kubernetes-annotation": ""}}}}}
-- base/configuration.yaml --
commonAnnotations: [{kind: Widget, path: notes}]
-- base/merge.yaml --
{apiVersion: a.io/v1, kind: Widget, metadata: {name: a}, parts: [{name: b}]}
-- base/generator.yaml --
{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, literals: [a=b]}
-- base/transformer.yaml --
{apiVersion: builtin, kind: SuffixTransformer, metadata: {name: s}, suffix: -s, fieldSpecs: [{path: metadata/name}]}
-- component/kustomization.yaml --
{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, namePrefix: a-}
-- other/kustomization.yaml --
configMapGenerator: [{name: other}]
`

// fieldExample is a value for one field of a kustomization.
type fieldExample struct {
	value string
	// beside holds further fields without which the value would have no effect.
	beside string
	// problem is part of the message that the value causes, if it causes one.
	problem string
	// ignored marks a field that has no bearing on what platen renders.
	ignored bool
}

// TestEveryKustomizationFieldHasAFate guards plan.read, which accepts every field
// of Kustomize's type but drops a field that it does not name. Each field must
// change the objects as in Kustomize, cause a problem, or be listed as ignored.
func TestEveryKustomizationFieldHasAFate(t *testing.T) {
	examples := map[string]fieldExample{
		"bases":                 {value: "[../other]"},
		"commonAnnotations":     {value: "{b: c}"},
		"commonLabels":          {value: "{b: c}"},
		"components":            {value: "[../component]"},
		"configMapGenerator":    {value: "[{name: settings, literals: [a=b]}]"},
		"configurations":        {value: "[configuration.yaml]", beside: "commonAnnotations: {b: c}"},
		"crds":                  {value: "[crd.json]", beside: "commonAnnotations: {b: c}"},
		"generatorOptions":      {value: "{disableNameSuffixHash: true}", beside: "configMapGenerator: [{name: a}]"},
		"generators":            {value: "[generator.yaml]"},
		"imageTags":             {value: "[{name: app, newTag: b}]"},
		"images":                {value: "[{name: app, newTag: b}]"},
		"labels":                {value: "[{pairs: {b: c}}]"},
		"namePrefix":            {value: "a-"},
		"nameSuffix":            {value: "-a"},
		"namespace":             {value: "a"},
		"openapi":               {value: "{path: schema.json}", beside: "patches: [{path: merge.yaml}]"},
		"patches":               {value: "[{path: merge.yaml}]"},
		"patchesJson6902":       {value: "[{target: {kind: Widget, name: a}, patch: '- {op: remove, path: /parts}'}]"},
		"patchesStrategicMerge": {value: "[merge.yaml]"},
		"replacements":          {value: "[{source: {kind: Deployment}, targets: [{select: {kind: Widget}, fieldPaths: [notes.a]}]}]"},
		"replicas":              {value: "[{name: web, count: 2}]"},
		"resources":             {value: "[web.yaml]"},
		"secretGenerator":       {value: "[{name: a, literals: [a=b]}]"},
		"transformers":          {value: "[transformer.yaml]"},
		"vars":                  {value: "[{name: NAME, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]"},

		"apiVersion":                  {value: "v1", problem: "the apiVersion of a kustomization is"},
		"buildMetadata":               {value: "[managedByLabel]", problem: "buildMetadata has no effect"},
		"helmChartInflationGenerator": {value: "[{chartName: a}]", problem: "is not supported"},
		"helmCharts":                  {value: "[{name: a}]", problem: "is not supported"},
		"kind":                        {value: "Pod", problem: "the kind of a kustomization is"},
		// A validator may not change objects, so this failure shows that validators run.
		"validators": {value: "[transformer.yaml]", problem: "validator shouldn't modify"},

		"helmGlobals": {value: "{chartHome: a}", ignored: true},          // Only helmCharts reads it.
		"metadata":    {value: "{name: a, namespace: a}", ignored: true}, // It describes the kustomization itself.
		"sortOptions": {value: "{order: legacy}", ignored: true},         // Each object gets a file of its own.
	}
	for _, field := range sortedKeys(jsonFields(reflect.TypeFor[types.Kustomization]())) {
		t.Run(field, func(t *testing.T) {
			example, ok := examples[field]
			if !ok {
				t.Fatal("handle or refuse this field in plan.read, or list it here as ignored")
			}
			checkField(t, field, example)
		})
	}
}

func checkField(t *testing.T, field string, example fieldExample) {
	archiveOf := func(fields map[string]any) string {
		return fieldFiles + "-- base/kustomization.yaml --\n" + string(manifest.AppendYAML(nil, fields))
	}
	without := data(t, "resources: [web.yaml, widget.yaml]\n"+example.beside).Fields
	with := manifest.Merge(without, data(t, field+": "+example.value).Fields)

	objects, problems := buildBase(archiveOf(with))
	if example.problem != "" {
		if !strings.Contains(problems.Error(), example.problem) {
			t.Errorf("want a problem with %q, got: %v", example.problem, problems)
		}
		return
	}
	noProblems(t, problems)

	objectsWithout, problems := buildBase(archiveOf(without))
	noProblems(t, problems)
	if example.ignored {
		equalText(t, asYAML(objects), asYAML(objectsWithout))
		return
	}
	if asYAML(objects) == asYAML(objectsWithout) {
		t.Fatal("the field changed nothing")
	}
	want, err := plainBuild(t, archiveOf(with))
	if err != nil {
		t.Fatal(err)
	}
	equalText(t, asYAML(objects), want)
}
