package manifest

import (
	"maps"
	"slices"
)

// Differences returns the paths at which two values differ, in order. A null counts
// as no field, as it does for the API server. Lists of two lengths differ as a whole.
func Differences(a, b any) []string { return appendDifferences(nil, nil, a, b) }

func appendDifferences(paths []string, at Path, a, b any) []string {
	if Equal(a, b) {
		return paths
	}
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isMapA && isMapB:
		for _, key := range slices.Sorted(maps.Keys(Merge(mapA, mapB))) {
			paths = appendDifferences(paths, at.Key(key), mapA[key], mapB[key])
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			paths = appendDifferences(paths, at.Index(i), listA[i], listB[i])
		}
	default:
		paths = append(paths, at.String())
	}
	return paths
}
