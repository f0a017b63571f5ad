package diff

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// lists compares two lists item by item, if some key tells their items apart.
// Otherwise the whole list is a single edit, which is shown line by line.
func (f *editFinder) lists(at path, t *kube.Type, before, after []any) {
	var elem *kube.Type
	candidates := [][]string{{"name"}, {"metadata.name"}, {"alert"}, {"record"}, {"host"}}
	if t != nil && t.Shape == kube.List {
		elem = t.Elem
		if len(t.Keys) > 0 {
			candidates = slices.Insert(candidates, 0, t.Keys)
		}
	}
	for _, keys := range candidates {
		oldLabels, newLabels := itemLabels(before, keys), itemLabels(after, keys)
		if oldLabels != nil && newLabels != nil {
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

// itemLabels labels each item by its values for the keys, as in name=web.
// It returns nil unless the keys tell all items apart.
func itemLabels(items []any, keys []string) *labels {
	found := &labels{index: make(map[string]int, len(items))}
	for i, item := range items {
		var parts []string
		for _, key := range keys {
			switch value := manifest.Dig(item, strings.Split(key, ".")...).(type) {
			case nil:
			case string, int64:
				// Leaving out the default gives a port the same label with and without "protocol: TCP".
				isDefault := key == "protocol" && value == "TCP"
				if !isDefault {
					parts = append(parts, fmt.Sprint(key, "=", value))
				}
			default:
				return nil
			}
		}
		label := strings.Join(parts, ",")
		_, isTaken := found.index[label]
		isMasked := strings.Contains(label, tokenPrefix)
		if label == "" || isTaken || isMasked {
			return nil
		}
		found.inOrder = append(found.inOrder, label)
		found.index[label] = i
	}
	return found
}

// items compares the items that have the same label.
func (f *editFinder) items(at path, elem *kube.Type, before, after keyedList) {
	for i, label := range before.inOrder {
		if _, stays := after.index[label]; !stays {
			f.edits = append(f.edits, edit{path: at.item(label), action: Removed, before: before.items[i]})
		}
	}
	for i, label := range after.inOrder {
		old, existed := before.index[label]
		if !existed {
			f.edits = append(f.edits, edit{path: at.item(label), action: Added, after: after.items[i]})
		} else if !manifest.Equal(before.items[old], after.items[i]) {
			f.values(at.item(label), elem, before.items[old], after.items[i])
		}
	}
}

// order adds an edit if items swap places. In a list whose items take effect in
// turn, it also adds an edit if a new item goes before an old item.
func (f *editFinder) order(at path, t *kube.Type, before, after *labels) {
	staying := func(own, other *labels) []string {
		return slices.DeleteFunc(slices.Clone(own.inOrder), func(label string) bool {
			_, found := other.index[label]
			return !found
		})
	}
	oldOrder, newOrder := staying(before, after), staying(after, before)
	isSwapped := !slices.Equal(oldOrder, newOrder)
	isInserted := !slices.Equal(newOrder, after.inOrder[:len(newOrder)])
	// Any list of a custom kind may be a sequence, but env is known not to be.
	name := at.fromEnd(0)
	mayBeSequence := t == nil && name != "env"
	isSequence := mayBeSequence || name == "initContainers"
	if isSwapped || (isSequence && isInserted) {
		f.edits = append(f.edits, reordering(at, t, asValues(before.inOrder), asValues(after.inOrder)))
	}
}

// reordering returns the edit for a list whose order changes.
func reordering(at path, t *kube.Type, before, after []any) edit {
	e := edit{path: at, action: Reordered, before: before, after: after}
	if !orderMatters(at.fromEnd(0), t) {
		e.noise = FoldOrder
	}
	return e
}

// orderMatters reports whether the order of a list has an effect. It assumes so
// for an unknown list, because folding a real change would hide it.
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

// sortedTexts returns the items as YAML, sorted, to compare lists regardless of order.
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
