package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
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
		inner, ok := segment.get(value)
		if !ok {
			return nil, false
		}
		value = inner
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

// With returns fields with value at the path, leaving fields as it was. The list
// items on the way must exist.
func (p Path) With(fields map[string]any, value any) map[string]any {
	return MapAt(p.with(fields, value))
}

func (p Path) with(container, value any) any {
	if len(p) == 0 {
		return value
	}
	inner, _ := p[0].get(container)
	inner = p[1:].with(inner, value)
	if !p[0].IsIndex {
		return With(MapAt(container), inner, p[0].Key)
	}
	list := slices.Clone(ListAt(container))
	list[p[0].Index] = inner
	return list
}

// Without returns fields without the map key that the path ends in, leaving fields as it was.
func (p Path) Without(fields map[string]any) map[string]any {
	parent := p[:len(p)-1]
	owner, _ := parent.Get(fields)
	return parent.With(fields, Without(MapAt(owner), p[len(p)-1].Key))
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

// Follow takes a path within the data from, and returns the path of the same
// field within the data to. A list item with a name is found by that name. If to
// has no such item, the index is one past the end of its list.
func (p Path) Follow(from, to any) Path {
	followed := slices.Clone(p)
	for i, segment := range p {
		from, _ = segment.get(from)
		name, isNamed := Dig(from, "name").(string)
		if segment.IsIndex && isNamed {
			followed[i].Index = indexOfName(ListAt(to), name, segment.Index)
		}
		to, _ = followed[i].get(to)
	}
	return followed
}

// indexOfName returns the index of the item with a name, or the list's length.
// Names can repeat, so the item at the preferred index is tried first.
func indexOfName(list []any, name string, preferred int) int {
	hasName := func(item any) bool { return Dig(item, "name") == name }
	if preferred >= 0 && preferred < len(list) && hasName(list[preferred]) {
		return preferred
	}
	if i := slices.IndexFunc(list, hasName); i >= 0 {
		return i
	}
	return len(list)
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
	if r >= utf8.RuneSelf {
		return true
	}
	isPlain := isLetter(byte(r)) || isDigit(byte(r)) || r == '_' || r == '-' || r == '$'
	return !isPlain
}

// Pointer gives the path as a JSON pointer, such as /spec/containers/0/image.
func (p Path) Pointer() string {
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	var b strings.Builder
	for _, segment := range p {
		if segment.IsIndex {
			b.WriteString("/" + strconv.Itoa(segment.Index))
		} else {
			b.WriteString("/" + escape.Replace(segment.Key))
		}
	}
	return b.String()
}

// ParsePath reads what Path.String writes.
func ParsePath(text string) (Path, error) {
	var path Path
	for unread := text; unread != ""; {
		segment, rest, ok := CutSegment(unread)
		if !ok {
			return nil, fmt.Errorf(`%q is not a field path, such as spec.ports[0].name or metadata.labels["a.io/b"]`, text)
		}
		path = append(path, segment)
		unread = rest
	}
	return path, nil
}

// CutSegment reads the first segment of a path: .key, ["key"] or [0].
func CutSegment(text string) (segment Segment, rest string, ok bool) {
	inside, bracketed := strings.CutPrefix(text, "[")
	if !bracketed {
		text = strings.TrimPrefix(text, ".")
		end := strings.IndexAny(text, ".[")
		if end < 0 {
			end = len(text)
		}
		return Segment{Key: text[:end]}, text[end:], end > 0
	}
	if quoted, err := strconv.QuotedPrefix(inside); err == nil {
		key, err := strconv.Unquote(quoted)
		rest, closed := strings.CutPrefix(inside[len(quoted):], "]")
		return Segment{Key: key}, rest, closed && err == nil
	}
	digits, rest, closed := strings.Cut(inside, "]")
	index, err := strconv.Atoi(digits)
	return Segment{Index: index, IsIndex: true}, rest, closed && err == nil && index >= 0
}
