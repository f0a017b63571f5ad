// Package cuetext writes CUE as a person would: short structs on one line, and
// a struct with one field as a chain of labels.
package cuetext

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/load"
)

// lineWidth is the most characters that a struct or a list may take on one line.
const lineWidth = 90

// Struct holds fields in the order in which they are written.
type Struct []Field

// Field is one field. Its Value is a Struct, a Raw, a []string or manifest data,
// whose lists may hold any of these and Commented items.
type Field struct {
	Comment string
	// Label is "" for a declaration that is written as it is, such as a condition.
	Label string
	Value any
}

// Raw is CUE that is written as it is.
type Raw string

// Commented is an item of a list, with a comment above it.
type Commented struct {
	Comment string
	Value   any
}

// Add appends a field, unless its value is empty text or an empty list, map or struct.
func (s *Struct) Add(label string, value any) { s.AddWithComment("", label, value) }

// AddWithComment is Add for a field with a comment above it.
func (s *Struct) AddWithComment(comment, label string, value any) {
	if !isEmpty(value) {
		*s = append(*s, Field{Comment: comment, Label: label, Value: value})
	}
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case string:
		return value == ""
	case Struct:
		return len(value) == 0
	case []string:
		return len(value) == 0
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return false
}

// File returns a formatted file, with an empty line between its sections.
func File(comment, pkg string, sections ...Struct) ([]byte, error) {
	text := commentLines(comment) + "package " + pkg + "\n"
	for _, section := range sections {
		if len(section) > 0 {
			text += "\n" + fieldLines(section)
		}
	}
	return load.Format([]byte(text))
}

// Default returns a string that another file or the platform can replace.
func Default(text string) Raw { return Raw("*" + load.Quote(text) + " | string") }

// Hidden returns a field whose name starts with _, and which is therefore no setting.
func Hidden(name string, value any) Field { return Field{Value: Raw(name + ": " + valueText(value))} }

// Selector returns a reference to a field within a Hidden one.
func Selector(hidden, name string) Raw { return Raw(hidden + "." + label(name)) }

func commentLines(comment string) string {
	var text strings.Builder
	for line := range strings.Lines(comment) {
		text.WriteString("// " + diag.Printable(diag.OneLine(line)) + "\n")
	}
	return text.String()
}

func fieldLines(fields Struct) string {
	var text strings.Builder
	for _, field := range fields {
		text.WriteString(commentLines(field.Comment) + fieldText(field) + "\n")
	}
	return text.String()
}

func fieldText(field Field) string {
	if isDeclaration(field) {
		return valueText(field.Value)
	}
	if inner, ok := asStruct(field.Value); ok && len(inner) == 1 && inner[0].Comment == "" && !isDeclaration(inner[0]) {
		return label(field.Label) + ": " + fieldText(inner[0])
	}
	return label(field.Label) + ": " + valueText(field.Value)
}

// isDeclaration tells a Raw without a label from data under the key "".
func isDeclaration(field Field) bool {
	_, isRaw := field.Value.(Raw)
	return isRaw && field.Label == ""
}

func asStruct(value any) (Struct, bool) {
	switch value := value.(type) {
	case Struct:
		return value, true
	case map[string]any:
		var fields Struct
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields = append(fields, Field{Label: key, Value: value[key]})
		}
		return fields, true
	}
	return nil, false
}

func valueText(value any) string {
	if fields, ok := asStruct(value); ok {
		return structText(fields)
	}
	switch value := value.(type) {
	case nil:
		return "null"
	case Raw:
		return string(value)
	case string:
		return load.QuoteBlock(value)
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 64)
	case []string:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = item
		}
		return listText(items)
	case []any:
		return listText(value)
	}
	return fmt.Sprint(value)
}

func structText(fields Struct) string {
	var lines, texts []string
	for _, field := range fields {
		text := fieldText(field)
		texts = append(texts, text)
		lines = append(lines, commentLines(field.Comment)+text)
	}
	if slices.Equal(lines, texts) && fitsLine(texts) {
		return "{" + strings.Join(texts, ", ") + "}"
	}
	return "{\n" + strings.Join(lines, "\n") + "\n}"
}

func listText(items []any) string {
	var lines []string
	for _, item := range items {
		if commented, ok := item.(Commented); ok {
			lines = append(lines, commentLines(commented.Comment)+valueText(commented.Value))
		} else {
			lines = append(lines, valueText(item))
		}
	}
	if fitsLine(lines) {
		return "[" + strings.Join(lines, ", ") + "]"
	}
	return "[\n" + strings.Join(lines, ",\n") + ",\n]"
}

func fitsLine(parts []string) bool {
	line := strings.Join(parts, ", ")
	return len(line) <= lineWidth && !strings.Contains(line, "\n")
}

var identifier = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)

// label quotes a name that is no identifier, or that CUE's syntax or a Raw needs for itself.
func label(name string) string {
	taken := []string{"string", "true", "false", "null", "if", "for", "in", "let", "import", "package", "func", "try", "else", "fallback", "otherwise"}
	if identifier.MatchString(name) && !slices.Contains(taken, name) {
		return name
	}
	return load.Quote(name)
}

// Package returns the name of the package in a folder that is named by a DNS label.
func Package(folder string) string {
	name := strings.ReplaceAll(folder, "-", "")
	if label(name) != name {
		return "component" + name
	}
	return name
}
