package kustomize

import (
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// site is a place in a user's file. Its line is looked up only when needed.
type site struct {
	locate manifest.Locator
	path   manifest.Path
}

func (s site) key(key string) site { return site{s.locate, s.path.Key(key)} }
func (s site) index(i int) site    { return site{s.locate, s.path.Index(i)} }

func (s site) below(path manifest.Path) site { return site{s.locate, slices.Concat(s.path, path)} }

func (s site) position() diag.Position {
	if s.locate == nil {
		return diag.Position{}
	}
	return s.locate(s.path)
}

func (s site) errorf(c code.Code, format string, args ...any) diag.Problem {
	return diag.Errorf(c, s.position(), format, args...)
}

func sortedKeys[V any](fields map[string]V) []string { return slices.Sorted(maps.Keys(fields)) }

// firstDifference returns the path of the first map key at which a and b differ.
func firstDifference(a, b map[string]any) manifest.Path {
	for _, key := range slices.Concat(sortedKeys(b), sortedKeys(a)) {
		if manifest.Equal(a[key], b[key]) {
			continue
		}
		path := manifest.Keys(key)
		if inner := manifest.MapAt(b, key); inner != nil {
			path = append(path, firstDifference(manifest.MapAt(a, key), inner)...)
		}
		return path
	}
	return nil
}

// isScalar reports whether value is neither a map nor a list.
func isScalar(value any) bool { return manifest.MapAt(value) == nil && manifest.ListAt(value) == nil }
