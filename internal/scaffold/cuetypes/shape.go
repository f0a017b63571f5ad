package cuetypes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// shape is a CUE type. The zero value is any value.
type shape struct {
	// leaf is the type's expression, unless it is a struct or a list.
	leaf string
	// fields is not nil for a struct. rest is the type of any other fields; nil closes it.
	fields map[string]*field
	rest   *shape
	// items is not nil for a list.
	items    *shape
	nullable bool
}

type field struct {
	*shape
	doc string
	// marker is "?" for an optional field, "!" for a required one, and "" for one that the type sets.
	marker string
}

func optional(s *shape) *field { return &field{shape: s, marker: "?"} }

func newStruct() *shape { return &shape{fields: map[string]*field{}} }

func (s *shape) isAny() bool { return s.leaf == "" && s.fields == nil && s.items == nil }

// identify makes a struct that of an object, which then need not say its own type.
func (s *shape) identify(apiVersion, kind string) {
	s.fields["apiVersion"] = &field{shape: &shape{leaf: quote(apiVersion)}}
	s.fields["kind"] = &field{shape: &shape{leaf: quote(kind)}}
}

// union returns a type that takes what either does, for two versions of one
// chart or CRD. Either may be nil.
func union(a, b *shape) *shape {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	both := &shape{nullable: a.nullable || b.nullable}
	switch {
	case a.items != nil && b.items != nil:
		both.items = union(a.items, b.items)
	case a.fields != nil && b.fields != nil:
		both.fields, both.rest = map[string]*field{}, union(a.rest, b.rest)
		for _, side := range []struct{ own, other *shape }{{b, a}, {a, b}} {
			for name, f := range side.own.fields {
				joined := field{shape: union(f.shape, side.other.rest), doc: f.doc, marker: "?"}
				if other := side.other.fields[name]; other != nil {
					if joined.shape = union(f.shape, other.shape); f.marker == other.marker {
						joined.marker = f.marker
					}
				}
				both.fields[name] = &joined
			}
		}
	case a.leaf == b.leaf:
		both.leaf = a.leaf
	}
	return both
}

// writer writes CUE in which each struct opens at the end of a line, which Loosen relies on.
type writer struct{ bytes.Buffer }

func (w *writer) comment(text string, depth int) {
	for line := range strings.Lines(strings.TrimSpace(strings.ToValidUTF8(text, ""))) {
		line = strings.Map(func(r rune) rune {
			if r < ' ' || r == '\ufeff' {
				return ' '
			}
			return r
		}, line)
		fmt.Fprintf(w, "%s%s\n", strings.Repeat("\t", depth), strings.TrimRight("// "+line, " "))
	}
}

func (w *writer) definition(name, doc string, s *shape) {
	w.WriteByte('\n')
	w.comment(doc, 0)
	fmt.Fprintf(w, "#%s: ", identifier(name))
	w.shape(s, 0)
	w.WriteByte('\n')
}

func (w *writer) shape(s *shape, depth int) {
	if s.isAny() {
		w.WriteByte('_')
		return
	}
	if s.nullable {
		w.WriteString("null | ")
	}
	switch {
	case s.items != nil:
		w.WriteString("[...")
		w.shape(s.items, depth)
		w.WriteByte(']')
	case s.fields != nil:
		w.structure(s, depth)
	default:
		w.WriteString(s.leaf)
	}
}

func (w *writer) structure(s *shape, depth int) {
	indent := strings.Repeat("\t", depth)
	w.WriteString("{\n")
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		f := s.fields[name]
		w.comment(f.doc, depth+1)
		fmt.Fprintf(w, "%s\t%s%s: ", indent, label(name), f.marker)
		w.shape(f.shape, depth+1)
		w.WriteByte('\n')
	}
	switch {
	case s.rest == nil:
	case s.rest.isAny() || len(s.fields) > 0:
		w.WriteString(indent + "\t...\n")
	default:
		w.WriteString(indent + "\t[string]: ")
		w.shape(s.rest, depth+1)
		w.WriteByte('\n')
	}
	w.WriteString(indent + "}")
}

// reserved are the words that a bare label would hide, or that CUE reads otherwise.
var reserved = []string{
	"bool", "bytes", "else", "fallback", "false", "for", "func", "if", "import", "in", "int", "int32", "int64", "let",
	"null", "number", "otherwise", "package", "self", "string", "true", "try", metaAlias,
}

func label(name string) string {
	if name != identifier(name) || slices.Contains(reserved, name) {
		return quote(name)
	}
	return name
}

// identifier makes a name fit for a definition or a package.
func identifier(name string) string {
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	name = strings.Map(func(r rune) rune {
		if isLetter(r) || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if name == "" || !isLetter(rune(name[0])) {
		return "x" + name
	}
	return name
}

// quote gives a scalar as JSON, which is CUE too.
func quote(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // manifest data always has a JSON form
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\ufeff", `\ufeff`)
}
