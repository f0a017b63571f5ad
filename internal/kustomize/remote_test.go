package kustomize

import (
	"testing"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func TestASharedBaseIsFetchedByEachCaller(t *testing.T) {
	files := repository("-- base/kustomization.yaml --\nresources: [\"https://example.com/a/b//cm.yaml?ref=v1\"]\n")
	base := spec.Base{Path: spec.Text{Value: "base"}}
	tree := source.Fetched("example.com/a/b", []source.Item{
		{Name: "cm.yaml", Kind: source.FileItem, Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")},
	})
	for _, turns := range [][]bool{{true, true, false}, {false, true, false}} {
		shared := NewBuilder()
		for _, mayFetch := range turns {
			isAsked := false
			builder := shared.WithFetch(func(reference spec.Reference) (source.Place, diag.List) {
				isAsked = true
				if !mayFetch {
					return fetchNothing(reference)
				}
				place, err := tree.Join(reference[0].Path)
				return place, diag.From(err, diag.Position{})
			})
			objects, problems := builder.Base(files, base, spec.FirstEdition)
			if !isAsked || (len(objects) == 1) != mayFetch || problems.HasErrors() == mayFetch {
				t.Errorf("%v, at %t: asked %t, got %v, %v", turns, mayFetch, isAsked, objects, problems)
			}
		}
	}
}
