package load

import (
	"math"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
)

// flatNodes is a tree of detached nodes in a form that a Cache can store.
type flatNodes struct {
	// Nodes has each node before its children.
	Nodes []flatNode
	// Files are the files of the nodes' positions.
	Files []string
}

type flatNode struct {
	// The tag keeps the names of the fields out of each of the many nodes.
	_        struct{} `cbor:",toarray"`
	Kind     cue.Kind
	Key      string
	Children int
	// Text holds a string or bytes, and Bits a bool or a number.
	Text string
	Bits uint64
	// File counts from 1 in flatNodes.Files. It is 0 for a node without a position.
	File, Line, Column int
}

func flatten(root *node) flatNodes {
	var (
		flat flatNodes
		add  func(*node)
	)
	numbers := map[string]int{}
	add = func(n *node) {
		f := flatNode{Kind: n.kind, Key: n.key, Children: len(n.children)}
		f.setScalar(n.scalar)
		if n.at != nil {
			if numbers[n.at.File] == 0 {
				flat.Files = append(flat.Files, n.at.File)
				numbers[n.at.File] = len(flat.Files)
			}
			f.File = numbers[n.at.File]
			f.Line = n.at.Line
			f.Column = n.at.Column
		}
		flat.Nodes = append(flat.Nodes, f)
		for _, child := range n.children {
			add(child)
		}
	}
	add(root)
	return flat
}

// tree undoes flatten.
func (flat flatNodes) tree() *node {
	var take func(parent *node) *node
	take = func(parent *node) *node {
		f := flat.Nodes[0]
		flat.Nodes = flat.Nodes[1:]
		n := &node{kind: f.Kind, key: f.Key, parent: parent, scalar: f.scalar()}
		if f.File > 0 {
			n.at = &diag.Position{File: flat.Files[f.File-1], Line: f.Line, Column: f.Column}
		}
		for range f.Children {
			n.children = append(n.children, take(n))
		}
		return n
	}
	return take(nil)
}

func (f *flatNode) setScalar(scalar any) {
	switch scalar := scalar.(type) {
	case string:
		f.Text = scalar
	case []byte:
		f.Text = string(scalar)
	case bool:
		if scalar {
			f.Bits = 1
		}
	case int64:
		f.Bits = uint64(scalar)
	case float64:
		f.Bits = math.Float64bits(scalar)
	}
}

func (f flatNode) scalar() any {
	switch f.Kind {
	case cue.StringKind:
		return f.Text
	case cue.BytesKind:
		return []byte(f.Text)
	case cue.BoolKind:
		return f.Bits == 1
	case cue.IntKind:
		return int64(f.Bits)
	case cue.FloatKind:
		return math.Float64frombits(f.Bits)
	}
	return nil
}
