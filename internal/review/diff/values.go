package diff

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// This file decides how the values of an edit are shown: JSON within a string by
// its structure, binary data by its size, and a small block on one line.

// shownFields returns the fields that stand for an edit in a report that folds.
func (e edit) shownFields() []Field {
	inner := e.withinJSON()
	if len(inner) == 0 {
		return []Field{e.withoutBinary().field()}
	}
	fields := make([]Field, len(inner))
	for i, innerEdit := range inner {
		fields[i] = innerEdit.field()
	}
	return fields
}

// withinJSON returns the differences between two strings that each hold a JSON
// object or array. It returns none for other values, or if only the layout differs.
func (e edit) withinJSON() []edit {
	before, wasJSON := parseJSON(e.before)
	after, isJSON := parseJSON(e.after)
	if !wasJSON || !isJSON || manifest.Equal(before, after) {
		return nil
	}
	f := editFinder{isInJSON: true}
	f.values(e.path, nil, before, after)
	return f.edits
}

func parseJSON(value any) (parsed any, ok bool) {
	text := strings.TrimSpace(manifest.TextAt(value))
	isBlock := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	if !isBlock || !json.Valid([]byte(text)) {
		return nil, false
	}
	parsed, err := manifest.FromJSON([]byte(text))
	return parsed, err == nil
}

// withoutBinary returns the edit with a size and a digest in place of binary data.
func (e edit) withoutBinary() edit {
	e.before = describeBinary(e.path, e.before)
	e.after = describeBinary(e.path, e.after)
	return e
}

// describeBinary replaces the binary data within the value at a path.
func describeBinary(at path, value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[key] = describeBinary(at.key(key), inner)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = describeBinary(at.item(strconv.Itoa(i)), item)
		}
		return items
	case string:
		if at.fromEnd(1) != "binaryData" && at.fromEnd(0) != "caBundle" {
			return value
		}
		data, err := base64.StdEncoding.DecodeString(value)
		if err != nil || len(data) == 0 {
			return value
		}
		digest := sha256.Sum256(data)
		return fmt.Sprintf("(%d bytes, sha256 %x)", len(data), digest[:6])
	}
	return value
}

// maxInline is the length of the longest block that is shown on one line.
const maxInline = 180

// inline returns an added or removed value on one line, or "" if it does not fit.
// A list item's key is left out, because the path has it.
func (e edit) inline() string {
	value := e.after
	if e.action == Removed {
		value = e.before
	}
	isOneSided := e.action == Added || e.action == Removed
	if !isOneSided || len(e.path) == 0 {
		return ""
	}
	last := e.path[len(e.path)-1]
	if fields := manifest.MapAt(value); last.isItem && last.text == "name="+manifest.TextAt(fields, "name") {
		value = manifest.Without(fields, "name")
	}
	if countFields(value) > maxInline {
		return ""
	}
	text := withoutTokens(flowText(value))
	if len(text) > maxInline || strings.Contains(text, "\n") {
		return ""
	}
	return text
}

// flowText writes a value in YAML's flow style. Text of several lines keeps its line breaks.
func flowText(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, flowItem(key)+": "+flowItem(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, flowItem(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return strings.Join(yamlLines(value), "\n")
}

// flowItem is flowText within a map or a list, where commas and brackets need quotes.
func flowItem(value any) string {
	text, isText := value.(string)
	if isText && strings.ContainsAny(text, ",[]{}") && !strings.Contains(text, "\n") {
		return strconv.Quote(text)
	}
	return flowText(value)
}
