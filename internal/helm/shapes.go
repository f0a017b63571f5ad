package helm

import (
	"maps"
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// checkShapes reports values whose type does not fit the default. Helm at most logs a line.
func (rel *release) checkShapes() (problems diag.List) {
	manifest.Walk(rel.values.merged, func(path manifest.Path, value any) {
		if len(path) == 0 || value == nil || rel.isUnchecked(path) {
			return
		}
		key := path[len(path)-1].Key
		fault, hint := rel.chart.declared().at(path).misfit(key, value)
		if fault != "" {
			problem := diag.Warnf(code.ValueShape, rel.valuePosition(path), "value %s is %s, %s", path, manifest.TypeName(value), fault)
			problem.Entry = path.String()
			problems.Add(problem.WithHint("%s", hint))
		}
	})
	return problems
}

// misfit says how a value fails to fit its declaration. The fault is "" if it fits.
func (d *declaration) misfit(key string, value any) (fault, hint string) {
	fields, isMap := value.(map[string]any)
	defaults := manifest.MapAt(d.value)
	_, isBool := value.(bool)
	switch {
	case d.chart != nil:
		// mergeProblem reports a subchart's values that are not a map.
	case d.switches != "" && !isBool:
		return "so Helm ignores it in deciding whether to render subchart " + d.switches, "write true or false, without quotes"
	case (d.value == true || d.value == false) && value == "false":
		return `and a template takes "false" for true`, "write false, without quotes"
	case isVersion(key) && isFraction(value) && manifest.TypeName(d.value) == "a string":
		return "so a version such as 1.10 becomes 1.1", "write it as a string, in quotes"
	case len(defaults) > 0 && !isMap:
		return "but the chart's default is a map", "its keys are " + diag.Enumerate(slices.Sorted(maps.Keys(defaults)), 5)
	case len(fields) > 0 && defaults == nil && !isPlaceholder(d.value):
		return "but the chart's default is " + manifest.TypeName(d.value), "see the chart's values.yaml for the form it takes"
	}
	return "", ""
}

func isVersion(key string) bool {
	return key == "tag" || strings.HasSuffix(strings.ToLower(key), "version")
}

func isFraction(value any) bool {
	number, ok := value.(float64)
	return ok && number != math.Trunc(number)
}

// isPlaceholder reports whether a default is empty. Charts often give those the wrong type.
func isPlaceholder(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0
	}
	return value == nil || value == "" || value == false
}

// mergeProblem explains the one way in which merging values fails, without
// Helm's message, which holds the value.
func (rel *release) mergeProblem() diag.Problem {
	problem := diag.Errorf(code.InvalidChart, rel.chartPosition(), "the defaults of chart %s give a subchart something other than a map", rel.chart.root.name)
	manifest.Walk(rel.values.merged, func(path manifest.Path, value any) {
		_, isMap := value.(map[string]any)
		if !isMap && rel.chart.declared().at(path).chart != nil {
			problem = diag.Errorf(code.InvalidValue, rel.valuePosition(path), "value %s is %s, but the values of a subchart must be a map", path, manifest.TypeName(value))
		}
	})
	return problem.WithHint("to turn a subchart off, set the condition that Chart.yaml gives it")
}
