package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxSimpleKey is below the 1024 characters after which a parser stops looking for a colon.
const maxSimpleKey = 1000

// AppendYAML appends manifest data as canonical YAML, ending in a newline. Keys
// are sorted, except that those which say what a map is come first.
func AppendYAML(out []byte, value any) []byte {
	e := encoder{out: out}
	switch value := value.(type) {
	case map[string]any:
		if len(value) > 0 {
			e.mapping(value, 0, "apiVersion", "kind", "metadata")
			return e.out
		}
	case []any:
		if len(value) > 0 {
			e.sequence(value, 0)
			return e.out
		}
	}
	e.leaf(value, 0)
	return e.out
}

type encoder struct{ out []byte }

func (e *encoder) indent(width int) {
	for range width {
		e.out = append(e.out, ' ')
	}
}

// mapping writes a map, with the leading keys first. The caller has already
// indented the first line.
func (e *encoder) mapping(fields map[string]any, indent int, leading ...string) {
	var buffer [16]string
	keys := buffer[:0]
	for _, key := range leading {
		if _, ok := fields[key]; ok {
			keys = append(keys, key)
		}
	}
	leadingCount := len(keys)
	for key := range fields {
		if !slices.Contains(leading, key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys[leadingCount:])
	for i, key := range keys {
		if i > 0 {
			e.indent(indent)
		}
		e.key(key, indent)
		e.field(key, fields[key], indent)
	}
}

// key writes a key and its colon. A very long key gets YAML's explicit form, after a question mark.
func (e *encoder) key(key string, indent int) {
	start := len(e.out)
	e.out = appendLine(e.out, key)
	if len(e.out)-start > maxSimpleKey {
		e.out = slices.Insert(e.out, start, '?', ' ')
		e.out = append(e.out, '\n')
		e.indent(indent)
	}
	e.out = append(e.out, ':')
}

// field writes the value that follows a key.
func (e *encoder) field(key string, value any, indent int) {
	if fields, ok := value.(map[string]any); ok && len(fields) > 0 {
		e.out = append(e.out, '\n')
		e.indent(indent + 2)
		if key == "metadata" {
			e.mapping(fields, indent+2, "name", "namespace")
		} else {
			e.mapping(fields, indent+2)
		}
	} else if list, ok := value.([]any); ok && len(list) > 0 {
		e.out = append(e.out, '\n')
		e.indent(indent)
		e.sequence(list, indent)
	} else {
		e.out = append(e.out, ' ')
		e.leaf(value, indent)
	}
}

// sequence writes a list. The caller has already indented the first line.
func (e *encoder) sequence(list []any, indent int) {
	for i, item := range list {
		if i > 0 {
			e.indent(indent)
		}
		e.out = append(e.out, '-', ' ')
		if fields, ok := item.(map[string]any); ok && len(fields) > 0 {
			e.mapping(fields, indent+2, "name")
		} else if inner, ok := item.([]any); ok && len(inner) > 0 {
			e.sequence(inner, indent+2)
		} else {
			e.leaf(item, indent)
		}
	}
}

// leaf writes a scalar or an empty collection, and ends the line.
func (e *encoder) leaf(value any, indent int) {
	switch value := value.(type) {
	case string:
		if fitsBlock(value) {
			e.block(value, indent+2)
			return
		}
		e.out = appendLine(e.out, value)
	case int64:
		e.out = strconv.AppendInt(e.out, value, 10)
	case float64:
		e.out = appendFloat(e.out, value)
	case bool:
		e.out = strconv.AppendBool(e.out, value)
	case nil:
		e.out = append(e.out, "null"...)
	case map[string]any:
		e.out = append(e.out, "{}"...)
	case []any:
		e.out = append(e.out, "[]"...)
	default:
		panic(fmt.Sprintf("%T is not manifest data", value))
	}
	e.out = append(e.out, '\n')
}

// block writes text as a literal block.
func (e *encoder) block(text string, indent int) {
	e.out = append(e.out, '|')
	// A parser takes the indentation from the first line, unless the header states it.
	if text[0] == ' ' || text[0] == '\n' {
		e.out = append(e.out, '2')
	}
	if strings.HasSuffix(text, "\n\n") {
		e.out = append(e.out, '+')
	} else if !strings.HasSuffix(text, "\n") {
		e.out = append(e.out, '-')
	}
	e.out = append(e.out, '\n')
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			e.indent(indent)
		}
		e.out = append(e.out, line...)
		e.out = append(e.out, '\n')
	}
}

// appendFloat keeps a dot before any exponent, without which YAML 1.1 reads a string.
func appendFloat(out []byte, f float64) []byte {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if !strings.Contains(text, ".") {
		text = strings.Replace(text, "e", ".0e", 1)
	}
	return append(out, text...)
}
