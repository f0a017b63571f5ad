package manifest

import (
	"reflect"
	"unsafe"

	"platen.dev/platen/internal/parallel"
)

// CRDMemo does some work once for all copies of a CRD. A chart's CRDs take megabytes,
// and its instances on all clusters share their spec, which is never changed in place.
// The zero value is ready for use, and a nil memo remembers nothing.
type CRDMemo[V any] struct{ results parallel.Once[crdKey, V] }

type crdKey struct {
	// spec is the address of that map. The key keeps the map alive, so no other can get the address.
	spec unsafe.Pointer
	// rest is the YAML of the other fields.
	rest   string
	source string
}

// Do returns what compute returns, which must depend on nothing but the object's Fields
// and Source. For an object that is no CRD, it always calls compute.
func (m *CRDMemo[V]) Do(o *Object, compute func() V) V {
	spec := MapAt(o.Fields, "spec")
	if m == nil || spec == nil || !o.IsCRD() {
		return compute()
	}
	rest := AppendYAML(nil, Without(o.Fields, "spec"))
	return m.results.Do(crdKey{spec: reflect.ValueOf(spec).UnsafePointer(), rest: string(rest), source: o.Source}, compute)
}
