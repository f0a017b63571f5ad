package repair

import (
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// customNulls returns the nulls of a custom resource that server-side apply would
// refuse. Without a schema it can only warn, because a CRD may give null a meaning.
func customNulls(s Subject, o *manifest.Object) ([]null, diag.List) {
	body := manifest.Without(manifest.Without(o.Fields, "metadata"), "status")
	if !manifest.HasNull(body) {
		return nil, nil
	}
	crd, _ := s.CRD(o.GroupKind())
	if crd.Definition == nil {
		return nil, warnOfUnknownNull(s, o, body)
	}
	// A null in the component's own CUE is no leftover of a template. It may be meant
	// to clear a field, which it cannot do, so the checks report it.
	if o.Source == s.Component.Dir {
		return nil, nil
	}
	// The checks report a CRD that cannot be read, and a version that it lacks.
	definition, _ := crd.Definition()
	if definition == nil {
		return nil, nil
	}
	for _, version := range manifest.ListAt(definition.Fields, "spec", "versions") {
		schema := manifest.MapAt(version, "schema", "openAPIV3Schema")
		if manifest.TextAt(version, "name") == o.Version() && definition.Version() == "v1" {
			return refusedNulls(schema, body, nil), nil
		}
	}
	return nil, nil
}

// refusedNulls returns the null fields within value that its schema does not take.
func refusedNulls(schema map[string]any, value any, at manifest.Path) (nulls []null) {
	if schema == nil || !manifest.HasNull(value) {
		return nil
	}
	for i, item := range manifest.ListAt(value) {
		nulls = append(nulls, refusedNulls(manifest.MapAt(schema, "items"), item, at.Index(i))...)
	}
	fields := manifest.MapAt(value)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		inner := manifest.MapAt(schema, "properties", key)
		if inner == nil {
			inner = manifest.MapAt(schema, "additionalProperties")
		}
		switch {
		case key == "metadata" && schema["x-kubernetes-embedded-resource"] == true:
			// The server reads this as it reads an object's own metadata.
		case fields[key] != nil:
			nulls = append(nulls, refusedNulls(inner, fields[key], at.Key(key))...)
		case inner == nil && !takesAnyField(schema), inner != nil && !takesNull(inner):
			nulls = append(nulls, null{at.Key(key), isRefused})
		}
	}
	return nulls
}

func takesAnyField(schema map[string]any) bool {
	return schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
}

// takesNull reports whether the server keeps a null, or puts a default in its place.
func takesNull(schema map[string]any) bool {
	hasType := schema["type"] != nil || schema["x-kubernetes-int-or-string"] == true
	return !hasType || schema["nullable"] == true || schema["default"] != nil
}

// warnOfUnknownNull warns of the first null field in body. It passes over a chart's
// values, as in a HelmRelease, where null removes a default.
func warnOfUnknownNull(s Subject, o *manifest.Object, body map[string]any) diag.List {
	if slices.ContainsFunc(s.Component.Unchecked, func(t manifest.Target) bool { return t.Matches(o) }) {
		return nil
	}
	isValues := func(segment manifest.Segment) bool { return segment.Key == "values" || segment.Key == "valuesObject" }
	var first manifest.Path
	manifest.Walk(body, func(at manifest.Path, value any) {
		if first == nil && value == nil && !slices.ContainsFunc(at[:len(at)-1], isValues) {
			first = slices.Clone(at)
		}
	})
	if first == nil {
		return nil
	}
	return diag.List{o.Warnf(code.NullValue, first, "%s: %s is null, which server-side apply refuses unless the CRD allows it", o, first).
		WithHint("give it a value, or add the CRD to the cluster's crds, so that platen can drop such nulls")}
}
