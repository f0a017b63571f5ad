package kustomize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// merger applies a strategic merge patch to one object. It does not use
// kyaml's merge, which moves patched items to the front, ignores a patch to a
// port that omits the protocol, and drops items from lists that the patch does
// not mention.
type merger struct {
	step     string
	object   *manifest.Object
	problems diag.List
}

const (
	directiveKey     = "$patch"
	directiveDelete  = "delete"
	directiveReplace = "replace"
	directiveMerge   = "merge"
)

func (m *merger) fail(at site, what, hint string) {
	m.problems.Add(at.errorf(code.PatchFailed, "%s on %s: %s", m.step, m.object, what).WithHint("%s", hint))
}

// value returns old with patch merged in, or false if the patch removes it.
func (m *merger) value(old, patch any, at site) (any, bool) {
	switch patch := patch.(type) {
	case map[string]any:
		return m.fields(manifest.MapAt(old), patch, at)
	case []any:
		return m.list(manifest.ListAt(old), patch, at)
	}
	return patch, patch != nil
}

// directive returns the $patch value of a map, or "". It reports an unknown value.
func (m *merger) directive(patch map[string]any, at site) string {
	value, ok := patch[directiveKey]
	if ok && value != directiveDelete && value != directiveReplace && value != directiveMerge {
		m.fail(at.key(directiveKey), "$patch has an unknown value", `write "delete", "replace" or "merge"`)
	}
	return manifest.TextAt(value)
}

// fields is merger.value for a map.
func (m *merger) fields(old, patch map[string]any, at site) (any, bool) {
	switch m.directive(patch, at) {
	case directiveDelete:
		return nil, false
	case directiveReplace:
		old = nil
	}
	merged := make(map[string]any, len(old)+len(patch))
	maps.Copy(merged, old)
	for _, key := range sortedKeys(patch) {
		if key == directiveKey {
			continue
		}
		if isUnsupportedDirective(key) {
			m.fail(at.key(key), key+" is not supported", `use "$patch": "replace", or a json patch`)
			continue
		}
		value, kept := m.value(old[key], patch[key], at.key(key))
		if kept {
			merged[key] = value
		} else {
			delete(merged, key)
		}
	}
	return merged, true
}

func isUnsupportedDirective(key string) bool {
	return key == "$retainKeys" || strings.HasPrefix(key, "$setElementOrder/") || strings.HasPrefix(key, "$deleteFromPrimitiveList/")
}

// listDirective returns the $patch value of an item that has no other key, or "".
// Such a directive applies to the whole list.
func listDirective(item any) string {
	if fields := manifest.MapAt(item); len(fields) == 1 {
		return manifest.TextAt(fields, directiveKey)
	}
	return ""
}

// list is merger.value for a list.
func (m *merger) list(old, patch []any, at site) (any, bool) {
	for i, item := range patch {
		if listDirective(item) == "" {
			continue
		}
		switch m.directive(manifest.MapAt(item), at.index(i)) {
		case directiveDelete:
			return nil, false
		case directiveReplace:
			old = nil
		}
	}
	var strategy listStrategy
	if len(old) > 0 {
		strategy = strategyOf(m.object, at.path)
	}
	merged := make([]any, 0, len(old)+len(patch))
	if strategy.merges {
		merged = append(merged, old...)
	}
	for i, item := range patch {
		switch {
		case listDirective(item) != "":
			// The loop above has applied the directive.
		case len(strategy.keys) > 0:
			merged = m.keyedItem(merged, manifest.MapAt(item), strategy.keys, at.index(i))
		case strategy.merges && slices.ContainsFunc(merged, func(other any) bool { return manifest.Equal(other, item) }):
		// A merged list of scalars is a set, and already has this item.
		default:
			value, kept := m.value(nil, item, at.index(i))
			if kept || item == nil {
				merged = append(merged, value)
			} else if len(old) > 0 {
				m.fail(at.index(i), at.path.String()+" has no merge key, so one item cannot be deleted from it",
					"a merge replaces this list as a whole; use a json patch to remove one item")
			}
		}
	}
	return merged, true
}

// keyedItem merges one item of a patch into a list whose items have keys. It may
// change list in place.
func (m *merger) keyedItem(list []any, item map[string]any, keys []string, at site) []any {
	name := at.path[:len(at.path)-1].String()
	if item[keys[0]] == nil {
		m.fail(at, fmt.Sprintf("an item of %s has no %s", name, keys[0]),
			fmt.Sprintf("items of this list are matched by %s; to replace the list, add the item {\"$patch\": \"replace\"}", keys[0]))
		return list
	}
	found := findItems(list, item, keys)
	if len(found) == 0 {
		if value, kept := m.fields(nil, item, at); kept {
			return append(list, value)
		}
	}
	// The loop runs backwards, so that a deletion leaves the other indexes valid.
	for _, i := range slices.Backward(found) {
		if value, kept := m.fields(manifest.MapAt(list[i]), item, at); kept {
			list[i] = value
		} else {
			list = slices.Delete(list, i, i+1)
		}
	}
	return list
}

// findItems returns the indexes of the items that a patch's item stands for: the
// items that agree in all keys. If there are none, the keys that the patch gives
// are enough, as long as they single out one item.
func findItems(list []any, item map[string]any, keys []string) []int {
	var exact, partial []int
	for i, candidate := range list {
		allKeysAgree := true
		givenKeysAgree := true
		for _, key := range keys {
			if manifest.Equal(keyValue(manifest.MapAt(candidate), key), keyValue(item, key)) {
				continue
			}
			allKeysAgree = false
			if item[key] != nil {
				givenKeysAgree = false
			}
		}
		if allKeysAgree {
			exact = append(exact, i)
		} else if givenKeysAgree {
			partial = append(partial, i)
		}
	}
	if len(exact) == 0 && len(partial) == 1 {
		return partial
	}
	return exact
}

// keyValue returns an item's merge key, with Kubernetes' default for a port's protocol.
func keyValue(item map[string]any, key string) any {
	if key == "protocol" && item[key] == nil {
		return "TCP"
	}
	return item[key]
}

// followInPatch translates a path in a patched object to the path in the patch.
// A list in a patch holds only some of the items, so indexes differ. The path
// ends at the list if the patch has no item whose scalars agree with the object's.
func followInPatch(path manifest.Path, object, patch any) manifest.Path {
	followed := slices.Clone(path)
	for i, segment := range path {
		object, _ = path[i : i+1].Get(object)
		if segment.IsIndex {
			agrees := func(item any) bool { return listDirective(item) == "" && scalarsAgree(item, object) }
			atSameIndex, ok := path[i : i+1].Get(patch)
			if !ok || !agrees(atSameIndex) {
				index := slices.IndexFunc(manifest.ListAt(patch), agrees)
				if index < 0 {
					return followed[:i]
				}
				followed[i].Index = index
			}
		}
		patch, _ = followed[i : i+1].Get(patch)
	}
	return followed
}

// scalarsAgree reports whether object has every scalar that an item of a patch sets.
func scalarsAgree(patch, object any) bool {
	fields, ok := patch.(map[string]any)
	if !ok {
		return manifest.Equal(patch, object)
	}
	for key, value := range fields {
		setsScalar := key != directiveKey && isScalar(value)
		if setsScalar && !manifest.Equal(value, manifest.MapAt(object)[key]) {
			return false
		}
	}
	return true
}
