package kustomize

import (
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// listStrategy says how a patch treats a list. The zero value replaces it.
type listStrategy struct {
	merges bool
	// keys tell the items apart. A list of scalars has none.
	keys []string
}

// strategyOf goes by Kubernetes' own list keys. Kustomize's schema has the same
// ones as far as it goes, but it ends at 1.21 and takes 100 ms to parse.
func strategyOf(object *manifest.Object, path manifest.Path) listStrategy {
	var list *kube.Type
	for _, api := range kube.Versions(object.GroupKind()) {
		if api.APIVersion == object.APIVersion() {
			list = typeAt(api.Type(), path)
		}
	}
	switch {
	case list == nil:
		return listStrategy{}
	case list.Set:
		// A strategic merge replaces the other sets, such as a rule's verbs.
		last := path[len(path)-1].Key
		return listStrategy{merges: last == "finalizers" || last == "podCIDRs"}
	}
	return listStrategy{merges: len(list.Keys) > 0, keys: list.Keys}
}

func typeAt(t *kube.Type, path manifest.Path) *kube.Type {
	for _, segment := range path {
		if t == nil {
			break
		}
		if field := t.Field(segment.Key); field != nil {
			t = field.Type
		} else {
			t = t.Elem
		}
	}
	return t
}
