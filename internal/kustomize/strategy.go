package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

// listStrategy says how a patch treats a list. The zero value replaces it.
type listStrategy struct {
	merges bool
	// keys tell the items apart. A list of scalars has none.
	keys []string
}

// strategies remembers what the schema says of each list.
type strategies struct {
	known parallel.Once[listID, listStrategy]
}

type listID struct {
	kind yaml.TypeMeta
	path string
}

func (s *strategies) of(object *manifest.Object, path manifest.Path) listStrategy {
	if group := object.GroupKind().Group; strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
		return listStrategy{}
	}
	fields := make([]string, len(path))
	for i, segment := range path {
		if fields[i] = segment.Key; segment.IsIndex {
			fields[i] = openapi.Elements
		}
	}
	id := listID{kind: yaml.TypeMeta{APIVersion: object.APIVersion(), Kind: object.Kind()}, path: strings.Join(fields, "\x00")}
	return s.known.Do(id, func() (strategy listStrategy) {
		withSchema(mergesLists, func() {
			if list := openapi.SchemaForResourceType(id.kind).Lookup(fields...); list != nil {
				name, keys := list.PatchStrategyAndKeyList()
				if slices.Contains(strings.Split(name, ","), directiveMerge) {
					strategy = listStrategy{merges: true, keys: keys}
				}
			}
		})
		return strategy
	})
}
