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

// strategyOf returns the strategy for the list at path, from Kubernetes' own list
// keys. Kustomize's schema has the same keys, but describes only Kubernetes 1.21
// and takes 100 ms to parse.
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

// typeAt returns the type of the field at path within t, or nil if it is unknown.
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
