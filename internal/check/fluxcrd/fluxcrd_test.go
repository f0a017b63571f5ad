package fluxcrd

import (
	"io/fs"
	"testing"

	"platen.dev/platen/internal/manifest"
)

// A kind without a CRD counts as namespaced, and render does not ask this package for scopes.
func TestEveryKindIsFoundAndNamespaced(t *testing.T) {
	names, _ := fs.Glob(files, "crds/*")
	if len(names) == 0 {
		t.Fatal("there are no CRDs")
	}
	for _, name := range names {
		data, _ := files.ReadFile(name)
		value, err := manifest.FromJSON(data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		kind := (&manifest.Object{Fields: manifest.MapAt(value)}).Defines().GroupKind
		crd, found := Find(kind)
		if !found || crd.ClusterScoped || len(crd.Versions) == 0 {
			t.Errorf("%s: found %t, %+v", name, found, crd)
		}
	}
}
