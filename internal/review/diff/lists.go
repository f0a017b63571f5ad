package diff

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// lists matches items by their key. A list without one is a single edit, which
// is shown line by line.
func (f *editFinder) lists(at path, t *kube.Type, before, after []any) {
	var elem *kube.Type
	candidates := [][]string{{"name"}, {"metadata.name"}, {"alert"}, {"record"}, {"host"}}
	if t != nil && t.Shape == kube.List {
		if elem = t.Elem; len(t.Keys) > 0 {
			candidates = slices.Insert(candidates, 0, t.Keys)
		}
	}
	for _, keys := range candidates {
		if oldLabels, newLabels := itemLabels(before, keys), itemLabels(after, keys); oldLabels != nil && newLabels != nil {
			f.items(at, elem, keyedList{before, oldLabels}, keyedList{after, newLabels})
			f.order(at, t, oldLabels, newLabels)
			return
		}
	}
	e := edit{path: at, action: Changed, before: before, after: after}
	if slices.Equal(sortedTexts(before), sortedTexts(after)) {
		e = reordering(at, t, before, after)
	}
	f.edits = append(f.edits, e)
}

// labels name the items of a list.
type labels struct {
	inOrder []string
	index   map[string]int
}

type keyedList struct {
	items []any
	*labels
}

// itemLabels returns nil unless the keys tell all items apart.
func itemLabels(items []any, keys []string) *labels {
	found := &labels{index: make(map[string]int, len(items))}
	for i, item := range items {
		var parts []string
		for _, key := range keys {
			switch value := manifest.Dig(item, strings.Split(key, ".")...).(type) {
			case nil:
			case string, int64:
				// TCP is the default, so that a port is the same with and without it.
				if key != "protocol" || value != "TCP" {
					parts = append(parts, fmt.Sprint(key, "=", value))
				}
			default:
				return nil
			}
		}
		label := strings.Join(parts, ",")
		if _, taken := found.index[label]; taken || label == "" || strings.Contains(label, tokenPrefix) {
			return nil
		}
		found.inOrder, found.index[label] = append(found.inOrder, label), i
	}
	return found
}

func (f *editFinder) items(at path, elem *kube.Type, before, after keyedList) {
	for i, label := range before.inOrder {
		if _, stays := after.index[label]; !stays {
			f.edits = append(f.edits, edit{path: at.item(label), action: Removed, before: before.items[i]})
		}
	}
	for i, label := range after.inOrder {
		if old, was := before.index[label]; !was {
			f.edits = append(f.edits, edit{path: at.item(label), action: Added, after: after.items[i]})
		} else if !manifest.Equal(before.items[old], after.items[i]) {
			f.values(at.item(label), elem, before.items[old], after.items[i])
		}
	}
}

// order notices items that pass each other, and a new item that goes before an
// old one where each runs in turn.
func (f *editFinder) order(at path, t *kube.Type, before, after *labels) {
	staying := func(own, other *labels) []string {
		return slices.DeleteFunc(slices.Clone(own.inOrder), func(label string) bool {
			_, found := other.index[label]
			return !found
		})
	}
	oldOrder, newOrder := staying(before, after), staying(after, before)
	isSequence := t == nil || at.fromEnd(0) == "initContainers"
	isInserted := !slices.Equal(newOrder, after.inOrder[:len(newOrder)])
	if !slices.Equal(oldOrder, newOrder) || isSequence && isInserted && at.fromEnd(0) != "env" {
		f.edits = append(f.edits, reordering(at, t, asValues(before.inOrder), asValues(after.inOrder)))
	}
}

func reordering(at path, t *kube.Type, before, after []any) edit {
	e := edit{path: at, action: Reordered, before: before, after: after}
	if !orderMatters(at.fromEnd(0), t) {
		e.noise = FoldOrder
	}
	return e
}

// orderMatters says yes for whatever it does not know.
func orderMatters(name string, t *kube.Type) bool {
	switch {
	case t == nil || t.Shape != kube.List:
		return true
	case t.Elem.Shape == kube.Struct && strings.HasPrefix(t.Elem.Name, "rbac."):
		return false
	}
	switch name {
	case "ports", "volumes", "tolerations", "matchExpressions", "accessModes", "verbs", "resources", "apiGroups", "apiVersions", "operations":
		return false
	}
	return !t.Set
}

func sortedTexts(items []any) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(manifest.AppendYAML(nil, item))
	}
	slices.Sort(texts)
	return texts
}

func asValues(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

func listAt(value any, keys ...string) []any {
	list, _ := manifest.Dig(value, keys...).([]any)
	return list
}

func textAt(value any, keys ...string) string {
	text, _ := manifest.Dig(value, keys...).(string)
	return text
}

func textsAt(value any, keys ...string) []string {
	var texts []string
	for _, item := range listAt(value, keys...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
