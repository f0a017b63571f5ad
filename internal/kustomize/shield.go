package kustomize

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// shieldMark is put before text that Kustomize would damage, and is removed from
// the results. Unicode reserves this code point for a program's internal use.
//
// Kustomize takes a quoted "<<" for a merge key. It also applies a JSON patch by
// writing the whole object as YAML and reading it back, which breaks text of
// several lines that starts with white space.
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
	breaksInJSONPatch := p.hasJSONPatch && unicode.IsSpace(first) && strings.Contains(text, "\n")
	if text == "<<" || breaksInJSONPatch {
		return shieldMark + text
	}
	return text
}

func unshield(text string) string { return strings.ReplaceAll(text, shieldMark, "") }
