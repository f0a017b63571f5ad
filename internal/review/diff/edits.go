package diff

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// step leads to a key of a map or, as in name=web, to an item of a list.
type step struct {
	text   string
	isItem bool
}

// path leads to a field. Unlike manifest.Path, it names list items by a label,
// which stays the same when items move.
type path []step

func (p path) key(key string) path    { return append(slices.Clip(p), step{text: key}) }
func (p path) item(label string) path { return append(slices.Clip(p), step{text: label, isItem: true}) }

// String gives spec.containers[name=web].image.
func (p path) String() string {
	var b strings.Builder
	for _, s := range p {
		text := "[" + s.text + "]"
		if !s.isItem {
			text = manifest.Keys(s.text).String()
		}
		if b.Len() > 0 && text[0] != '[' {
			b.WriteByte('.')
		}
		b.WriteString(text)
	}
	return b.String()
}

// keys returns the map keys in the path, without the list items.
func (p path) keys() []string {
	keys := make([]string, 0, len(p))
	for _, s := range p {
		if !s.isItem {
			keys = append(keys, s.text)
		}
	}
	return keys
}

// isBelow reports whether the path starts with the keys, ignoring list items.
func (p path) isBelow(keys ...string) bool {
	own := p.keys()
	return len(own) >= len(keys) && slices.Equal(own[:len(keys)], keys)
}

// fromEnd returns the last step for 0, the one before it for 1, and so on.
func (p path) fromEnd(n int) string {
	if n >= len(p) {
		return ""
	}
	return p[len(p)-1-n].text
}

// edit is one difference between the sides of a pair.
type edit struct {
	path          path
	action        Action
	before, after any
	// noise is the kind of noise that the edit is, or "" if the report shows it.
	noise FoldKind
}

// editFinder collects edits while it descends into both sides of a pair.
type editFinder struct {
	edits []edit
	// isInJSON is set while two strings are compared as JSON.
	isInJSON bool
}

func findEdits(p *pair) []edit {
	before, after := p.sides()
	switch p.action {
	case Added:
		return []edit{{action: Added, after: after}}
	case Removed:
		return []edit{{action: Removed, before: before}}
	}
	var f editFinder
	f.maps(nil, typeOf(p.after), before, after)
	return f.edits
}

// typeOf returns the type of a built-in object, or nil for a custom kind.
func typeOf(o *Object) *kube.Type {
	for _, api := range kube.Versions(o.GroupKind()) {
		if api.APIVersion == o.APIVersion() {
			return api.Type()
		}
	}
	return nil
}

// fieldType returns the type of a key within parent, or nil if it is unknown.
func fieldType(parent *kube.Type, key string) *kube.Type {
	switch {
	case parent == nil:
		return nil
	case parent.Shape == kube.Map:
		return parent.Elem
	case parent.Shape == kube.Struct:
		if field := parent.Field(key); field != nil {
			return field.Type
		}
	}
	return nil
}

// values compares two values that are known to differ.
func (f *editFinder) values(at path, t *kube.Type, before, after any) {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case wasMap && isMap:
		f.maps(at, t, oldMap, newMap)
	case wasList && isList:
		f.lists(at, t, oldList, newList)
	default:
		f.edits = append(f.edits, edit{path: at, action: Changed, before: before, after: after})
	}
}

func (f *editFinder) maps(at path, t *kube.Type, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		oldValue, inBefore := before[key]
		newValue, inAfter := after[key]
		switch {
		case !inBefore:
			f.edits = append(f.edits, edit{path: at.key(key), action: Added, after: newValue})
		case !inAfter:
			f.edits = append(f.edits, edit{path: at.key(key), action: Removed, before: oldValue})
		case !manifest.Equal(oldValue, newValue):
			f.values(at.key(key), fieldType(t, key), oldValue, newValue)
		}
	}
}
