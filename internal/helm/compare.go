package helm

import (
	"maps"
	"reflect"
	"slices"

	"platen.dev/platen/internal/manifest"
)

// change is an object that differs between two renderings.
type change struct {
	object *manifest.Object
	// fields is empty if the object is in only one of the renderings.
	fields []manifest.Path
}

// compare returns the changes between two renderings, in which order means
// nothing. It pairs objects by identity. Those left over are paired by source and
// kind, since it may be the name that differs.
func compare(objects, others []*manifest.Object) []change {
	bySource := func(o *manifest.Object) manifest.ID { return manifest.ID{GroupKind: o.GroupKind(), Name: o.Source} }
	changes, objects, others := comparePairs(objects, others, (*manifest.Object).ID)
	renamed, objects, others := comparePairs(objects, others, bySource)
	changes = append(changes, renamed...)
	for _, object := range slices.Concat(objects, others) {
		changes = append(changes, change{object: object})
	}
	return changes
}

// comparePairs compares each object with the first unused other that has the same
// key. It also returns what is left of both lists.
func comparePairs(objects, others []*manifest.Object, key func(*manifest.Object) manifest.ID) (changes []change, objectsLeft, othersLeft []*manifest.Object) {
	waiting := map[manifest.ID][]*manifest.Object{}
	for _, other := range others {
		waiting[key(other)] = append(waiting[key(other)], other)
	}
	for _, object := range objects {
		candidates := waiting[key(object)]
		if len(candidates) == 0 {
			objectsLeft = append(objectsLeft, object)
			continue
		}
		other := candidates[0]
		waiting[key(object)] = candidates[1:]
		if !sameFields(object, other) {
			changes = append(changes, change{object: object, fields: differences(nil, object.Fields, other.Fields)})
		}
	}
	for _, other := range others {
		if slices.Contains(waiting[key(other)], other) {
			othersLeft = append(othersLeft, other)
		}
	}
	return changes, objectsLeft, othersLeft
}

// sameFields reports whether two objects hold the same data. Equal documents are
// decoded only once, so the objects often share one map, which is quick to see.
func sameFields(a, b *manifest.Object) bool {
	return mapIdentity(a.Fields) == mapIdentity(b.Fields) || manifest.Equal(a.Fields, b.Fields)
}

// mapIdentity returns a number that is equal for two maps only if they are the same map.
func mapIdentity(fields map[string]any) uintptr { return reflect.ValueOf(fields).Pointer() }

// differences returns the paths at which a and b differ. It stops at a map whose
// keys differ, and at a list whose length does.
func differences(path manifest.Path, a, b any) (paths []manifest.Path) {
	switch a := a.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(a))
		b, isMap := b.(map[string]any)
		if isMap && slices.Equal(keys, slices.Sorted(maps.Keys(b))) {
			for _, key := range keys {
				paths = append(paths, differences(path.Key(key), a[key], b[key])...)
			}
			return paths
		}
	case []any:
		b, isList := b.([]any)
		if isList && len(a) == len(b) {
			for i := range a {
				paths = append(paths, differences(path.Index(i), a[i], b[i])...)
			}
			return paths
		}
	}
	if manifest.Equal(a, b) {
		return nil
	}
	return []manifest.Path{path}
}
