package manifest

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Dig returns the value under the keys, or nil if there is none.
func Dig(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// MapAt returns the map under the keys, or nil if there is none.
func MapAt(value any, keys ...string) map[string]any {
	fields, _ := Dig(value, keys...).(map[string]any)
	return fields
}

// ListAt returns the list under the keys, or nil if there is none.
func ListAt(value any, keys ...string) []any {
	list, _ := Dig(value, keys...).([]any)
	return list
}

// TextAt returns the string under the keys, or "" if there is none.
func TextAt(value any, keys ...string) string {
	text, _ := Dig(value, keys...).(string)
	return text
}

// TextsAt returns the strings in the list under the keys, and skips its other items.
func TextsAt(value any, keys ...string) []string {
	var texts []string
	for _, item := range ListAt(value, keys...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// With returns fields with value under the keys, leaving fields as it was.
func With(fields map[string]any, value any, keys ...string) map[string]any {
	copied := make(map[string]any, len(fields)+1)
	maps.Copy(copied, fields)
	if len(keys) > 1 {
		value = With(MapAt(fields, keys[0]), value, keys[1:]...)
	}
	copied[keys[0]] = value
	return copied
}

// Without returns fields without the value under the keys, leaving fields as it was.
func Without(fields map[string]any, keys ...string) map[string]any {
	if len(keys) == 1 {
		copied := maps.Clone(fields)
		delete(copied, keys[0])
		return copied
	}
	inner, ok := fields[keys[0]].(map[string]any)
	if !ok {
		return fields
	}
	return With(fields, Without(inner, keys[1:]...), keys[0])
}

// Merge lays over on base: maps merge, and everything else replaces.
func Merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		below, belowIsMap := merged[key].(map[string]any)
		if above, ok := value.(map[string]any); ok && belowIsMap {
			value = Merge(below, above)
		}
		merged[key] = value
	}
	return merged
}

// Clone returns a deep copy, for a library that changes its input. The copy of
// a nil map is nil. Clone panics on a value that is not manifest data.
func Clone(fields map[string]any) map[string]any { return runtime.DeepCopyJSON(fields) }

// Equal reports whether two values hold the same data.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// HasNull reports whether value is null or holds a null at any depth.
func HasNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			if HasNull(inner) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, HasNull)
	}
	return value == nil
}

// Number returns f as manifest data: an int64 if it is whole, as it would be
// after Kubernetes had turned it into JSON.
func Number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}

// TypeName says what kind of value this is, for a message that must not show it.
func TypeName(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case nil:
		return "null"
	}
	return "a number"
}
