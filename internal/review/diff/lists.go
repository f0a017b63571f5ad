package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// lists compares two lists item by item, if some key tells their items apart.
// Otherwise the whole list is a single edit, which is shown line by line.
func (f *editFinder) lists(at path, t *kube.Type, before, after []any) {
	var elem *kube.Type
	if t != nil && t.Shape == kube.List {
		elem = t.Elem
	}
	for _, labelsOf := range labellers(t) {
		oldLabels, newLabels := labelsOf(before), labelsOf(after)
		if oldLabels != nil && newLabels != nil {
			f.items(at, elem, keyedList{before, oldLabels}, keyedList{after, newLabels})
			f.order(at, t, oldLabels, newLabels)
			return
		}
	}
	switch {
	case slices.Equal(sortedTexts(before), sortedTexts(after)):
		f.edits = append(f.edits, reordering(at, t, before, after))
	case f.isInJSON && len(before) == len(after) && isMostlyAlike(before, after):
		f.itemsByIndex(at, before, after)
	default:
		f.edits = append(f.edits, edit{path: at, action: Changed, before: before, after: after})
	}
}

// labeller labels the items of a list. It returns nil if it cannot tell them apart.
type labeller func(items []any) *labels

// labellers returns the ways to label the items of a list of a type, the best first.
func labellers(t *kube.Type) []labeller {
	var found []labeller
	addKeys := func(keys ...string) {
		found = append(found, func(items []any) *labels { return itemLabels(items, keys) })
	}
	if t != nil && t.Shape == kube.List && len(t.Keys) > 0 {
		addKeys(t.Keys...)
	}
	for _, key := range namingKeys() {
		addKeys(key)
	}
	if t == nil {
		found = append(found, numberedLabels)
	}
	return found
}

// namingKeys are the fields by which list items are commonly named.
func namingKeys() []string { return []string{"name", "metadata.name", "alert", "record", "host", "id"} }

// numberedLabels labels each item by whichever naming key it has. A label that
// repeats gets a number, as in alert=Down#2. Alerting rules need both.
func numberedLabels(items []any) *labels {
	found := &labels{index: make(map[string]int, len(items))}
	uses := map[string]int{}
	for i, item := range items {
		label := ""
		for _, key := range namingKeys() {
			label = cmp.Or(label, itemLabel(item, []string{key}))
		}
		uses[label]++
		if label != "" && uses[label] > 1 {
			label += fmt.Sprint("#", uses[label])
		}
		if !found.add(label, i) {
			return nil
		}
	}
	return found
}

// add gives an item a label. It reports false if the label is empty, taken or secret.
func (l *labels) add(label string, i int) bool {
	_, isTaken := l.index[label]
	if label == "" || isTaken || strings.Contains(label, tokenPrefix) {
		return false
	}
	l.inOrder = append(l.inOrder, label)
	l.index[label] = i
	return true
}

// isMostlyAlike reports whether two lists of equal length hold maps that have not
// shifted. An item that equals one at another index shows that they have.
func isMostlyAlike(before, after []any) bool {
	oldTexts := map[string]bool{}
	for _, text := range sortedTexts(before) {
		oldTexts[text] = true
	}
	for i, item := range after {
		if manifest.MapAt(item) == nil || manifest.MapAt(before[i]) == nil {
			return false
		}
		hasShifted := !manifest.Equal(item, before[i]) && oldTexts[string(manifest.AppendYAML(nil, item))]
		if hasShifted {
			return false
		}
	}
	return true
}

// itemsByIndex compares the items that have the same index.
func (f *editFinder) itemsByIndex(at path, before, after []any) {
	for i := range after {
		if !manifest.Equal(before[i], after[i]) {
			f.values(at.item(strconv.Itoa(i)), nil, before[i], after[i])
		}
	}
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

// itemLabels labels each item. It returns nil unless the keys tell all items apart.
func itemLabels(items []any, keys []string) *labels {
	found := &labels{index: make(map[string]int, len(items))}
	for i, item := range items {
		if !found.add(itemLabel(item, keys), i) {
			return nil
		}
	}
	return found
}

// itemLabel names an item by its values for the keys, as in name=web. It returns
// "" if the item has none of the keys, or if one is neither text nor a whole number.
func itemLabel(item any, keys []string) string {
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
			return ""
		}
	}
	return strings.Join(parts, ",")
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
