package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a field within manifest data.
type Path []Segment

// Segment is a map key, or a list index if IsIndex is set.
type Segment struct {
	Key     string
	Index   int
	IsIndex bool
}

// Keys returns the path through the given map keys.
func Keys(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// Key returns the path extended by a map key.
func (p Path) Key(key string) Path { return append(slices.Clip(p), Segment{Key: key}) }

// Index returns the path extended by a list index.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Segment{Index: i, IsIndex: true}) }

// Get returns the value at the path, and whether there is one.
func (p Path) Get(value any) (any, bool) {
	for _, segment := range p {
		var ok bool
		if value, ok = segment.get(value); !ok {
			return nil, false
		}
	}
	return value, true
}

func (s Segment) get(value any) (any, bool) {
	if s.IsIndex {
		list, _ := value.([]any)
		if s.Index < 0 || s.Index >= len(list) {
			return nil, false
		}
		return list[s.Index], true
	}
	fields, _ := value.(map[string]any)
	inner, ok := fields[s.Key]
	return inner, ok
}

// Walk visits value and every field and item within it, with map keys in sorted
// order. The path of value itself is empty. Walk reuses the path's memory, so
// visit must clone a path that it keeps.
func Walk(value any, visit func(at Path, value any)) {
	walk(nil, value, visit)
}

func walk(at Path, value any, visit func(Path, any)) {
	visit(at, value)
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(append(at, Segment{Key: key}), value[key], visit)
		}
	case []any:
		for i, item := range value {
			walk(append(at, Segment{Index: i, IsIndex: true}), item, visit)
		}
	}
}

// Follow translates a path into from to the same field in to, where a named
// list item may sit at another index or, past the end, at none.
func (p Path) Follow(from, to any) Path {
	followed := slices.Clone(p)
	for i, segment := range p {
		from, _ = segment.get(from)
		list, _ := to.([]any)
		if name, ok := Dig(from, "name").(string); ok && segment.IsIndex {
			named := func(item any) bool { return Dig(item, "name") == name }
			if item, _ := segment.get(to); !named(item) {
				if followed[i].Index = slices.IndexFunc(list, named); followed[i].Index < 0 {
					followed[i].Index = len(list)
				}
			}
		}
		to, _ = followed[i].get(to)
	}
	return followed
}

// String gives spec.containers[0].image, with ["a.b/c"] for an unusual key.
func (p Path) String() string {
	var b strings.Builder
	for i, segment := range p {
		switch {
		case segment.IsIndex:
			fmt.Fprintf(&b, "[%d]", segment.Index)
		case segment.Key == "" || strings.ContainsFunc(segment.Key, needsBrackets):
			fmt.Fprintf(&b, "[%q]", segment.Key)
		case i > 0:
			b.WriteString("." + segment.Key)
		default:
			b.WriteString(segment.Key)
		}
	}
	return b.String()
}

func needsBrackets(r rune) bool {
	return r > 0x7f || !isLetter(byte(r)) && !isDigit(byte(r)) && r != '_' && r != '-' && r != '$'
}

// ParsePath reads what Path.String writes.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; rest != ""; {
		var ok bool
		if path, rest, ok = parseSegment(path, rest); !ok {
			return nil, fmt.Errorf(`%q is not a field path, such as spec.ports[0].name or metadata.labels["a.io/b"]`, text)
		}
	}
	return path, nil
}

func parseSegment(path Path, text string) (_ Path, rest string, ok bool) {
	inside, bracketed := strings.CutPrefix(text, "[")
	if !bracketed {
		text = strings.TrimPrefix(text, ".")
		end := strings.IndexAny(text, ".[")
		if end < 0 {
			end = len(text)
		}
		return path.Key(text[:end]), text[end:], end > 0
	}
	if quoted, err := strconv.QuotedPrefix(inside); err == nil {
		key, err := strconv.Unquote(quoted)
		rest, closed := strings.CutPrefix(inside[len(quoted):], "]")
		return path.Key(key), rest, closed && err == nil
	}
	digits, rest, closed := strings.Cut(inside, "]")
	index, err := strconv.Atoi(digits)
	return path.Index(index), rest, closed && err == nil && index >= 0
}
