package cuetypes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/manifest"
)

// evidence is what a chart says about one of its values. Few charts declare
// their values fully, so the type is worked out from all of it.
type evidence struct {
	// defaultValue is the value in values.yaml, or nil.
	defaultValue any
	// node is the same place in values.yaml, with its comments, or nil.
	node *yaml.Node
	// uses says how the templates read the value.
	uses *uses
	// declared is the type in values.schema.json.
	declared *shape
	// inFreeForm is set if a template takes some map above the value as a whole.
	inFreeForm bool
}

// structType returns the type of a value that is a map. The struct is closed only
// if the schema closes it, or the templates read it key by key. Any other map may
// be free-form.
func (e evidence) structType() *shape {
	s := closedStruct()
	s.nullable = true
	isFreeForm := e.inFreeForm || e.uses.whole
	isReadByKey := !isFreeForm && len(e.uses.keys) > 0
	isClosedBySchema := e.declared.fields != nil && e.declared.rest == nil
	if !isClosedBySchema && !isReadByKey {
		s.rest = anyValue()
	}

	defaults := manifest.MapAt(e.defaultValue)
	names := slices.Collect(maps.Keys(e.declared.fields))
	if !isClosedBySchema {
		names = slices.AppendSeq(names, maps.Keys(defaults))
		names = slices.AppendSeq(names, maps.Keys(e.uses.keys))
	}
	for _, name := range names {
		if s.fields[name] != nil {
			continue
		}
		declared := cmp.Or(e.declared.fields[name], optional(anyValue()))
		keyNode, valueNode := entryOf(e.node, name)
		inner := evidence{
			defaultValue: defaults[name],
			node:         valueNode,
			uses:         cmp.Or(e.uses.keys[name], &uses{}),
			declared:     declared.shape,
			inFreeForm:   isFreeForm,
		}
		f := optional(inner.valueType())
		doc := cmp.Or(declared.doc, commentOf(keyNode))
		f.doc = strings.TrimSpace(doc + defaultNote(defaults[name]))
		s.fields[name] = f
	}
	return s
}

// valueType returns the type of any value. It always allows null, with which a
// user removes a default.
func (e evidence) valueType() *shape {
	if e.isStruct() {
		return e.structType()
	}
	s := *e.declared
	s.nullable = true
	if !s.isAny() {
		return &s
	}
	// An empty default says little: charts write "", {} or [] for "not set".
	switch value := e.defaultValue.(type) {
	case []any:
		if len(value) > 0 {
			s.items = anyValue()
		}
	case bool:
		if !e.uses.whole {
			s.leaf = "bool"
		}
	case string:
		if value != "" {
			s.leaf = "string | number | bool"
		}
	case int64, float64:
		s.leaf = "number | string"
	}
	return &s
}

// isStruct reports whether the value is a map with some known keys.
func (e evidence) isStruct() bool {
	if !e.declared.isAny() {
		return e.declared.fields != nil
	}
	someKeyIsRead := len(e.uses.keys) > 0
	switch value := e.defaultValue.(type) {
	case nil:
		return someKeyIsRead
	case map[string]any:
		return len(value) > 0 || someKeyIsRead && !e.uses.whole
	}
	return false
}

// entryOf returns the nodes of the named entry in a mapping, or nils.
func entryOf(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node != nil && node.Kind == yaml.DocumentNode {
		node = node.Content[0]
	}
	if node == nil || node.Kind != yaml.MappingNode {
		return nil, nil
	}
	for entry := range slices.Chunk(node.Content, 2) {
		if entry[0].Value == name {
			return entry[0], entry[1]
		}
	}
	return nil, nil
}

// commentOf returns the last paragraph of the comment above a key. Earlier
// paragraphs tend to be examples for the previous key.
func commentOf(key *yaml.Node) string {
	if key == nil {
		return ""
	}
	paragraphs := strings.Split(strings.TrimSpace(key.HeadComment), "\n\n")
	var text strings.Builder
	for line := range strings.Lines(paragraphs[len(paragraphs)-1]) {
		line = strings.TrimLeft(line, "#")
		line = strings.TrimPrefix(line, " ")
		// helm-docs starts a description with two dashes.
		line = strings.TrimPrefix(line, "-- ")
		text.WriteString(line)
	}
	return strings.TrimSpace(text.String())
}

// defaultNote returns a line of documentation that gives a scalar's default. A
// CUE default would be wrong here, because it would be passed to the chart.
func defaultNote(value any) string {
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	}
	return fmt.Sprintf("\nDefault: %.100s", quote(value))
}
