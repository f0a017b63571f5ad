package load

import (
	"slices"

	"cuelang.org/go/cue"
)

// layer returns base with the overrides in over applied. Structs merge, while
// scalars and lists replace. Every field keeps the position where it was written.
func layer(base, over *node) *node {
	if base.isDependencyList() && over != nil && over.kind == cue.StructKind {
		base = base.asSet()
	}
	switch {
	case over == nil:
		return base
	case base == nil || base.kind != cue.StructKind || over.kind != cue.StructKind:
		return over
	case len(over.children) == 0:
		return base
	}
	merged := *base
	merged.children = slices.Clone(base.children)
	for _, child := range over.children {
		if i := slices.IndexFunc(merged.children, func(n *node) bool { return n.key == child.key }); i >= 0 {
			merged.children[i] = layer(merged.children[i], child)
		} else {
			merged.children = append(merged.children, child)
		}
	}
	return &merged
}

// isDependencyList reports whether the node is the dependsOn list of a project or
// an instance, and not a field with that name inside config.
func (n *node) isDependencyList() bool {
	if n == nil || n.key != "dependsOn" || n.kind != cue.ListKind {
		return false
	}
	path := n.shortPath()
	ofProject := len(path) == 1
	ofInstance := len(path) == 3 && path[0].Key == "components"
	return ofProject || ofInstance
}

// asSet converts a list of names to a struct of true values, so that an override
// can add or remove single names.
func (n *node) asSet() *node {
	set := &node{kind: cue.StructKind, key: n.key, parent: n.parent, at: n.at}
	for _, item := range n.children {
		set.children = append(set.children, &node{kind: cue.BoolKind, key: item.text(), parent: set, scalar: true, at: item.at})
	}
	return set
}
