package helm

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// cause is an unstable call and what it alone changes.
type cause struct {
	function string
	position diag.Position
	changes  []change
}

// change is an object that differs between two renderings.
type change struct {
	object *manifest.Object
	// fields is empty if the object is in only one of them.
	fields []manifest.Path
}

func (rel *release) addVariant(output *Output, run *execution) diag.List {
	if len(run.unstable) == 0 {
		return nil
	}
	variant, ok := rel.variant(func(call) bool { return true })
	if !ok {
		made := run.unstable[0]
		return diag.List{diag.Errorf(code.UnstableOutput, rel.chart.sites[made.site].position(), "whether the chart renders at all depends on the result of %s", made.function).
			WithHint("set the chart value that makes the call needless, or patch the chart")}
	}
	if len(compare(output.Objects, variant)) == 0 {
		return nil
	}
	output.Variant = append([]*manifest.Object{}, variant...)
	output.causes = sync.OnceValue(func() (causes []cause) {
		for _, made := range run.unstable {
			if alone, ok := rel.variant(func(c call) bool { return c == made }); ok {
				causes = append(causes, cause{made.function, rel.chart.sites[made.site].position(), compare(output.Objects, alone)})
			}
		}
		return causes
	})
	return nil
}

func (rel *release) variant(flip func(call) bool) ([]*manifest.Object, bool) {
	run, err := rel.rerender(rel.values.merged, flip)
	if err != nil {
		return nil, false
	}
	objects, problems := rel.objects(run)
	return objects, !problems.HasErrors()
}

// Unstable reports the objects that would change from one render to the next.
// final and variant are an instance's objects after exclude and patches, made
// from the Objects and from the Variant of its outputs.
func Unstable(outputs []*Output, final, variant []*manifest.Object) (problems diag.List) {
	for _, changed := range compare(final, variant) {
		var functions []string
		position := changed.object.Position()
		for i, cause := range blame(outputs, changed) {
			if i == 0 {
				position = cause.position
			}
			if !slices.Contains(functions, cause.function) {
				functions = append(functions, cause.function)
			}
		}
		problems.Add(changed.problem(position, functions))
	}
	return problems
}

func (c change) problem(position diag.Position, functions []string) diag.Problem {
	name, what := c.object.String(), "comes and goes"
	fields := make([]string, len(c.fields))
	for i, field := range c.fields {
		fields[i] = cmp.Or(field.String(), "the set of fields")
	}
	if slices.Contains(fields, "metadata.name") {
		name = c.object.Kind()
	}
	switch len(fields) {
	case 0:
	case 1:
		name, what = name+": "+fields[0], "changes"
	default:
		name, what = name+": "+diag.Enumerate(fields, 3), "change"
	}
	called := "an unstable function"
	if len(functions) > 0 {
		called = strings.Join(functions, " and ")
	}
	return diag.Errorf(code.UnstableOutput, position, "%s %s from one render to the next, because the chart calls %s", name, what, called).
		WithHint("%s,\nreplace the field with a patch, or leave the object out with exclude", firstWayOut(functions))
}

func firstWayOut(functions []string) string {
	if slices.Contains(functions, "keys") || slices.Contains(functions, "values") {
		return "add | sortAlpha in the template (chart.patches can, for a pulled chart)"
	}
	return "set the chart value that supplies it (often one that names an existing Secret)"
}

// blame returns the causes that fit a change best: those that change the same
// field of the same object, or else the same object, or else anything.
func blame(outputs []*Output, changed change) (best []cause) {
	bestFit := 1
	for _, output := range outputs {
		if output == nil || output.causes == nil {
			continue
		}
		for _, cause := range output.causes() {
			fit := 0
			for _, other := range cause.changes {
				fit = max(fit, changed.resemblance(other))
			}
			if fit > bestFit {
				best, bestFit = nil, fit
			}
			if fit == bestFit {
				best = append(best, cause)
			}
		}
	}
	return best
}

// resemblance compares a change in a final object with one in a chart's own output.
func (c change) resemblance(raw change) int {
	first := c.object.Fields
	if len(c.object.Steps) > 0 {
		first = c.object.Steps[0].Before
	}
	if c.object.Source != raw.object.Source {
		return 1
	}
	if !manifest.Equal(first, raw.object.Fields) {
		return 2
	}
	for _, field := range c.fields {
		followed := field.Follow(c.object.Fields, first)
		if slices.ContainsFunc(raw.fields, func(p manifest.Path) bool { return slices.Equal(p, followed) }) {
			return 4
		}
	}
	return 3
}

// compare pairs objects by identity, and those left over by source and kind,
// since it may be the name that differs. The order of objects means nothing.
func compare(objects, others []*manifest.Object) (changes []change) {
	pairings := []func(*manifest.Object) manifest.ID{
		(*manifest.Object).ID,
		func(o *manifest.Object) manifest.ID { return manifest.ID{GroupKind: o.GroupKind(), Name: o.Source} },
	}
	for _, key := range pairings {
		waiting := map[manifest.ID][]*manifest.Object{}
		for _, other := range others {
			waiting[key(other)] = append(waiting[key(other)], other)
		}
		var unpaired []*manifest.Object
		for _, object := range objects {
			candidates := waiting[key(object)]
			if len(candidates) == 0 {
				unpaired = append(unpaired, object)
				continue
			}
			waiting[key(object)] = candidates[1:]
			if !sameFields(object, candidates[0]) {
				changes = append(changes, change{object, differences(nil, object.Fields, candidates[0].Fields)})
			}
		}
		objects = unpaired
		others = slices.DeleteFunc(slices.Clone(others), func(o *manifest.Object) bool { return !slices.Contains(waiting[key(o)], o) })
	}
	for _, object := range slices.Concat(objects, others) {
		changes = append(changes, change{object: object})
	}
	return changes
}

// sameFields first tries identity, since equal documents are decoded only once.
func sameFields(a, b *manifest.Object) bool {
	return reflect.ValueOf(a.Fields).UnsafePointer() == reflect.ValueOf(b.Fields).UnsafePointer() || manifest.Equal(a.Fields, b.Fields)
}

func differences(path manifest.Path, a, b any) (paths []manifest.Path) {
	switch a := a.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(a))
		if b, ok := b.(map[string]any); ok && slices.Equal(keys, slices.Sorted(maps.Keys(b))) {
			for _, key := range keys {
				paths = append(paths, differences(path.Key(key), a[key], b[key])...)
			}
			return paths
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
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
