package check

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// unknownField reports the current field, which struct t lacks. It returns the
// field of t that the user probably meant, or "".
func (r *report) unknownField(t *kube.Type, fields map[string]any) string {
	path := r.at()
	key, parent := path[len(path)-1].Key, path[:len(path)-1]
	var all, unset []string
	for _, field := range t.Fields {
		if field.Exists.Has(r.minor) {
			all = append(all, field.Name)
			if fields[field.Name] == nil {
				unset = append(unset, field.Name)
			}
		}
	}
	f := r.errorf(path, "unknown field %s", path)
	f.warnIf(r.beyondData())
	meant := diag.Closest(key, unset)
	if meant == "" {
		meant = diag.Closest(key, all)
	}
	if meant != "" {
		f.hint("did you mean %s?", meant)
		return meant
	}
	if inside := r.below(t, key, 3); inside != nil {
		f.hint("did you mean %s?", slices.Concat(parent, inside))
		return inside[0].Key
	}
	for _, outer := range slices.Backward(r.owners) {
		if outer.Field(key) != nil {
			f.hint("did you mean %s?", path[:outer.depth].Key(key))
			return ""
		}
	}
	f.hint("the fields here are %s", diag.Enumerate(all, 8))
	return ""
}

// below returns the shortest way to a field named key in the structs within t.
func (r *report) below(t *kube.Type, key string, depth int) (shortest manifest.Path) {
	for _, field := range t.Fields {
		inner, way := field.Type, manifest.Keys(field.Name)
		if inner.Shape == kube.List {
			inner, way = inner.Elem, way.Index(0)
		}
		if inner.Shape != kube.Struct || field.Name == "status" || !field.Exists.Has(r.minor) {
			continue
		}
		var rest manifest.Path
		if inner.Field(key) != nil {
			rest = manifest.Keys(key)
		} else if depth > 1 && field.Type.Shape == kube.Struct && (field.Required || field.Name == "spec") {
			rest = r.below(inner, key, depth-1)
		}
		if rest != nil && (shortest == nil || len(way)+len(rest) < len(shortest)) {
			shortest = append(way, rest...)
		}
	}
	return shortest
}

// otherVersion reports the current field, which only other versions of Kubernetes have.
func (r *report) otherVersion(field *kube.Field) {
	if field.Exists.First > r.minor {
		r.invalid(r.at(), "needs Kubernetes 1.%d, and kubeVersion is 1.%d", field.Exists.First, r.minor).
			hint("remove it, or raise kubeVersion once the cluster is upgraded")
		return
	}
	r.invalid(r.at(), "was removed in Kubernetes 1.%d", field.Exists.Last+1).hint("remove it")
}
