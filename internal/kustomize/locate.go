package kustomize

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Kustomize does not say which line set a field. This file finds the line by
// running Kustomize again with fewer steps, and only when a message needs it.

// objectsAfter returns the fields of each object, by token, once the given number
// of steps has run. The map is empty if Kustomize fails with only those steps.
func (p *plan) objectsAfter(steps int) map[string]map[string]any {
	return p.snapshots.Do(steps, func() map[string]map[string]any {
		results, _ := p.results(variant{steps: steps})
		objects := make(map[string]map[string]any, len(results))
		for _, result := range results {
			objects[result.token] = result.fields
		}
		return objects
	})
}

// locate returns the line of the last step that changed a field of a result.
func (p *plan) locate(result built, path manifest.Path) diag.Position {
	for i, s := range slices.Backward(p.steps) {
		// If no later step changed the field, the first step did.
		if i == 0 || p.changesFrom(i, result, path) {
			return s.position(path, result.fields)
		}
	}
	return p.root.at.position()
}

// changesFrom reports whether a field of a result had another value before the
// step with the given index.
func (p *plan) changesFrom(index int, result built, path manifest.Path) bool {
	before, existed := p.objectsAfter(index)[result.token]
	if !existed {
		return false
	}
	was, _ := path.Follow(result.fields, before).Get(before)
	final, _ := path.Get(result.fields)
	return !manifest.Equal(was, final)
}

// position returns the line of the step, or of its patch, that sets a field.
func (s *step) position(path manifest.Path, fields map[string]any) diag.Position {
	switch patch := s.patchValue().(type) {
	case map[string]any: // A strategic merge patch.
		return s.patch.Locate(followInPatch(path, fields, patch))
	case []any: // A JSON patch.
		operations := make([]spec.Operation, len(patch))
		for i, item := range patch {
			operations[i] = spec.Operation{
				Op:       manifest.TextAt(item, "op"),
				Path:     manifest.TextAt(item, "path"),
				From:     manifest.TextAt(item, "from"),
				Position: s.patch.Locate(manifest.Path{}.Index(i)),
			}
		}
		return lastOperationOn(path, operations).Or(s.at.position())
	}
	return s.at.position()
}
