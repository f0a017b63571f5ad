//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"platen.dev/platen/internal/manifest"
)

// slip is a kind of mistake.
type slip string

const (
	misspelt    slip = "misspelt field"
	wrongType   slip = "wrong type"
	removed     slip = "removed"
	null        slip = "null"
	emptyString slip = "empty string"
	otherString slip = "other string"
	otherNumber slip = "other number"
	flipped     slip = "flipped"
	repeated    slip = "repeated item"
)

// mutation is a valid object with one change, which may or may not make it invalid.
type mutation struct {
	*manifest.Object
	choice
	field manifest.Path
}

// choice is a slip and the value that it leaves, if any.
type choice struct {
	slip  slip
	value any
}

func (m mutation) String() string {
	return fmt.Sprintf("%s %s: %s (%.60v)", m.Kind(), m.field, m.slip, m.value)
}

// mutate returns count mutations, drawn from all that the seeds have.
func mutate(random *rand.Rand, seeds []*manifest.Object, count int) []mutation {
	var all []mutation
	for _, seed := range seeds {
		for _, field := range fieldsOf(seed.Fields, nil) {
			// These say where the object goes, and so which schema applies.
			if slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.namespace"}, field.String()) {
				continue
			}
			old, _ := field.Get(seed.Fields)
			for _, choice := range choicesFor(old, !field[len(field)-1].IsIndex) {
				all = append(all, mutation{Object: seed, field: field, choice: choice})
			}
		}
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	all = all[:min(count, len(all))]
	for i, m := range all {
		fields, _ := m.change(m.Fields, m.field).(map[string]any)
		all[i].Object = &manifest.Object{Fields: fields}
	}
	return all
}

func fieldsOf(value any, at manifest.Path) (fields []manifest.Path) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields = append(append(fields, at.Key(key)), fieldsOf(value[key], at.Key(key))...)
		}
	case []any:
		for i, item := range value {
			fields = append(append(fields, at.Index(i)), fieldsOf(item, at.Index(i))...)
		}
	}
	return fields
}

func choicesFor(old any, isField bool) []choice {
	choices := []choice{{removed, nil}}
	if isField {
		choices = append(choices, choice{misspelt, nil}, choice{null, nil})
	}
	switch old := old.(type) {
	case string:
		choices = append(choices, choice{wrongType, true}, choice{wrongType, []any{old}}, choice{emptyString, ""},
			choice{otherString, old + "x"}, choice{otherString, "Not valid!"})
	case int64:
		choices = append(choices, choice{wrongType, false}, choice{otherString, fmt.Sprint(old)},
			choice{otherNumber, int64(-1)}, choice{otherNumber, int64(0)}, choice{otherNumber, int64(70000)})
	case bool:
		choices = append(choices, choice{wrongType, fmt.Sprint(old)}, choice{flipped, !old})
	case map[string]any:
		choices = append(choices, choice{wrongType, []any{old}})
	case []any:
		if len(old) > 0 {
			choices = append(choices, choice{wrongType, old[0]}, choice{repeated, append(slices.Clone(old), old[0])})
		}
	}
	return slices.DeleteFunc(choices, func(c choice) bool { return c.slip != removed && c.slip != misspelt && manifest.Equal(c.value, old) })
}

// change returns a copy of value with the mutation made at the path below it.
func (m mutation) change(value any, path manifest.Path) any {
	step := path[0]
	if items, ok := value.([]any); ok {
		items = slices.Clone(items)
		switch {
		case len(path) > 1:
			items[step.Index] = m.change(items[step.Index], path[1:])
		case m.slip == removed:
			return slices.Delete(items, step.Index, step.Index+1)
		default:
			items[step.Index] = m.value
		}
		return items
	}
	fields, _ := value.(map[string]any)
	switch {
	case len(path) > 1:
		return manifest.With(fields, m.change(fields[step.Key], path[1:]), step.Key)
	case m.slip == removed:
		return manifest.Without(fields, step.Key)
	case m.slip == misspelt:
		return manifest.With(manifest.Without(fields, step.Key), fields[step.Key], step.Key+"x")
	}
	return manifest.With(fields, m.value, step.Key)
}
