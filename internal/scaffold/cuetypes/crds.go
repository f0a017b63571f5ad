package cuetypes

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// crdTypes returns a package for each group and served version. Where clusters
// differ in a kind's definition, its type takes what any of them does.
func crdTypes(crds []manifest.CRD) (Files, diag.List) {
	var problems diag.List
	kinds, seen := map[customKind]*field{}, map[string]bool{}
	for _, crd := range crds {
		if crd.Definition == nil || seen[crd.Digest] {
			continue
		}
		seen[crd.Digest] = true
		definition, err := crd.Definition()
		if err != nil {
			problems.Add(diag.From(err, diag.Position{})...)
			continue
		}
		for _, version := range crd.Versions {
			kind := customKind{GroupKind: crd.GroupKind, version: version}
			if !kind.isValid() {
				problems.Add(diag.Warnf(code.InvalidCRD, definition.Position(), "%s gets no type: its group, kind or version is not valid", definition))
				continue
			}
			found := kind.read(definition)
			if known := kinds[kind]; known != nil {
				found.shape = union(known.shape, found.shape)
			}
			kinds[kind] = found
		}
	}
	files := Files{}
	metaDir, _, _ := placeOf(objectMeta)
	for kind, found := range kinds {
		dir := "crds/" + kind.Group + "/" + identifier(kind.version)
		w := newFile(dir, map[string]string{metaAlias: metaDir})
		w.definition(kind.Kind, found.doc, found.shape)
		files[Dir+"/"+dir+"/"+strings.ToLower(kind.Kind)+".cue"] = w.Bytes()
	}
	return files, problems
}

type customKind struct {
	manifest.GroupKind
	version string
}

// isValid also makes sure that the names are safe in a path.
func (k customKind) isValid() bool {
	names := append(strings.Split(k.Group, "."), strings.ToLower(k.Kind), k.version)
	return !slices.ContainsFunc(names, func(name string) bool { return !spec.IsLabel(name) })
}

func (k customKind) read(definition *manifest.Object) *field {
	schema := manifest.Dig(definition.Fields, "spec", "validation", "openAPIV3Schema")
	versions, _ := manifest.Dig(definition.Fields, "spec", "versions").([]any)
	for _, version := range versions {
		if own := manifest.Dig(version, "schema", "openAPIV3Schema"); own != nil && manifest.Dig(version, "name") == k.version {
			schema = own
		}
	}
	s := (&schemaReader{prunes: true}).read(schema, nil)
	if s.fields == nil {
		s = &shape{fields: map[string]*field{}, rest: &shape{}}
	}
	s.identify(k.Group+"/"+k.version, k.Kind)
	s.fields["metadata"] = optional(metadataShape())
	doc, _ := manifest.Dig(schema, "description").(string)
	return &field{shape: s, doc: doc}
}

func sortedKeys[V any](fields map[string]V) []string { return slices.Sorted(maps.Keys(fields)) }
