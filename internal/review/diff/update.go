package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// update is a change to a built-in object as the API server sees it: what it
// has stored, and what it would store once Flux has applied the new manifest.
//
// Its methods take fields as keys with dots between them, as in "spec.selector".
type update struct{ old, next map[string]any }

// updateOf returns the update that a pair makes. It assumes that the old
// manifest created the object, and that nobody but Flux has changed it.
func updateOf(p *pair) update {
	t := typeOf(p.after)
	before, after := p.sides()
	if p.is("apps", "Deployment", "DaemonSet", "ReplicaSet", "StatefulSet") {
		// These kinds take any new template, and most of the work would go into it.
		before = manifest.Without(before, "spec", "template")
		after = manifest.Without(after, "spec", "template")
	}
	// A side that does not fit its type, as with a variable in place of a number,
	// can be compared only with a side that is left as it is too.
	if fitsType(before) && fitsType(after) {
		before = asSent(before)
		after = asSent(after)
	}
	old := withDefaults(t, before)
	merged := keepFilledIn(t, before, old, after)
	return update{old: old, next: withDefaults(t, manifest.MapAt(merged))}
}

func fitsType(fields map[string]any) bool {
	_, err := normalize.FromUnstructured(&unstructured.Unstructured{Object: fields})
	return err == nil
}

// asSent returns an object as Flux sends it. Flux passes it through its Go type,
// which drops each null, and each false or empty value that equals an absent one.
func asSent(fields map[string]any) map[string]any {
	o := &unstructured.Unstructured{Object: manifest.Clone(fields)}
	if err := normalize.Unstructured(o); err != nil {
		return fields
	}
	return o.Object
}

// keepFilledIn adds to after what stored has and neither manifest sets. The
// server filled those fields in, and an apply removes only what its sender set.
func keepFilledIn(t *kube.Type, before, stored, after any) any {
	switch after := after.(type) {
	case map[string]any:
		merged := maps.Clone(after)
		for key, value := range manifest.MapAt(stored) {
			sent := manifest.Dig(before, key)
			if after[key] != nil {
				merged[key] = keepFilledIn(fieldType(t, key), sent, value, after[key])
			} else if sent == nil {
				merged[key] = value
			}
		}
		return merged
	case []any:
		if t == nil || len(t.Keys) == 0 {
			return after // An apply replaces a list without keys as a whole.
		}
		merged := slices.Clone(after)
		for i, item := range after {
			merged[i] = keepFilledIn(t.Elem, itemLike(item, before, t.Keys), itemLike(item, stored, t.Keys), item)
		}
		return merged
	}
	return after
}

// itemLike returns the item of list that has the same values for the keys as item, or nil.
func itemLike(item, list any, keys []string) any {
	for _, other := range manifest.ListAt(list) {
		differs := func(key string) bool { return !manifest.Equal(manifest.Dig(item, key), manifest.Dig(other, key)) }
		if !slices.ContainsFunc(keys, differs) {
			return other
		}
	}
	return nil
}

// values returns a field on both sides.
func (u update) values(field string) (old, next any) {
	keys := strings.Split(field, ".")
	return manifest.Dig(u.old, keys...), manifest.Dig(u.next, keys...)
}

func (u update) changes(field string) bool { return !manifest.Equal(u.values(field)) }

// changed returns those of the fields that change.
func (u update) changed(fields ...string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !u.changes(field) })
}

// changedInSpec returns the fields of the spec that change.
func (u update) changedInSpec() []string {
	old, next := u.values("spec")
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(manifest.Merge(manifest.MapAt(old), manifest.MapAt(next)))) {
		if !manifest.Equal(manifest.Dig(old, key), manifest.Dig(next, key)) {
			fields = append(fields, "spec."+key)
		}
	}
	return fields
}

// allowing returns the update without the fields. A field below a list leaves each item.
func (u update) allowing(fields ...string) update {
	for _, field := range fields {
		keys := strings.Split(field, ".")
		u.old = manifest.MapAt(withoutField(u.old, keys))
		u.next = manifest.MapAt(withoutField(u.next, keys))
	}
	return u
}

// allowingFirst returns the update without those of the fields that had no value.
func (u update) allowingFirst(fields ...string) update {
	for _, field := range fields {
		if old, _ := u.values(field); old == nil {
			u = u.allowing(field)
		}
	}
	return u
}

// withoutField also drops the maps on the way that end up empty, so that a side
// which had nothing else in them equals a side which never had them.
func withoutField(value any, keys []string) any {
	switch value := value.(type) {
	case map[string]any:
		rest := manifest.Without(value, keys[0])
		if len(keys) > 1 {
			if inner := withoutField(value[keys[0]], keys[1:]); inner != nil {
				return manifest.With(rest, inner, keys[0])
			}
		}
		if len(rest) == 0 {
			return nil
		}
		return rest
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutField(item, keys)
		}
		return items
	}
	return value
}
