package load

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
)

// Releases store settings as JSON that keeps all that a component can tell apart: the
// order of fields, 1 and 1.0, and text and bytes. docs/promotion.md describes the form.

// bytesKey is the only key of an object that stands for bytes. A user's key that
// starts with $ gets a second one.
const bytesKey = "$bytes"

// appendJSON appends the node in its stored form, without spaces.
func (n *node) appendJSON(out []byte) []byte {
	if n.kind != cue.StructKind && n.kind != cue.ListKind {
		return appendScalar(out, n.scalar)
	}
	brackets := "[]"
	if n.kind == cue.StructKind {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == cue.StructKind {
			key := child.key
			if strings.HasPrefix(key, "$") {
				key = "$" + key
			}
			out = append(appendScalar(out, key), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendScalar(out []byte, scalar any) []byte {
	switch scalar := scalar.(type) {
	case []byte:
		return fmt.Appendf(out, "{%q:%q}", bytesKey, base64.StdEncoding.EncodeToString(scalar))
	case float64:
		text := strconv.FormatFloat(scalar, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return append(out, text...)
	}
	text, _ := json.Marshal(scalar) // The other scalars always have a JSON form.
	return append(out, text...)
}

// parseStored reads what appendJSON wrote. The nodes' position is the start of file.
func parseStored(data []byte, file string) (*node, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	root := &node{}
	if file != "" {
		root.at = &diag.Position{File: file, Line: 1, Column: 1}
	}
	return root, root.readJSON(decoder)
}

func (n *node) readJSON(decoder *json.Decoder) error {
	next, err := decoder.Token()
	if err != nil {
		return err
	}
	switch next := next.(type) {
	case json.Delim:
		return n.readJSONChildren(decoder, next)
	case json.Number:
		if strings.ContainsAny(string(next), ".eE") {
			n.kind = cue.FloatKind
			n.scalar, err = next.Float64()
		} else {
			n.kind = cue.IntKind
			n.scalar, err = next.Int64()
		}
	default:
		*n = *withKey(nodeOf(next), n.key, n.parent)
	}
	return err
}

func (n *node) readJSONChildren(decoder *json.Decoder, opening json.Delim) error {
	n.kind = cue.ListKind
	if opening == '{' {
		n.kind = cue.StructKind
	}
	for decoder.More() {
		child := &node{parent: n}
		if n.kind == cue.StructKind {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			child.key, _ = key.(string)
		}
		if err := child.readJSON(decoder); err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	_, err := decoder.Token()
	if encoded := n.get(bytesKey); encoded != nil && err == nil {
		n.kind = cue.BytesKind
		n.children = nil
		n.scalar, err = base64.StdEncoding.DecodeString(encoded.text())
	}
	for _, child := range n.children {
		child.key = strings.TrimPrefix(child.key, "$")
	}
	return err
}

// nodeOf returns manifest data as a node, with its fields sorted.
func nodeOf(value any) *node {
	n := &node{scalar: value}
	switch value := value.(type) {
	case map[string]any:
		n = &node{kind: cue.StructKind}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.children = append(n.children, withKey(nodeOf(value[key]), key, n))
		}
	case []any:
		n = &node{kind: cue.ListKind}
		for _, item := range value {
			n.children = append(n.children, withKey(nodeOf(item), "", n))
		}
	case string:
		n.kind = cue.StringKind
	case bool:
		n.kind = cue.BoolKind
	case int64:
		n.kind = cue.IntKind
	case float64:
		n.kind = cue.FloatKind
	default:
		n.kind = cue.NullKind
	}
	return n
}

// withKey names a new node as a field of parent.
func withKey(n *node, key string, parent *node) *node {
	n.key = key
	n.parent = parent
	return n
}

// put sets the field of a struct that the keys lead to, and adds the structs on the
// way. A nil value removes the field. The nodes must not be shared.
func (n *node) put(keys []string, value *node) {
	i := slices.IndexFunc(n.children, func(child *node) bool { return child.key == keys[0] })
	if len(keys) > 1 {
		inner := n.get(keys[0])
		isStruct := inner != nil && inner.kind == cue.StructKind
		if !isStruct && value == nil {
			return
		}
		if !isStruct {
			inner = &node{kind: cue.StructKind}
		}
		inner.put(keys[1:], value)
		value = inner
	}
	switch {
	case value == nil && i >= 0:
		n.children = slices.Delete(n.children, i, i+1)
	case value != nil && i >= 0:
		n.children[i] = withKey(value, keys[0], n)
	case value != nil:
		n.children = append(n.children, withKey(value, keys[0], n))
	}
}
