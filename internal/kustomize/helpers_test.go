package kustomize

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func repository(archive string) *source.FS {
	files := fstest.MapFS{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	return source.New(files)
}

func buildBase(archive string) ([]*manifest.Object, diag.List) {
	return NewBuilder().Base(repository(archive), spec.Base{Path: spec.Text{Value: "base", Position: diag.Position{File: "c.cue", Line: 1}}}, spec.LatestEdition)
}

func decode(t testing.TB, text string) []*manifest.Object {
	t.Helper()
	objects, problems := manifest.Decode("in.yaml", []byte(text))
	noProblems(t, problems)
	return objects
}

// data stands in for CUE: YAML has the same shape and lines of its own.
func data(t testing.TB, text string) spec.Data {
	t.Helper()
	documents, problems := manifest.Parse("c.cue", []byte(text))
	noProblems(t, problems)
	return spec.Data{Fields: manifest.MapAt(documents[0].Value), Locate: documents[0].Locate}
}

func noProblems(t testing.TB, problems diag.List) {
	t.Helper()
	if len(problems) > 0 {
		t.Fatalf("unexpected problems:\n%v", problems)
	}
}

func asYAML(objects []*manifest.Object) string {
	var text []byte
	for _, object := range objects {
		text = appendDocument(text, object.Fields)
	}
	return string(text)
}

func equalText(t testing.TB, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(got)); diff != "" {
		t.Errorf("(-want +got):\n%s\ngot:\n%s", diff, got)
	}
}

func equalObjects(t testing.TB, got []*manifest.Object, want string) {
	t.Helper()
	equalText(t, asYAML(got), asYAML(decode(t, want)))
}

func locate(t testing.TB, object *manifest.Object, field string) string {
	t.Helper()
	path, err := manifest.ParsePath(field)
	if err != nil {
		t.Fatal(err)
	}
	return object.Locate(path).String()
}

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: app
        image: app:1
        envFrom: [{configMapRef: {name: settings}}]
      - name: proxy
        image: proxy:1
`
