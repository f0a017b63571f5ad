package diff

import (
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// ResolvePath reads a path as a report prints it, and returns where that field is
// in an object. A list item may be named by its index or by a label, as in
// [name=web]. A path that goes on into JSON within a string ends at that string.
func ResolvePath(text string, o *manifest.Object) (manifest.Path, error) {
	var resolved manifest.Path
	t := typeOf(&Object{Object: o})
	for unread := text; unread != ""; {
		value, _ := resolved.Get(o.Fields)
		if _, isJSON := parseJSON(value); isJSON {
			break
		}
		segment, rest, ok := manifest.CutSegment(unread)
		items, isList := value.([]any)
		if !ok && isList {
			segment, rest, ok = cutItem(unread, t, items)
		}
		if !ok {
			return nil, unreadablePath(text, resolved, t, items)
		}
		resolved = append(resolved, segment)
		unread = rest
		if segment.IsIndex && t != nil {
			t = t.Elem
		} else {
			t = fieldType(t, segment.Key)
		}
	}
	return resolved, nil
}

// cutItem reads the label of one of the items from the start of text. A label can
// hold any character, so text is compared with each item's label and not parsed.
func cutItem(text string, t *kube.Type, items []any) (segment manifest.Segment, rest string, ok bool) {
	for _, labelled := range allLabels(t, items) {
		for i, label := range labelled.inOrder {
			if rest, found := strings.CutPrefix(text, "["+label+"]"); found {
				return manifest.Segment{Index: i, IsIndex: true}, rest, true
			}
		}
	}
	return manifest.Segment{}, "", false
}

// unreadablePath returns the error for a path that cannot be followed beyond at.
// items is the list there, if it is one.
func unreadablePath(text string, at manifest.Path, t *kube.Type, items []any) error {
	known := allLabels(t, items)
	if len(items) == 0 || len(known) == 0 {
		return diag.Errorf(code.Usage, diag.Position{}, `%q is not a field path, such as spec.ports[0].name, spec.ports[name=http] or metadata.labels["a.io/b"]`, text)
	}
	return diag.Errorf(code.NothingSelected, diag.Position{}, "%s has no such item", at).
		WithHint("it has %s", diag.Enumerate(known[0].inOrder, 8))
}

// allLabels labels the items in every way that tells them apart.
func allLabels(t *kube.Type, items []any) []*labels {
	var all []*labels
	for _, labelsOf := range labellers(t) {
		if labelled := labelsOf(items); labelled != nil {
			all = append(all, labelled)
		}
	}
	return all
}
