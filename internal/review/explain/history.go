package explain

import (
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// History is how an object, or the part of it at Field, came to be.
type History struct {
	Object *manifest.Object
	// Field is empty for the whole object.
	Field manifest.Path
	// Origin is the line of the source that made the object or field. It is not
	// valid for a field that only a step added.
	Origin diag.Position
	// Steps are the steps that changed the object or field, oldest first.
	Steps []Step
	// Settings are the platform's settings that the field's value comes from. The caller fills them in.
	Settings []spec.Text
}

// Positions returns the lines that had a part in the field's value, oldest first.
func (h History) Positions() []diag.Position {
	positions := []diag.Position{h.Origin}
	for _, step := range h.Steps {
		for _, change := range step.Changes {
			positions = append(positions, change.Position)
		}
	}
	return positions
}

// Step is what one step changed.
type Step struct {
	Name    string
	Changes []Change
	// Omitted counts the changes beyond maxChanges.
	Omitted int
}

// Change is one field that a step set or removed.
type Change struct {
	Path     manifest.Path
	From, To Value
	// Position is not valid for a change that platen makes by itself.
	Position diag.Position
}

// Value is manifest data. Exists tells a missing field from a null.
type Value struct {
	Data   any
	Exists bool
}

func valueAt(path manifest.Path, data any) Value {
	inner, exists := path.Get(data)
	return Value{Data: inner, Exists: exists}
}

// maxChanges keeps one step readable. Asking for a field narrows the list.
const maxChanges = 20

// Trace returns the history of a field, or of the object if field is empty.
func Trace(object *manifest.Object, field manifest.Path) (History, error) {
	history := History{Object: object, Field: field}
	// The walk goes from the last step to the first. path follows the field,
	// because a list item may have had another index before a step.
	after := object.Fields
	path := field
	for _, step := range slices.Backward(object.Steps) {
		earlier := path.Follow(after, step.Before)
		changes := compare(path, valueAt(earlier, step.Before), valueAt(path, after))
		if len(changes) > 0 {
			history.Steps = append(history.Steps, located(step, changes))
		}
		after = step.Before
		path = earlier
	}
	slices.Reverse(history.Steps)
	if valueAt(path, after).Exists {
		source := manifest.Object{Fields: after, Source: object.Source, Origin: object.Origin}
		history.Origin = source.Locate(path).Or(diag.Position{File: object.Source})
	} else if len(history.Steps) == 0 {
		return history, noField(object, field)
	}
	return history, nil
}

// located returns the first maxChanges changes, each with the line that caused it.
func located(step manifest.Step, changes []Change) Step {
	shown := changes[:min(len(changes), maxChanges)]
	for i, change := range shown {
		// A removed item is located by its list, because another item may have
		// moved up to the same index.
		path := change.Path
		last := len(path) - 1
		if !change.To.Exists && path[last].IsIndex {
			path = path[:last]
		}
		if step.Locate != nil {
			shown[i].Position = step.Locate(path)
		}
	}
	return Step{Name: step.Name, Changes: shown, Omitted: len(changes) - len(shown)}
}

// noField returns an error for the first part of field that the object lacks.
func noField(object *manifest.Object, field manifest.Path) error {
	known := len(field) - 1
	for !valueAt(field[:known], object.Fields).Exists {
		known--
	}
	problem := diag.Errorf(code.NothingSelected, diag.Position{}, "%s has no field %s", object, field[:known+1])
	switch parent := valueAt(field[:known], object.Fields).Data.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(parent))
		return problem.WithHint("%s", diag.Suggest(field[known].Key, keys, "the fields there are "+diag.Enumerate(keys, 12)))
	case []any:
		return problem.WithHint("%s is a list of length %d; its first item is %[1]s[0]", field[:known], len(parent))
	default:
		return problem.WithHint("%s is %s", field[:known], manifest.TypeName(parent))
	}
}

// compare lists the differences below path. An added value is listed leaf by
// leaf, because each leaf may come from another line. A removed value is one change.
func compare(path manifest.Path, from, to Value) (changes []Change) {
	if from.Exists == to.Exists && manifest.Equal(from.Data, to.Data) {
		return nil
	}
	switch now := to.Data.(type) {
	case map[string]any:
		was, wasMap := from.Data.(map[string]any)
		isAddedWithFields := from.Data == nil && len(now) > 0
		if wasMap || isAddedWithFields {
			return compareMaps(path, was, now)
		}
	case []any:
		was, wasList := from.Data.([]any)
		if wasList || from.Data == nil {
			changes = compareLists(path, was, now)
		}
	}
	if len(changes) == 0 {
		return []Change{{Path: path, From: from, To: to}}
	}
	return changes
}

func compareMaps(path manifest.Path, was, now map[string]any) (changes []Change) {
	for _, key := range slices.Sorted(maps.Keys(manifest.Merge(was, now))) {
		from := valueAt(manifest.Keys(key), was)
		to := valueAt(manifest.Keys(key), now)
		changes = append(changes, compare(path.Key(key), from, to)...)
	}
	return changes
}

// compareLists pairs items by name where they have one, and else by index.
func compareLists(path manifest.Path, was, now []any) (changes []Change) {
	paired := map[int]bool{}
	for i, item := range now {
		earlier := manifest.Path{}.Index(i).Follow(now, was)
		paired[earlier[0].Index] = true
		changes = append(changes, compare(path.Index(i), valueAt(earlier, was), Value{Data: item, Exists: true})...)
	}
	for i, item := range was {
		if !paired[i] {
			changes = append(changes, Change{Path: path.Index(i), From: Value{Data: item, Exists: true}})
		}
	}
	return changes
}
