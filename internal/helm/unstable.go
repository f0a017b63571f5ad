package helm

import (
	"cmp"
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

// addVariant renders again with every unstable call flipped, and gives the
// output that variant if its objects differ.
func (rel *release) addVariant(output *Output, run *execution) diag.List {
	if len(run.unstable) == 0 {
		return nil
	}
	variant, ok := rel.variant(rel.values.merged, everyCall)
	if !ok {
		made := run.unstable[0]
		at := rel.chart.sites[made.site].position()
		return diag.List{diag.Errorf(code.UnstableOutput, at, "whether the chart renders at all depends on the result of %s", made.function).
			WithHint("set the chart value that makes the call needless, or patch the chart")}
	}
	if len(compare(output.Objects, variant)) == 0 {
		return nil
	}
	// A variant with no objects must not be nil, which means stable.
	output.Variant = append([]*manifest.Object{}, variant...)
	output.causes = sync.OnceValue(func() (causes []cause) {
		for _, made := range run.unstable {
			alone, ok := rel.variant(rel.values.merged, func(c call) bool { return c == made })
			if !ok {
				continue
			}
			at := rel.chart.sites[made.site].position()
			causes = append(causes, cause{function: made.function, position: at, changes: compare(output.Objects, alone)})
		}
		return causes
	})
	return nil
}

func everyCall(call) bool { return true }

// variant returns the objects that result when flip selects calls, and whether the chart still renders.
func (rel *release) variant(values map[string]any, flip func(call) bool) ([]*manifest.Object, bool) {
	run, err := rel.rerender(values, flip)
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
		problem := changed.problem(position, functions)
		problem.Hint = waysOut(outputs, changed.object, functions)
		problems.Add(problem)
	}
	return problems
}

func (c change) problem(position diag.Position, functions []string) diag.Problem {
	name := c.object.String()
	fields := make([]string, len(c.fields))
	for i, field := range c.fields {
		fields[i] = cmp.Or(field.String(), "the set of fields")
	}
	if slices.Contains(fields, "metadata.name") {
		name = c.object.Kind()
	}
	var what string
	switch len(fields) {
	case 0:
		what = name + " comes and goes"
	case 1:
		what = name + ": " + fields[0] + " changes"
	default:
		what = name + ": " + diag.Enumerate(fields, 3) + " change"
	}
	called := "an unstable function"
	if len(functions) > 0 {
		called = strings.Join(functions, " and ")
	}
	return diag.Errorf(code.UnstableOutput, position, "%s from one render to the next, because the chart calls %s", what, called)
}

// waysOut says how to make an object stable, given the functions that it depends on.
func waysOut(outputs []*Output, object *manifest.Object, functions []string) string {
	const others = ",\nreplace the field with a patch, or leave the object out with exclude"
	if slices.Contains(functions, "keys") || slices.Contains(functions, "values") {
		return "add | sortAlpha in the template (chart.patches can, for a pulled chart)" + others
	}
	if advice := SecretAdvice(outputs, object); advice != "" {
		return advice + "\nsupply that Secret from a SOPS file or a secrets operator"
	}
	return "set the chart value that supplies it (often one that names an existing Secret)" + others
}

// blame returns the causes that fit a change best: those that change the same
// field of the same object, or else the same object, or else anything.
func blame(outputs []*Output, changed change) (best []cause) {
	bestFit := anyChange
	for _, output := range outputs {
		if output == nil || output.causes == nil {
			continue
		}
		for _, cause := range output.causes() {
			fit := noChange
			for _, other := range cause.changes {
				fit = max(fit, changed.resemblance(other))
			}
			if fit > bestFit {
				best = nil
				bestFit = fit
			}
			if fit == bestFit {
				best = append(best, cause)
			}
		}
	}
	return best
}

// likeness says how alike two changes are. More is closer.
type likeness int

const (
	noChange likeness = iota
	anyChange
	sameSource
	sameObject
	sameField
)

// resemblance compares a change in a final object with one in a chart's own output.
func (c change) resemblance(raw change) likeness {
	unpatched := asRendered(c.object)
	if c.object.Source != raw.object.Source {
		return anyChange
	}
	if !manifest.Equal(unpatched, raw.object.Fields) {
		return sameSource
	}
	for _, field := range c.fields {
		followed := field.Follow(c.object.Fields, unpatched)
		if slices.ContainsFunc(raw.fields, func(p manifest.Path) bool { return slices.Equal(p, followed) }) {
			return sameField
		}
	}
	return sameObject
}
