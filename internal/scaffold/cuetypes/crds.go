package cuetypes

import (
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
	kinds := map[customKind]*field{}
	seen := map[string]bool{}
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
				problems.Add(diag.Warnf(code.InvalidCRD, definition.Position(),
					"%s gets no type: its group, kind or version is not valid", definition))
				continue
			}
			kindType := kind.typeIn(definition)
			if known := kinds[kind]; known != nil {
				kindType.shape = union(known.shape, kindType.shape)
			}
			kinds[kind] = kindType
		}
	}
	files := Files{}
	metaDir, _, _ := placeOf(objectMeta)
	for kind, kindType := range kinds {
		dir := "crds/" + kind.Group + "/" + identifier(kind.version)
		file := newFile(dir, map[string]string{metaAlias: metaDir})
		file.definition(kind.Kind, kindType.doc, kindType.shape)
		files[Dir+"/"+dir+"/"+strings.ToLower(kind.Kind)+".cue"] = file.Bytes()
	}
	return files, problems
}

// customKind is one version of a kind that a CRD defines.
type customKind struct {
	manifest.GroupKind
	version string
}

// isValid reports whether Kubernetes accepts the names, which also makes them safe in a path.
func (k customKind) isValid() bool {
	names := append(strings.Split(k.Group, "."), strings.ToLower(k.Kind), k.version)
	return !slices.ContainsFunc(names, func(name string) bool { return !spec.IsLabel(name) })
}

// typeIn returns the kind's type and description from its CRD.
func (k customKind) typeIn(definition *manifest.Object) *field {
	// A v1beta1 CRD can have one schema for all its versions.
	schema := manifest.Dig(definition.Fields, "spec", "validation", "openAPIV3Schema")
	for _, version := range manifest.ListAt(definition.Fields, "spec", "versions") {
		versionSchema := manifest.Dig(version, "schema", "openAPIV3Schema")
		if versionSchema != nil && manifest.TextAt(version, "name") == k.version {
			schema = versionSchema
		}
	}
	reader := schemaReader{isCRD: true}
	s := reader.read(schema, nil)
	if s.fields == nil {
		s = mapOf(anyValue())
	}
	s.setObjectType(k.Group+"/"+k.version, k.Kind)
	s.fields["metadata"] = optional(metadataShape())
	return &field{shape: s, doc: manifest.TextAt(schema, "description")}
}
