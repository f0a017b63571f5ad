package cuetypes

// shape is a CUE type. The zero value takes any value.
type shape struct {
	// leaf is the type's expression, unless the type is a struct or a list.
	leaf string
	// fields is not nil for a struct.
	fields map[string]*field
	// rest is the type of a struct's other fields. If it is nil, the struct is closed.
	rest *shape
	// items is not nil for a list.
	items    *shape
	nullable bool
}

type field struct {
	*shape
	doc    string
	marker marker
}

// marker is what CUE writes after a field's label.
type marker string

const (
	optionalField marker = "?"
	requiredField marker = "!"
	// regularField marks a field whose value the type itself sets.
	regularField marker = ""
)

func optional(s *shape) *field { return &field{shape: s, marker: optionalField} }

func anyValue() *shape { return &shape{} }

// closedStruct returns a struct that takes only the fields that are added to it.
func closedStruct() *shape { return &shape{fields: map[string]*field{}} }

// mapOf returns a struct that takes any field of the given type.
func mapOf(values *shape) *shape { return &shape{fields: map[string]*field{}, rest: values} }

func (s *shape) isAny() bool { return s.leaf == "" && s.fields == nil && s.items == nil }

// setObjectType fixes a struct's apiVersion and kind, so that an object of this
// type need not repeat them.
func (s *shape) setObjectType(apiVersion, kind string) {
	s.fields["apiVersion"] = &field{shape: &shape{leaf: quote(apiVersion)}, marker: regularField}
	s.fields["kind"] = &field{shape: &shape{leaf: quote(kind)}, marker: regularField}
}

// union returns a type that takes whatever a or b takes. It joins two versions
// of one chart or CRD. Either may be nil.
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
		both.rest = union(a.rest, b.rest)
		both.fields = map[string]*field{}
		for name, f := range b.fields {
			both.fields[name] = widenField(name, f, a)
		}
		// The fields of a come last, so that its documentation wins.
		for name, f := range a.fields {
			both.fields[name] = widenField(name, f, b)
		}
	case a.leaf == b.leaf:
		both.leaf = a.leaf
	}
	return both
}

// widenField returns f so that it also takes what the struct other takes under
// that name. The field is optional unless both sides agree on its marker.
func widenField(name string, f *field, other *shape) *field {
	widened := &field{doc: f.doc, marker: optionalField}
	counterpart := other.fields[name]
	if counterpart == nil {
		widened.shape = union(f.shape, other.rest)
		return widened
	}
	widened.shape = union(f.shape, counterpart.shape)
	if f.marker == counterpart.marker {
		widened.marker = f.marker
	}
	return widened
}
