package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/review/report"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

func markdownOf(t testing.TB, before, after tree.Files, opts diff.Options) string {
	in, err := diff.Trees(t.Context(), before, after)
	if err != nil {
		t.Fatal(err)
	}
	result := diff.Compare(in, opts)
	result.Base.Name, result.Head.Name = "before", "after"
	return string(report.Markdown(result, report.Options{All: opts.All}))
}

// fleet has 3,000 objects: 5 of each of 120 instances on 5 clusters. Version 2
// relabels all, and changes one image and one Role.
func fleet(version int) tree.Files {
	files := tree.Files{}
	for n := range 600 {
		address := spec.Address{Cluster: fmt.Sprint("cluster-", n%5), Name: fmt.Sprint("app-", n/5)}
		labels := map[string]any{"helm.sh/chart": fmt.Sprintf("%s-1.%d.0", address.Name, version), "app.kubernetes.io/version": fmt.Sprint("v", version)}
		image, verbs := "example.com/app:1", []any{"get"}
		if n == 333 && version == 2 {
			image = "example.com/app:2"
		} else if n == 444 && version == 2 {
			verbs = append(verbs, "delete")
		}
		pod := map[string]any{"metadata": map[string]any{"labels": labels}, "spec": map[string]any{"containers": []any{map[string]any{"name": "app", "image": image}}}}
		objects := []map[string]any{
			{"apiVersion": "apps/v1", "kind": "Deployment", "spec": map[string]any{"template": pod}},
			{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "rules": []any{map[string]any{"apiGroups": []any{""}, "resources": []any{"secrets"}, "verbs": verbs}}},
			{"apiVersion": "v1", "kind": "Service"}, {"apiVersion": "v1", "kind": "ServiceAccount"}, {"apiVersion": "v1", "kind": "ConfigMap"},
		}
		for _, object := range objects {
			object["metadata"] = map[string]any{"name": address.Name, "namespace": address.Name, "labels": labels}
		}
		addStage(files, address, spec.Main, objects)
	}
	return files
}

func TestChartBumpFitsOneScreen(t *testing.T) {
	t.Parallel()
	text := markdownOf(t, fleet(1), fleet(2), diff.Options{})
	if len(text) >= 8000 || !strings.Contains(text, "7200 version labels on 3000 objects") {
		t.Errorf("%d characters:\n%s", len(text), text)
	}
	firstScreen := strings.Join(strings.Split(text, "\n")[:15], "\n")
	for _, want := range []string{
		"`Role app-88/app-88` in `cluster-4/app-88`: gains `delete on secrets`",
		"`Deployment app-66/app-66` in `cluster-3/app-66`: changes image `example.com/app:1 → 2`",
	} {
		if !strings.Contains(firstScreen, want) {
			t.Errorf("%s is not in:\n%s", want, firstScreen)
		}
	}
}

func BenchmarkChartBump(b *testing.B) {
	before, after := fleet(1), fleet(2)
	for b.Loop() {
		markdownOf(b, before, after, diff.Options{})
	}
}

func TestManyFilesFitAComment(t *testing.T) {
	if testing.Short() {
		t.Skip("compares thousands of files")
	}
	t.Parallel()
	before, after := tree.Files{}, tree.Files{}
	for n := range 3750 {
		address := spec.Address{Cluster: "prod", Name: fmt.Sprint("app-", n/5)}
		for prefix, files := range map[string]tree.Files{"old-": before, "new-": after} {
			addStage(files, address, spec.Main, []map[string]any{{"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{"name": fmt.Sprint(prefix, n)}}})
		}
	}
	text := markdownOf(t, before, after, diff.Options{})
	if len(text) > report.DefaultMaxSize || !strings.Contains(text, "**delete** 650 more") || !strings.Contains(text, "No room for") {
		t.Errorf("%d characters:\n%s", len(text), text)
	}
}

func TestHugeCRDFitsAComment(t *testing.T) {
	t.Parallel()
	crd := func(word string) []diff.Object {
		properties := map[string]any{}
		for n := range 420 {
			properties[fmt.Sprint("field", n)] = map[string]any{"type": "string", "description": strings.Repeat(word, 2500)}
		}
		version := map[string]any{"name": "v1", "schema": map[string]any{"openAPIV3Schema": map[string]any{"properties": properties}}}
		return []diff.Object{{Object: &manifest.Object{Fields: map[string]any{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": map[string]any{"versions": []any{version}},
		}}}}
	}
	before, after := crd("old "), crd("new ")
	for _, in := range []diff.Input{{After: after}, {Before: before, After: after}} {
		for all, limit := range map[bool]int{false: 2000, true: report.DefaultMaxSize} {
			if text := report.Markdown(diff.Compare(in, diff.Options{All: all}), report.Options{All: all}); len(text) > limit || !strings.Contains(string(text), "```diff") {
				t.Errorf("%d characters with all=%v:\n%.2000s", len(text), all, text)
			}
		}
	}
}
