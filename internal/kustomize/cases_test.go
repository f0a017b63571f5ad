package kustomize

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the wanted results in testdata")

// runCases runs each case of a file: a "=== name" line, a txtar archive, and the
// wanted problems and objects. Every case also has base/web.yaml.
func runCases(t *testing.T, file string, run func(*testing.T, *source.FS) ([]*manifest.Object, diag.List)) {
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var updated strings.Builder
	for _, text := range strings.Split("\n"+string(content), "\n=== ")[1:] {
		input, want, _ := strings.Cut(text, "-- want --\n")
		t.Run(strings.TrimSpace(string(txtar.Parse([]byte(input)).Comment)), func(t *testing.T) {
			objects, problems := run(t, repository("-- base/web.yaml --\n"+web+"-- name --\n"+input))
			got := strings.TrimSpace(problems.Error() + "\n" + asYAML(objects))
			if updated.WriteString("=== " + input + "-- want --\n" + got + "\n\n"); !*update {
				equalText(t, got, want)
			}
		})
	}
	if *update {
		if err := os.WriteFile(file, []byte(strings.TrimSuffix(updated.String(), "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func contents(files *source.FS, name, fallback string) string {
	if text, err := files.ReadFile(name); err == nil {
		return string(text)
	}
	return fallback
}

func TestBases(t *testing.T) {
	for _, file := range []string{"testdata/bases.txt", "testdata/base-problems.txt"} {
		runCases(t, file, func(_ *testing.T, files *source.FS) ([]*manifest.Object, diag.List) {
			return NewBuilder().Base(files, spec.Base{
				Path:            spec.Text{Value: "base", Position: diag.Position{File: "c.cue", Line: 1}},
				OptionalPatches: contents(files, "optional", "no") != "no",
			}, spec.LatestEdition)
		})
	}
}

func TestFinish(t *testing.T) {
	runCases(t, "testdata/finish.txt", func(t *testing.T, files *source.FS) ([]*manifest.Object, diag.List) {
		objects := decode(t, contents(files, "in.yaml", strings.Replace(web, "{name: web}", "{name: web, namespace: shop}", 1)))
		before := asYAML(objects)
		defer func() { equalText(t, asYAML(objects), before) }()
		return NewBuilder().Finish(files, "base", "shop", data(t, contents(files, "c.cue", "")), objects, spec.LatestEdition)
	})
}

func TestPatch(t *testing.T) {
	runCases(t, "testdata/patches.txt", func(t *testing.T, files *source.FS) ([]*manifest.Object, diag.List) {
		objects := decode(t, contents(files, "in.yaml", web))
		before := asYAML(objects)
		patched, problems := NewBuilder().Patch(objects, patchOf(t, contents(files, "c.cue", "")), "shop")
		equalText(t, asYAML(objects), before)
		if problems.HasErrors() {
			equalText(t, asYAML(patched), before)
			return nil, problems
		}
		return patched, problems
	})
}

func patchOf(t testing.TB, text string) spec.Patch {
	written := data(t, text)
	at := site{locate: written.Locate}
	target := manifest.MapAt(written.Fields, "target")
	patch := spec.Patch{Name: "p", Position: at.position(), Target: manifest.Target{
		Kind: manifest.TextAt(target, "kind"), Name: manifest.TextAt(target, "name"), Namespace: manifest.TextAt(target, "namespace"), Optional: target["optional"] == true,
	}}
	patch.Merge = spec.Data{Fields: manifest.MapAt(written.Fields, "merge"), Locate: func(path manifest.Path) diag.Position {
		return at.key("merge").below(path).position()
	}}
	for i, item := range manifest.ListAt(written.Fields, "json") {
		entry := manifest.MapAt(item)
		patch.JSON = append(patch.JSON, spec.Operation{
			Op: manifest.TextAt(entry, "op"), Path: manifest.TextAt(entry, "path"), From: manifest.TextAt(entry, "from"), Value: entry["value"],
			Position: at.key("json").index(i).position(),
		})
	}
	return patch
}
