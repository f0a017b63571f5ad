package load

import (
	"math"
	"unicode/utf8"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// reader turns an evaluated package into nodes, and checks each node against the
// schema. Its verdicts are those of unifying with the schema, but it is much
// faster, and reports at the user's line.
type reader struct {
	problems diag.List
	// incomplete describes a value that has an error or is not concrete.
	incomplete func(n *node, err error) diag.List
}

// read fills in n from value. A nil shape allows any data.
func (r *reader) read(n *node, value cue.Value, want *shape, depth int) {
	n.value = value
	if want != nil && want.isConstraint {
		n.kind = cue.TopKind
		return
	}
	n.kind = value.Kind()
	// A disjunction has no kind until its default is taken, and an open list
	// defaults to the elements that it has.
	if n.kind == cue.BottomKind || n.kind == cue.ListKind {
		value, _ = value.Default()
		n.kind = value.Kind()
	}
	if n.kind == cue.BottomKind {
		r.problems.Add(r.incomplete(n, value.Validate(cue.Concrete(true)))...)
		return
	}
	if depth > manifest.MaxDepth {
		r.problems.Add(n.errorf(code.LimitExceeded, "the value is nested more than %d levels deep", manifest.MaxDepth))
		return
	}
	want, ok := want.forKind(n.kind)
	if !ok {
		r.problems.Add(wrongKind(n, want))
		return
	}
	var err error
	switch n.kind {
	case cue.StructKind:
		err = r.readStruct(n, value, want, depth)
	case cue.ListKind:
		err = r.readList(n, value, want, depth)
	default:
		r.readScalar(n, value, want)
	}
	if err != nil {
		r.problems.Add(r.incomplete(n, err)...)
	}
}

func (r *reader) readStruct(n *node, value cue.Value, want *shape, depth int) error {
	fields, err := value.Fields()
	if err != nil {
		return err
	}
	var unknown []*node
	for fields.Next() {
		child := &node{key: fields.Selector().Unquoted(), parent: n}
		inner, ok := want.field(child.key)
		if !ok {
			child.value = fields.Value()
			unknown = append(unknown, child)
			continue
		}
		n.children = append(n.children, child)
		if inner == nil || !inner.isSkipped {
			r.read(child, fields.Value(), inner, depth+1)
		}
	}
	if want != nil {
		r.problems.Add(want.checkFields(n, unknown)...)
	}
	return nil
}

func (r *reader) readList(n *node, value cue.Value, want *shape, depth int) error {
	items, err := value.List()
	if err != nil {
		return err
	}
	for items.Next() {
		child := &node{parent: n}
		n.children = append(n.children, child)
		r.read(child, items.Value(), want.element(), depth+1)
	}
	return nil
}

func (r *reader) readScalar(n *node, value cue.Value, want *shape) {
	var err error
	switch n.kind {
	case cue.StringKind:
		var text string
		text, err = value.String()
		n.scalar = text
		if !utf8.ValidString(text) {
			r.problems.Add(n.errorf(code.InvalidSetting, "%s: the text is not UTF-8", n.shortPath()).
				WithHint("embed binary data with type=binary; bytes are written as base64"))
		}
	case cue.BytesKind:
		n.scalar, err = value.Bytes()
	case cue.BoolKind:
		n.scalar, err = value.Bool()
	case cue.IntKind:
		n.scalar, err = value.Int64()
	case cue.FloatKind:
		// Float64 also fails for a number that it rounds to zero, which is acceptable.
		number, _ := value.Float64()
		n.scalar = number
		if math.IsInf(number, 0) {
			err = cue.ErrAbove
		}
	}
	if err != nil {
		r.problems.Add(n.errorf(code.InvalidSetting, "%s: Kubernetes cannot hold this number", n.shortPath()).WithHint("quote it if it is text"))
	} else if want != nil {
		r.problems.Add(want.checkText(n)...)
	}
}
