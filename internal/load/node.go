package load

import (
	"encoding/base64"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/token"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// node is a concrete CUE value with its defaults resolved, its fields in order
// and its position. A nil node is a field that is not set: its methods return
// zero values.
type node struct {
	kind cue.Kind
	// key is the node's label in its parent, if that is a struct.
	key      string
	parent   *node
	children []*node
	// scalar is a string, []byte, bool, int64, float64 or nil.
	scalar any

	// value is kept so that the position can be looked up later. The lookup is
	// slow, and most nodes never need it. detach replaces value with at.
	value cue.Value
	at    *diag.Position
}

// typesDir holds what `platen types` writes.
const typesDir = "cue.mod/gen/platen.dev/types"

// position converts a CUE position to a position from the repository's root. It
// returns no position inside the schema or the generated types, because users
// have nothing to correct there.
func position(pos token.Pos) diag.Position {
	// Only an @embed-ed file has a relative name, and its folder is not known here.
	if !pos.IsValid() || !strings.HasPrefix(pos.Filename(), "/") {
		return diag.Position{}
	}
	file := realPath(pos.Filename())
	if within(file, platen.SchemaDir) || within(file, typesDir) {
		return diag.Position{}
	}
	at := pos.Position()
	return diag.Position{File: file, Line: at.Line, Column: at.Column}
}

// position returns where the user wrote the node, or else its nearest ancestor.
func (n *node) position() diag.Position {
	for ; n != nil; n = n.parent {
		if n.at != nil {
			return *n.at
		}
		if found := position(n.value.Pos()); found.IsValid() {
			return found
		}
	}
	return diag.Position{}
}

// detach stores each node's position and drops its CUE value. The evaluation,
// which is many times larger than the nodes, can then be freed.
func (n *node) detach(outlines []*outline) {
	var pos token.Pos
	if n.kind == cue.StructKind && len(outlines) > 0 {
		pos = outlines[0].pos
	}
	if !pos.IsValid() {
		pos = n.value.Pos()
	}
	if found := position(pos); found.IsValid() {
		n.at = &found
	}
	// TopKind marks a policy's require, whose CUE value is needed later.
	if n.kind != cue.TopKind {
		n.value = cue.Value{}
	}
	for _, child := range n.children {
		child.detach(descend(outlines, child.key))
	}
}

// path leads from the package to the node.
func (n *node) path() manifest.Path {
	switch {
	case n.parent == nil:
		return nil
	case n.parent.kind == cue.ListKind:
		return n.parent.path().Index(slices.Index(n.parent.children, n))
	}
	return n.parent.path().Key(n.key)
}

// shortPath returns the path without the cluster or project that holds the node.
// A mistake in a line that many clusters share then has one message, and is reported once.
func (n *node) shortPath() manifest.Path {
	path := n.path()
	if len(path) > 2 && (path[0].Key == "clusters" || path[0].Key == "projects") {
		return path[2:]
	}
	return path
}

// owner is the cluster or project that shortPath leaves out, or "".
func (n *node) owner() string {
	if path := n.path(); len(path) > len(n.shortPath()) {
		return path[1].Key
	}
	return ""
}

// errorf returns an error at the node.
func (n *node) errorf(c code.Code, format string, args ...any) diag.Problem {
	problem := diag.Errorf(c, n.position(), format, args...)
	if owner := n.owner(); owner != "" {
		return problem.At(owner)
	}
	return problem
}

// get returns the field of a struct, or nil if the field is not set.
func (n *node) get(key string) *node {
	if n == nil || n.kind != cue.StructKind {
		return nil
	}
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}

// items returns the elements of a list, or the fields of a struct as declared.
func (n *node) items() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// sorted returns the fields of a struct by key.
func (n *node) sorted() []*node {
	return slices.SortedFunc(slices.Values(n.items()), func(a, b *node) int { return strings.Compare(a.key, b.key) })
}

func (n *node) text() string { return n.textOr("") }

func (n *node) textOr(fallback string) string {
	if n != nil {
		if text, ok := n.scalar.(string); ok {
			return text
		}
	}
	return fallback
}

// flag returns the node as a bool, or fallback if the node is not set.
func (n *node) flag(fallback bool) bool {
	if n == nil {
		return fallback
	}
	return n.scalar == true
}

// located returns the node's text with its position.
func (n *node) located() spec.Text { return spec.Text{Value: n.text(), Position: n.position()} }

func (n *node) labels() map[string]string {
	if n == nil {
		return nil
	}
	labels := make(map[string]string, len(n.children))
	for _, child := range n.children {
		labels[child.key] = child.text()
	}
	return labels
}

// names reads the schema's #Names: a list of strings, or a struct of bools in
// which false leaves the key out.
func (n *node) names() []spec.Text {
	var names []spec.Text
	for _, child := range n.items() {
		if n.kind == cue.ListKind {
			names = append(names, child.located())
		} else if child.flag(false) {
			names = append(names, spec.Text{Value: child.key, Position: child.position()})
		}
	}
	return names
}

// find returns the node at path, or else its nearest ancestor and false.
func (n *node) find(path manifest.Path) (*node, bool) {
	for _, segment := range path {
		next := n.child(segment)
		if next == nil {
			return n, false
		}
		n = next
	}
	return n, n != nil
}

// child returns the field or list element that segment selects, or nil.
func (n *node) child(segment manifest.Segment) *node {
	if !segment.IsIndex {
		return n.get(segment.Key)
	}
	if n == nil || n.kind != cue.ListKind || segment.Index >= len(n.children) {
		return nil
	}
	return n.children[segment.Index]
}

// locate returns the position of the node at path, or else of its nearest ancestor.
func (n *node) locate(path manifest.Path) diag.Position {
	found, _ := n.find(path)
	return found.position()
}

// data returns a struct as manifest data.
func (n *node) data() spec.Data {
	if n == nil {
		return spec.Data{Locate: n.locate}
	}
	return spec.Data{Fields: manifest.MapAt(n.plain()), Locate: n.locate}
}

// plain returns the node as manifest data. Bytes become base64, as Kubernetes expects.
func (n *node) plain() any {
	if n == nil {
		return nil
	}
	switch n.kind {
	case cue.StructKind:
		fields := make(map[string]any, len(n.children))
		for _, child := range n.children {
			fields[child.key] = child.plain()
		}
		return fields
	case cue.ListKind:
		list := make([]any, len(n.children))
		for i, child := range n.children {
			list[i] = child.plain()
		}
		return list
	case cue.BytesKind:
		return base64.StdEncoding.EncodeToString(n.scalar.([]byte))
	case cue.FloatKind:
		return manifest.Number(n.scalar.(float64))
	}
	return n.scalar
}
