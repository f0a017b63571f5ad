package check

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// unknownField reports the current field, which struct t lacks. It returns the
// field of t that the user probably meant, or "".
func (r *report) unknownField(t *kube.Type, fields map[string]any) string {
	path := r.at()
	key := path[len(path)-1].Key
	parent := path[:len(path)-1]
	// A misspelling most likely stands for a field that is not set yet.
	var all, unset []string
	for _, field := range t.Fields {
		if field.Exists.Has(r.minor) {
			all = append(all, field.Name)
			if fields[field.Name] == nil {
				unset = append(unset, field.Name)
			}
		}
	}
	f := r.errorf(code.UnknownField, path, "unknown field %s", path)
	f.warnIf(r.isVersionUnknown())
	meant := diag.Closest(key, unset)
	if meant == "" {
		meant = diag.Closest(key, all)
	}
	if meant != "" {
		f.hint("did you mean %s?", meant)
		return meant
	}
	// The name may be right and the indentation wrong, so look further in and further out.
	if inside := r.findBelow(t, key, 3); inside != nil {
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

// findBelow returns the shortest path to a field named key in the structs within t,
// or nil. It looks at most depth levels down.
func (r *report) findBelow(t *kube.Type, key string, depth int) (shortest manifest.Path) {
	for _, field := range t.Fields {
		inner := field.Type
		path := manifest.Keys(field.Name)
		if inner.Shape == kube.List {
			inner = inner.Elem
			path = path.Index(0)
		}
		if inner.Shape != kube.Struct || field.Name == "status" || !field.Exists.Has(r.minor) {
			continue
		}
		// The search goes deeper only through structs that nearly every object has.
		isUsual := field.Required || field.Name == "spec"
		var rest manifest.Path
		if inner.Field(key) != nil {
			rest = manifest.Keys(key)
		} else if depth > 1 && field.Type.Shape == kube.Struct && isUsual {
			rest = r.findBelow(inner, key, depth-1)
		}
		if rest == nil {
			continue
		}
		path = append(path, rest...)
		if shortest == nil || len(path) < len(shortest) {
			shortest = path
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
