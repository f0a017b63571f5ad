package kube

import (
	_ "embed" // for the generated data
	"strconv"
	"strings"
	"sync"
)

// Shape says what sort of value a type holds.
type Shape string

// The shapes of the API's types.
const (
	Struct      Shape = "struct"
	List        Shape = "[]"
	Map         Shape = "{}"
	String      Shape = "string"
	Bool        Shape = "boolean"
	Int32       Shape = "int32"
	Int64       Shape = "int64"
	Number      Shape = "number"
	IntOrString Shape = "int-or-string"
	Quantity    Shape = "quantity"  // a number, or a string such as "100Mi"
	Bytes       Shape = "byte"      // a string of base64
	Time        Shape = "date-time" // a string in RFC 3339
	Any         Shape = "any"
)

// Type describes a value. Types can be recursive, but only through a Struct.
type Type struct {
	Shape Shape
	// Name is set for a Struct alone, such as "core.v1.PodSpec". There is one
	// *Type for each name.
	Name string
	// Fields of a Struct are sorted by name, and are those of all versions.
	Fields []*Field
	// Elem is what a List or Map holds.
	Elem *Type
	// Keys are the fields by which the items of a List must differ.
	Keys []string
	// Set is true if the items of a List must differ as a whole.
	Set bool
	// Enum are the values that a String may have besides "". If Enum is empty, any value is allowed.
	Enum []string

	byName map[string]*Field
}

// Field is a field of a Struct.
type Field struct {
	Name string
	Type *Type
	// Exists are the versions of Kubernetes in which its Struct has the field.
	Exists Span
	// Required means that the server refuses a Struct in which the field is
	// missing or empty. Nothing is required within an object's status.
	Required bool
}

// Field returns the field of a Struct with that name, or nil.
func (t *Type) Field(name string) *Field { return t.byName[name] }

// Type returns the Struct that describes objects of the API.
func (a *API) Type() *Type { return types()[a.typeName] }

// TypeNamed returns the Struct with a name such as "meta.v1.ObjectMeta", or nil.
func TypeNamed(name string) *Type { return types()[name] }

//go:embed types.txt
var typeData string

// types parses types.txt on first use. An unindented line names a Struct, and the
// indented lines below it are its fields.
var types = sync.OnceValue(func() typeTable {
	table := typeTable{}
	var owner *Type
	for line := range strings.Lines(typeData) {
		switch line[0] {
		case '#':
		case '\t':
			field := table.parseField(strings.Split(strings.TrimSpace(line), "\t"))
			owner.Fields = append(owner.Fields, field)
			owner.byName[field.Name] = field
		default:
			owner = table.parseType(strings.TrimSpace(line))
		}
	}
	return table
})

type typeTable map[string]*Type

// parseType reads a type such as "string", "[]int32" or "core.v1.Pod". A Struct is
// created at its first mention, which can come before its fields.
func (table typeTable) parseType(text string) *Type {
	if shape := Shape(text[:2]); shape == List || shape == Map {
		return &Type{Shape: shape, Elem: table.parseType(text[2:])}
	}
	if !strings.Contains(text, ".") {
		return &Type{Shape: Shape(text)}
	}
	if table[text] == nil {
		table[text] = &Type{Shape: Struct, Name: text, byName: map[string]*Field{}}
	}
	return table[text]
}

// parseField reads a field's name, its type and then its rules.
func (table typeTable) parseField(words []string) *Field {
	f := &Field{Name: words[0], Type: table.parseType(words[1]), Exists: Span{Oldest, Newest}}
	for _, word := range words[2:] {
		rule, value, _ := strings.Cut(word, "=")
		switch {
		case rule == "since":
			f.Exists.First, _ = strconv.Atoi(value)
		case rule == "until":
			f.Exists.Last, _ = strconv.Atoi(value)
		case rule == "required":
			f.Required = true
		case rule == "keys" && value == ".":
			f.Type.Set = true
		case rule == "keys":
			f.Type.Keys = strings.Split(value, ",")
		case rule == "enum" && f.Type.Elem != nil:
			f.Type.Elem.Enum = strings.Split(value, ",")
		case rule == "enum":
			f.Type.Enum = strings.Split(value, ",")
		}
	}
	return f
}
