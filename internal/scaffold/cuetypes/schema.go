package cuetypes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// schemaReader turns a JSON schema into a shape. It leaves out what a shape
// cannot say, so the result may take more than the schema does, but never less.
type schemaReader struct {
	// root is what a local $ref starts from.
	root any
	// isCRD is set for a CRD's schema. The API server drops the fields that such a
	// schema does not declare, and insists on those that it requires.
	isCRD bool
	// nodesRead bounds the work, since references can multiply it.
	nodesRead int
}

const (
	maxSchemaNodes = 500_000
	maxReferences  = 12
)

// read returns the shape of a schema. followed lists the references that led to it.
func (r *schemaReader) read(value any, followed []string) *shape {
	r.nodesRead++
	if r.nodesRead > maxSchemaNodes {
		return anyValue()
	}
	schema := manifest.MapAt(value)
	if reference, ok := schema["$ref"].(string); ok {
		return r.readReference(reference, followed)
	}
	types := typesOf(schema)
	s := &shape{nullable: schema["nullable"] == true || slices.Contains(types, "null")}
	types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	impliesObject := len(types) == 0 && schema["properties"] != nil
	switch {
	case schema["x-kubernetes-int-or-string"] == true:
		s.leaf = "int | string"
	case slices.Equal(types, []string{"object"}) || impliesObject:
		r.readObject(s, schema, followed)
	case slices.Equal(types, []string{"array"}):
		s.items = r.read(schema["items"], followed)
	default:
		s.leaf = leafOf(schema, types)
	}
	return s
}

// readReference follows a $ref. One that is remote, cyclic or too deep takes any value.
func (r *schemaReader) readReference(reference string, followed []string) *shape {
	pointer, isLocal := strings.CutPrefix(reference, "#/")
	if !isLocal || len(followed) >= maxReferences || slices.Contains(followed, reference) {
		return anyValue()
	}
	target := manifest.Dig(r.root, strings.Split(pointer, "/")...)
	return r.read(target, append(slices.Clip(followed), reference))
}

// typesOf returns the names under a schema's type, which is one name or a list.
func typesOf(schema map[string]any) (types []string) {
	if name, ok := schema["type"].(string); ok {
		return []string{name}
	}
	for _, name := range manifest.ListAt(schema, "type") {
		types = append(types, fmt.Sprint(name))
	}
	return types
}

// schemaLeaves holds the CUE for each type of JSON Schema.
var schemaLeaves = map[string]string{
	"string":  "string",
	"boolean": "bool",
	"integer": "int",
	"number":  "number",
	"array":   "[...]",
	"object":  "{...}",
}

// leafOf returns the CUE for a schema's enum or types, or "" if it takes any value.
func leafOf(schema map[string]any, types []string) string {
	var choices []string
	enum := manifest.ListAt(schema, "enum")
	// An enum of numbers is left out, because 1 and 1.0 are different values in CUE.
	if len(enum) > 0 && !slices.Contains(types, "number") {
		for _, choice := range enum {
			choices = append(choices, quote(choice))
		}
		return strings.Join(choices, " | ")
	}
	for _, name := range types {
		leaf, isKnown := schemaLeaves[name]
		if !isKnown {
			return ""
		}
		if name == "string" && schema["format"] == "byte" {
			leaf += " | bytes"
		}
		choices = append(choices, leaf)
	}
	return strings.Join(choices, " | ")
}

// readObject makes s the struct that a schema of type object describes.
func (r *schemaReader) readObject(s *shape, schema map[string]any, followed []string) {
	s.fields = map[string]*field{}
	properties := manifest.MapAt(schema, "properties")
	required := manifest.TextsAt(schema, "required")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property := properties[name]
		f := optional(r.read(property, followed))
		f.doc = manifest.TextAt(property, "description")
		hasDefault := manifest.Dig(property, "default") != nil
		// No value of a chart is required, since the chart's own defaults may fill it in.
		if r.isCRD && slices.Contains(required, name) && !hasDefault {
			f.marker = requiredField
		}
		s.fields[name] = f
	}

	additional := schema["additionalProperties"]
	keepsUnknownFields := schema["x-kubernetes-preserve-unknown-fields"] == true
	isOpenByDefault := additional == nil && !r.isCRD
	switch {
	case schema["patternProperties"] != nil || keepsUnknownFields || isOpenByDefault:
		s.rest = anyValue()
	case additional != nil && additional != false:
		s.rest = r.read(additional, followed)
	}

	if schema["x-kubernetes-embedded-resource"] == true {
		s.fields["apiVersion"] = optional(&shape{leaf: "string"})
		s.fields["kind"] = optional(&shape{leaf: "string"})
		s.fields["metadata"] = optional(metadataShape())
	}
}
