package cuetypes

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// schemaReader turns a JSON schema into a shape. It leaves out what a shape
// cannot say, so the result may take more than the schema does, but never less.
type schemaReader struct {
	// root is what a local $ref starts from.
	root any
	// prunes is set for a CRD, where a field that is not declared is dropped.
	prunes bool
	// budget bounds the work, since references may be cyclic or multiply.
	budget int
}

const (
	maxSchemaNodes = 500_000
	maxReferences  = 12
)

func (r *schemaReader) read(value any, references []string) *shape {
	schema, _ := value.(map[string]any)
	if r.budget++; r.budget > maxSchemaNodes {
		return &shape{}
	}
	if reference, ok := schema["$ref"].(string); ok {
		pointer, isLocal := strings.CutPrefix(reference, "#/")
		if !isLocal || len(references) >= maxReferences || slices.Contains(references, reference) {
			return &shape{}
		}
		return r.read(manifest.Dig(r.root, strings.Split(pointer, "/")...), append(slices.Clip(references), reference))
	}
	types := typesOf(schema)
	s := &shape{nullable: schema["nullable"] == true || slices.Contains(types, "null")}
	switch types = slices.DeleteFunc(types, func(name string) bool { return name == "null" }); {
	case schema["x-kubernetes-int-or-string"] == true:
		s.leaf = "int | string"
	case slices.Equal(types, []string{"object"}), len(types) == 0 && schema["properties"] != nil:
		r.readObject(s, schema, references)
	case slices.Equal(types, []string{"array"}):
		s.items = r.read(schema["items"], references)
	default:
		s.leaf = leafOf(schema, types)
	}
	return s
}

func typesOf(schema map[string]any) (types []string) {
	if name, ok := schema["type"].(string); ok {
		return []string{name}
	}
	names, _ := schema["type"].([]any)
	for _, name := range names {
		types = append(types, fmt.Sprint(name))
	}
	return types
}

func leafOf(schema map[string]any, types []string) string {
	var choices []string
	enum, _ := schema["enum"].([]any)
	for _, choice := range enum {
		choices = append(choices, quote(choice))
	}
	if len(choices) > 0 && !slices.Contains(types, "number") {
		return strings.Join(choices, " | ")
	}
	choices = nil
	for _, name := range types {
		leaf, ok := map[string]string{"string": "string", "boolean": "bool", "integer": "int", "number": "number", "array": "[...]", "object": "{...}"}[name]
		if !ok {
			return ""
		}
		if name == "string" && schema["format"] == "byte" {
			leaf += " | bytes"
		}
		choices = append(choices, leaf)
	}
	return strings.Join(choices, " | ")
}

func (r *schemaReader) readObject(s *shape, schema map[string]any, references []string) {
	s.fields = map[string]*field{}
	properties, _ := schema["properties"].(map[string]any)
	required, _ := schema["required"].([]any)
	for _, name := range sortedKeys(properties) {
		f := optional(r.read(properties[name], references))
		f.doc, _ = manifest.Dig(properties[name], "description").(string)
		// A chart's own values fill in what its schema requires.
		if r.prunes && slices.Contains(required, any(name)) && manifest.Dig(properties[name], "default") == nil {
			f.marker = "!"
		}
		s.fields[name] = f
	}
	switch additional := schema["additionalProperties"]; {
	case schema["patternProperties"] != nil, schema["x-kubernetes-preserve-unknown-fields"] == true, additional == nil && !r.prunes:
		s.rest = &shape{}
	case additional != nil && additional != false:
		s.rest = r.read(additional, references)
	}
	if schema["x-kubernetes-embedded-resource"] == true {
		s.fields["apiVersion"], s.fields["kind"] = optional(&shape{leaf: "string"}), optional(&shape{leaf: "string"})
		s.fields["metadata"] = optional(metadataShape())
	}
}

func metadataShape() *shape { return &shape{leaf: metaAlias + ".#ObjectMeta"} }
