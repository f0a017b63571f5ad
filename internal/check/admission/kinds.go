package admission

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"platen.dev/platen/internal/check"
	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

// kinds answers questions about the kinds of a cluster. It reads a CRD only when asked.
type kinds struct {
	crd       func(manifest.GroupKind) (manifest.CRD, bool)
	schemas   *check.Checker
	resources parallel.Once[manifest.GroupKind, string]
}

func newKinds(c *cross.Cluster) *kinds { return &kinds{crd: c.CRD, schemas: check.New()} }

// digest returns a text that changes with the kind's CRD, or "" if it has none.
func (k *kinds) digest(kind manifest.GroupKind) string {
	crd, _ := k.crd(kind)
	return crd.Digest
}

// resource returns the kind's name in the API, such as "deployments".
func (k *kinds) resource(kind manifest.GroupKind) string {
	return k.resources.Do(kind, func() string {
		if crd, _ := k.crd(kind); crd.Definition != nil {
			if definition, err := crd.Definition(); err == nil {
				return definition.Text("spec", "names", "plural")
			}
		}
		// The guess is right for every built-in kind.
		plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: kind.Group, Kind: kind.Kind})
		return plural.Resource
	})
}

// withSchemaDefaults returns a copy of a custom resource with the defaults of its
// CRD, or nil if the cluster has no schema for it.
func (k *kinds) withSchemaDefaults(o *manifest.Object) map[string]any {
	crd, _ := k.crd(o.GroupKind())
	return k.schemas.WithDefaults(crd, o)
}
