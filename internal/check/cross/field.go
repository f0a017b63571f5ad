package cross

import (
	"slices"
	"strconv"

	"platen.dev/platen/internal/manifest"
)

// field is a value within an object, and the path to it. Its value is nil if the object lacks it.
type field struct {
	value any
	path  manifest.Path
}

func (f field) key(keys ...string) field {
	value := manifest.Dig(f.value, keys...)
	if value == nil {
		return field{}
	}
	return field{value: value, path: slices.Concat(f.path, manifest.Keys(keys...))}
}

// items returns the items of the list under the keys.
func (f field) items(keys ...string) []field {
	list := f.key(keys...)
	var items []field
	for i, item := range manifest.ListAt(list.value) {
		items = append(items, field{value: item, path: list.path.Index(i)})
	}
	return items
}

// text returns the string or the whole number under the keys, or "" if there is neither.
func (f field) text(keys ...string) string {
	value := manifest.Dig(f.value, keys...)
	if number, ok := value.(int64); ok {
		return strconv.FormatInt(number, 10)
	}
	return manifest.TextAt(value)
}

// pathOf reads a path that the facts hold as text, which takes less room in the cache.
func pathOf(text string) manifest.Path {
	// Path.String wrote the text, so it parses.
	path, _ := manifest.ParsePath(text)
	return path
}
