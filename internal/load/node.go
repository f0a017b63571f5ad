package load

import (
	"encoding/base64"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/token"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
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

	// Positions are slow to find, so value stands in for pos until one is needed.
	value cue.Value
	pos   token.Pos
}

// typesDir holds what `platen types` writes.
const typesDir = "cue.mod/gen/platen.dev/types"

// position gives a position's file from the root, and nothing within the schema
// or the generated types, where users have nothing to mend.
func position(pos token.Pos) diag.Position {
	file := realPath(pos.Filename())
	// Only the name of an @embed-ed file is relative, to a folder that is not known here.
	if !pos.IsValid() || !strings.HasPrefix(pos.Filename(), "/") || within(file, platen.SchemaDir) || within(file, typesDir) {
		return diag.Position{}
	}
	at := pos.Position()
	return diag.Position{File: file, Line: at.Line, Column: at.Column}
}

func (n *node) position() diag.Position {
	for ; n != nil; n = n.parent {
		pos := n.pos
		if !pos.IsValid() {
			pos = n.value.Pos()
		}
		if found := position(pos); found.IsValid() {
			return found
		}
	}
	return diag.Position{}
}

// detach lets go of the evaluation, which is many times larger than its result.
func (n *node) detach(outlines []*outline) {
	if n.kind == cue.StructKind && len(outlines) > 0 {
		n.pos = outlines[0].pos
	}
	if !n.pos.IsValid() {
		n.pos = n.value.Pos()
	}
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

// shortPath leaves out which cluster or project the node is in, so that a
// mistake in a line that they all share is reported once.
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
func (n *node) errorf(format string, args ...any) diag.Problem {
	problem := diag.Errorf(n.position(), format, args...)
	if owner := n.owner(); owner != "" {
		return problem.At(owner)
	}
	return problem
}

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

func (n *node) flag(fallback bool) bool {
	if n == nil {
		return fallback
	}
	return n.scalar == true
}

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

// names reads a list, or a set in which false leaves an entry out.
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
		next := n.get(segment.Key)
		if segment.IsIndex {
			if next = nil; n != nil && n.kind == cue.ListKind && segment.Index < len(n.children) {
				next = n.children[segment.Index]
			}
		}
		if next == nil {
			return n, false
		}
		n = next
	}
	return n, n != nil
}

func (n *node) locate(path manifest.Path) diag.Position {
	found, _ := n.find(path)
	return found.position()
}

// data returns a struct as manifest data.
func (n *node) data() spec.Data {
	if n == nil {
		return spec.Data{Locate: n.locate}
	}
	fields, _ := n.plain().(map[string]any)
	return spec.Data{Fields: fields, Locate: n.locate}
}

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
