package manifest

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Limits on YAML input. The deepest CRDs in use nest about 50 levels.
const (
	MaxDepth = 200
	// MaxAliasBytes bounds what aliases may add to one file, counting
	// nodeWeight for each value and the length of its text.
	MaxAliasBytes = 32 << 20
	nodeWeight    = 32
)

// nodeReader turns YAML syntax into manifest data. It stops at the first error.
type nodeReader struct {
	file     string
	warnings diag.List
	// fault is the first error, or nil.
	fault *fault
	// alias is the outermost alias being expanded, or nil.
	alias      *yaml.Node
	aliasBytes int
}

func (r *nodeReader) position(node *yaml.Node) diag.Position {
	return diag.Position{File: r.file, Line: node.Line, Column: node.Column}
}

// fail records an error unless there is one already. It returns nil, as the value that could not be read.
func (r *nodeReader) fail(f fault) any {
	if r.fault == nil {
		r.fault = &f
	}
	return nil
}

func (r *nodeReader) failed() bool { return r.fault != nil }

func tooDeep(pos diag.Position) fault {
	return fault{
		code:     code.LimitExceeded,
		position: pos,
		reason:   fmt.Sprintf("YAML is nested more than %d levels deep", MaxDepth),
		hint:     "no Kubernetes object needs that; look for an alias that refers to itself",
	}
}

func (r *nodeReader) value(node *yaml.Node, depth int) any {
	r.charge(node, depth)
	if r.failed() {
		return nil
	}
	switch node.Kind {
	case yaml.MappingNode:
		return r.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = r.value(item, depth+1)
		}
		return list
	case yaml.AliasNode:
		if r.alias == nil {
			r.alias = node
			defer func() { r.alias = nil }()
		}
		return r.value(node.Alias, depth+1)
	default:
		return r.scalar(node)
	}
}

// charge counts a node against the limits, and fails if it passes one.
func (r *nodeReader) charge(node *yaml.Node, depth int) {
	if depth > MaxDepth {
		r.fail(tooDeep(r.position(node)))
	}
	if r.alias == nil {
		return
	}
	r.aliasBytes += nodeWeight + len(node.Value)
	if r.aliasBytes > MaxAliasBytes {
		r.fail(fault{
			code:     code.LimitExceeded,
			position: r.position(r.alias),
			reason:   fmt.Sprintf("YAML aliases expand to more than %d MiB", MaxAliasBytes>>20),
			hint:     "look for aliases of aliases, which multiply",
		})
	}
}

func (r *nodeReader) mapping(node *yaml.Node, depth int) any {
	fields := make(map[string]any, len(node.Content)/2)
	var merged []*yaml.Node
	for i := 0; i < len(node.Content) && !r.failed(); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return r.fail(badSyntax(r.position(key), "a map key must be text", "quote a value that starts with {{"))
		}
		if key.Tag == "!!merge" {
			merged = append(merged, value)
			continue
		}
		r.charge(key, depth)
		if r.failed() {
			return nil
		}
		_, isRepeated := fields[key.Value]
		fields[key.Value] = r.value(value, depth+1)
		// A repeat within an alias has been reported at its anchor.
		if isRepeated && r.alias == nil {
			r.warnings.Add(diag.Warnf(code.DuplicateKey, r.position(key), "the key %q appears twice in one map; the last one wins", key.Value).
				WithHint("remove the one that is not meant"))
		}
	}
	for _, value := range slices.Backward(merged) {
		r.merge(fields, value, depth)
	}
	return fields
}

// merge fills in the keys that fields lacks from the maps of a << key.
func (r *nodeReader) merge(fields map[string]any, node *yaml.Node, depth int) {
	value := r.value(node, depth+1)
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range sources {
		defaults, ok := source.(map[string]any)
		if !ok {
			r.fail(badSyntax(r.position(node), "<< takes a map or a list of maps", ""))
			return
		}
		for key, value := range defaults {
			if _, isSet := fields[key]; !isSet {
				fields[key] = value
			}
		}
	}
}

func (r *nodeReader) scalar(node *yaml.Node) any {
	switch node.Tag {
	case "!!null":
		return nil
	case "!!int", "!!float":
		return r.number(node)
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
		if err != nil || !utf8.Valid(data) {
			return r.fail(badValue(r.position(node), "a !!binary value must be base64 of UTF-8 text",
				"Kubernetes takes binary data as a base64 string: remove the tag"))
		}
		return string(data)
	}
	// Kubernetes reads YAML 1.1, where more words are booleans than in this parser.
	if node.Style == 0 || node.Tag == "!!bool" {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
			return true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
			return false
		}
	}
	return node.Value
}

func (r *nodeReader) number(node *yaml.Node) any {
	var value any
	if node.Decode(&value) == nil {
		switch value := value.(type) {
		case int:
			return int64(value)
		case int64:
			return value
		case uint64:
			return float64(value)
		case float64:
			if !math.IsInf(value, 0) && !math.IsNaN(value) {
				return Number(value)
			}
		}
	}
	return r.fail(badValue(r.position(node), "Kubernetes cannot hold this number", "quote it if it is text"))
}

// secondObject returns the position of the second kind in a document that
// repeats both kind and metadata. It returns no position for any other.
func (r *nodeReader) secondObject(document *yaml.Node) diag.Position {
	if document.Kind != yaml.MappingNode {
		return diag.Position{}
	}
	var kinds, metadata []*yaml.Node
	for i := 0; i < len(document.Content); i += 2 {
		switch key := document.Content[i]; key.Value {
		case "kind":
			kinds = append(kinds, key)
		case "metadata":
			metadata = append(metadata, key)
		}
	}
	if len(kinds) < 2 || len(metadata) < 2 {
		return diag.Position{}
	}
	return r.position(kinds[1])
}
