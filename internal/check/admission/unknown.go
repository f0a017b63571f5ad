package admission

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// A policy reads objects as the server holds them, and platen knows only a part of
// that. The data that it hands to a policy is manifest data with the types below
// mixed in. An expression that touches an unknown part gives no verdict.

// unknown stands for a field that may be missing, or have any value.
type unknown struct{}

// openMap is a map that may have more keys.
type openMap map[string]any

// openList is a list that may have more items, anywhere among its own.
type openList []any

// unknownText stands for any string, in a Go type that cannot hold unknown.
const unknownText = "${unknown}"

// isUnknown reports whether a value cannot be relied on. Flux may substitute a
// string with ${...}, and it decrypts ciphertext. Whether the server keeps a null
// or drops its field depends on the field and the version.
func isUnknown(value any) bool {
	switch value := value.(type) {
	case nil, unknown:
		return true
	case string:
		return strings.Contains(value, "${") || manifest.IsCiphertext(value)
	}
	return false
}

// holdsUnknown reports whether a value, or anything within it, is unknown.
func holdsUnknown(value any) bool {
	switch value := value.(type) {
	case openMap, openList:
		return true
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsUnknown)
	case []any:
		return slices.ContainsFunc(value, holdsUnknown)
	}
	return isUnknown(value)
}

// fieldOf returns the field of a map or openMap. The value is unknown{} if
// platen cannot tell what the field holds, or whether it is there.
func fieldOf(container any, key string) (value any, ok bool) {
	switch container := container.(type) {
	case map[string]any:
		value, ok = container[key]
		return value, ok
	case openMap:
		if known, isKnown := container[key]; isKnown {
			return known, true
		}
	}
	return unknown{}, true
}

// setMissing gives fields each of the defaults that it has no value for.
func setMissing(fields, defaults map[string]any) {
	for key, value := range defaults {
		if fields[key] == nil {
			fields[key] = value
		}
	}
}

// innerMap returns the map under key, which it adds if fields has none.
func innerMap(fields map[string]any, key string) map[string]any {
	inner := manifest.MapAt(fields, key)
	if inner == nil {
		inner = map[string]any{}
		fields[key] = inner
	}
	return inner
}

// open marks the list under key as one that the server or a controller may add to.
func open(fields map[string]any, key string) {
	if items := manifest.ListAt(fields, key); len(items) > 0 {
		fields[key] = openList(items)
	} else {
		fields[key] = unknown{}
	}
}
