package check

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// definition checks the outline of a CRD. Its schemas are large, so they are
// compiled only when an object of its kind is checked.
func (r *report) definition(spec map[string]any) {
	r.among(spec, "scope", "Cluster", "Namespaced")
	want := r.object.Text("spec", "names", "plural") + "." + r.object.Text("spec", "group")
	if r.object.Name() != want {
		r.errorf(code.InvalidCRD, manifest.Keys("metadata", "name"), "the name must be %s, from spec.names.plural and spec.group", want)
	}
	isSound := func() bool {
		trial := newReport(r.cluster)
		trial.begin(r.object, "")
		trial.versions(spec)
		return len(trial.findings) == 0
	}
	if !r.soundCRDs.Do(r.object, isSound) {
		r.versions(spec)
	}
}

// versions checks the versions of a CRD, which is the same work on every cluster.
func (r *report) versions(spec map[string]any) {
	stored := 0
	for i, version := range manifest.ListAt(spec, "versions") {
		if manifest.Dig(version, "storage") == true {
			stored++
		}
		outer := r.path
		r.path = r.at("versions").Index(i).Key("schema").Key("openAPIV3Schema")
		if root, ok := manifest.Dig(version, "schema", "openAPIV3Schema").(map[string]any); ok {
			r.schemaTypes(root)
		} else {
			r.required(r.at())
		}
		r.path = outer
	}
	if stored != 1 {
		r.invalid(r.at("versions"), "must have exactly one with storage: true, not %d", stored)
	}
}

// schemaTypes checks that a schema, and every schema within it, names its type.
func (r *report) schemaTypes(schema map[string]any) {
	r.among(schema, "type", "array", "boolean", "integer", "number", "object", "string")
	needsNoType := schema["x-kubernetes-int-or-string"] == true || schema["x-kubernetes-preserve-unknown-fields"] == true
	if isEmpty(schema["type"]) && !needsNoType {
		r.required(r.at("type"))
	}
	if schema["type"] == "array" && schema["items"] == nil {
		r.required(r.at("items"))
	}
	descend := func(key string, value any) {
		if inner, ok := value.(map[string]any); ok {
			r.push(key)
			r.schemaTypes(inner)
			r.pop()
		}
	}
	descend("items", schema["items"])
	descend("additionalProperties", schema["additionalProperties"])
	properties := manifest.MapAt(schema, "properties")
	r.push("properties")
	for name, property := range properties {
		descend(name, property)
	}
	r.pop()
}
