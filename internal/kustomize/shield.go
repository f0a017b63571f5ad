package kustomize

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kustomize applies a JSON patch by writing the whole object as YAML and reading
// it back, which loses or breaks lines that start with white space. It also
// takes a quoted "<<" for a merge key. Such text is led by shieldMark, a code
// point that Unicode keeps for a program's own use, until it comes out.
const shieldMark = "\ufdd0"

// shield returns a copy of value in which fragile text is marked.
func (p *plan) shield(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[p.shieldText(key)] = p.shield(inner)
		}
		return fields
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = p.shield(item)
		}
		return list
	case string:
		return p.shieldText(value)
	}
	return value
}

func (p *plan) shieldText(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	if text == "<<" || p.hasJSONPatch && unicode.IsSpace(first) && strings.Contains(text, "\n") {
		return shieldMark + text
	}
	return text
}

func unshield(text string) string { return strings.ReplaceAll(text, shieldMark, "") }
