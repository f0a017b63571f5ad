package kustomize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

func awkwardText(random *rand.Rand) string {
	pieces := []string{"\n", "\n", " ", "\t", "\r", "a", "---", "#", ": ", "yes", "1e3", "0755", "<<", "=", "~", "\"", "\\", "é", "\u2028", "\u0085", "\x7f", "😀", "2001-01-01"}
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestWhatAStepDoesNotTouchStaysExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const merge, operations = `{apiVersion: a.io/v1, kind: A, metadata: {name: a}, touched: true}`, `[{op: add, path: /touched, value: true}]`
	for range 40 {
		values := []any{int64(9007199254740993), int64(1000000), 1.5}
		for range 8 {
			values = append(values, awkwardText(random), map[string]any{awkwardText(random): awkwardText(random)})
		}
		object := decode(t, "{apiVersion: a.io/v1, kind: A, metadata: {name: a}}")[0]
		object.Fields = manifest.With(manifest.With(object.Fields, values, "values"), awkwardText(random), "metadata", "annotations", "a")
		objects := []*manifest.Object{object}
		want := fmt.Sprintf("%q", manifest.With(object.Fields, true, "touched"))
		for _, patch := range []string{"merge: " + merge, "json: " + operations} {
			patched, problems := NewBuilder().Patch(objects, patchOf(t, patch), "shop")
			noProblems(t, problems)
			equalText(t, fmt.Sprintf("%q", patched[0].Fields), want)
		}
		for _, patch := range []string{merge, operations} {
			finished, problems := NewBuilder().Finish(repository(""), ".", "shop", data(t, "patches: [{target: {kind: A}, patch: '"+patch+"'}]"), objects, spec.LatestEdition)
			noProblems(t, problems)
			equalText(t, fmt.Sprintf("%q", finished[0].Fields), want)
		}
		if t.Failed() {
			return
		}
	}
}

// randomPod makes an object, or a patch for one.
func randomPod(random *rand.Rand, isPatch bool) map[string]any {
	named := func(fill func(item map[string]any)) (items []any) {
		for _, i := range random.Perm(4)[:1+random.IntN(3)] {
			item := map[string]any{"name": fmt.Sprint("n", i)}
			fill(item)
			items = append(items, item)
		}
		return items
	}
	word := func() any { return fmt.Sprint("w", random.IntN(3)) }
	containers := named(func(container map[string]any) {
		if isPatch && random.IntN(5) == 0 {
			container[directiveKey] = directiveDelete
			return
		}
		for key, value := range map[string]any{"image": word(), "args": []any{word()}, "env": named(func(env map[string]any) { env["value"] = word() })} {
			container[key] = value
		}
		delete(container, []string{"image", "args", "env"}[random.IntN(3)])
	})
	return map[string]any{
		"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "a", "finalizers": []any{word()}},
		"spec": map[string]any{"containers": containers, "tolerations": []any{map[string]any{"key": word()}}},
	}
}

func sortLists(value any) any {
	for key, inner := range manifest.MapAt(value) {
		manifest.MapAt(value)[key] = sortLists(inner)
	}
	for _, item := range manifest.ListAt(value) {
		sortLists(item)
	}
	slices.SortFunc(manifest.ListAt(value), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return value
}

func TestMergeAgreesWithKustomizeButForOrder(t *testing.T) {
	random, builder := rand.New(rand.NewPCG(3, 4)), NewBuilder()
	node := func(fields map[string]any) *yaml.RNode {
		return yaml.MustParse(string(manifest.AppendYAML(nil, fields)))
	}
	for range 100 {
		object, patch := randomPod(random, false), patchOf(t, "merge: {}")
		patch.Merge.Fields = randomPod(random, true)
		patched, problems := builder.Patch([]*manifest.Object{{Fields: object}}, patch, "")
		noProblems(t, problems)
		withSchema(mergesLists, func() {
			nodes, err := patchstrategicmerge.Filter{Patch: node(patch.Merge.Fields)}.Filter([]*yaml.RNode{node(object)})
			if err != nil {
				t.Fatal(err)
			}
			want, _ := fromNode(nodes[0].YNode())
			equalText(t, fmt.Sprint(sortLists(manifest.Clone(patched[0].Fields))), fmt.Sprint(sortLists(want)))
		})
	}
}

func TestListsMergeByTheSameKeysAsInKustomize(t *testing.T) {
	compared := 0
	var compare func(object *manifest.Object, ours *kube.Type, theirs *openapi.ResourceSchema, path manifest.Path)
	compare = func(object *manifest.Object, ours *kube.Type, theirs *openapi.ResourceSchema, path manifest.Path) {
		if theirs == nil || strings.HasSuffix(ours.Name, "JSONSchemaProps") {
			return
		}
		for _, field := range ours.Fields {
			// No manifest may set either.
			if field.Name != "status" && field.Name != "ephemeralContainers" {
				compare(object, field.Type, theirs.Field(field.Name), path.Key(field.Name))
			}
		}
		if ours.Shape == kube.List {
			name, keys := theirs.PatchStrategyAndKeyList()
			if got := strategyOf(object, path); got.merges != strings.Contains(name, "merge") || !slices.Equal(got.keys, keys) {
				t.Errorf("%s %s %s: %v, but Kustomize has %q %v", object.APIVersion(), object, path, got, name, keys)
			}
			compared++
			compare(object, ours.Elem, theirs.Elements(), path.Index(0))
		}
	}
	withSchema(mergesLists, func() {
		for _, api := range kube.APIs() {
			if api.Exists.Has(22) {
				object := &manifest.Object{Fields: map[string]any{"apiVersion": api.APIVersion, "kind": api.Kind}}
				compare(object, api.Type(), openapi.SchemaForResourceType(yaml.TypeMeta{APIVersion: api.APIVersion, Kind: api.Kind}), nil)
			}
		}
	})
	if compared < 1000 {
		t.Errorf("only %d lists were compared", compared)
	}
}
