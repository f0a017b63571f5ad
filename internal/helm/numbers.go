package helm

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// checkNumbers warns of whole numbers that are changed or misprinted because Helm reads them as floats.
func (rel *release) checkNumbers(run *execution, objects []*manifest.Object) (problems diag.List) {
	for _, layer := range rel.values.layers {
		manifest.Walk(layer.Fields, func(path manifest.Path, value any) {
			number, ok := value.(int64)
			fitsFloat := int64(float64(number)) == number
			if !ok || fitsFloat || rel.isUnchecked(path) {
				return
			}
			// A later layer may have replaced the number.
			final, _ := path.Get(rel.values.merged)
			if final == float64(number) {
				problems.Add(diag.Warnf(code.ValueNumber, rel.valuePosition(path), "value %s has more digits than Helm keeps, so the chart gets another number", path).
					WithHint("write it as a string, in quotes"))
			}
		})
	}
	return append(problems, rel.checkExponents(run, objects)...)
}

// checkExponents finds 1000000 printed as 1e+06 within text. As a number of its
// own it does no harm, since it is read back as 1000000.
func (rel *release) checkExponents(run *execution, objects []*manifest.Object) (problems diag.List) {
	found := false
	for _, text := range run.texts {
		found = found || hasExponent(text)
	}
	if !found {
		return nil
	}
	// Templates may have changed the values of run, even into a cycle.
	fresh, err := rel.prepare(rel.values.merged)
	if err != nil {
		return diag.List{rel.mergeProblem()}
	}
	reported := map[float64]bool{}
	for _, values := range []map[string]any{rel.values.merged, fresh.values()} {
		manifest.Walk(values, func(path manifest.Path, value any) {
			number, ok := value.(float64)
			if !ok || math.Abs(number) < 1e6 || number != math.Trunc(number) || reported[number] {
				return
			}
			object, field := findText(objects, fmt.Sprint(number))
			reported[number] = true
			if object != nil && !rel.isUnchecked(path) {
				problems.Add(exponentProblem(rel.valuePosition(path), path, number, object, field))
			}
		})
	}
	return problems
}

// hasExponent reports whether text holds e+0 or e+1. It searches for the plus sign,
// which is far rarer than the letter.
func hasExponent(text string) bool {
	for {
		before, after, found := strings.Cut(text, "+")
		if !found {
			return false
		}
		if strings.HasSuffix(before, "e") && (strings.HasPrefix(after, "0") || strings.HasPrefix(after, "1")) {
			return true
		}
		text = after
	}
}

func exponentProblem(position diag.Position, path manifest.Path, number float64, object *manifest.Object, field manifest.Path) diag.Problem {
	if manifest.HoldsSecrets(object.Fields) {
		return diag.Warnf(code.ValueNumber, position, "value %s is printed with an exponent in %s of %s", path, field, object).
			WithHint("Helm reads every number as a float; write it as a string, in quotes")
	}
	return diag.Warnf(code.ValueNumber, position, "value %s is printed as %v in %s of %s", path, number, field, object).
		WithHint("Helm reads every number as a float; write it as a string: %q", strconv.FormatFloat(number, 'f', -1, 64))
}

// findText returns the first field whose text holds the printed number.
func findText(objects []*manifest.Object, printed string) (found *manifest.Object, field manifest.Path) {
	for _, object := range objects {
		if object.IsCRD() {
			continue
		}
		manifest.Walk(object.Fields, func(path manifest.Path, value any) {
			text, _ := value.(string)
			before, _, ok := strings.Cut(text, printed)
			if !ok || found != nil {
				return
			}
			endsAnotherNumber := strings.TrimRight(before, "0123456789.") != before
			if !endsAnotherNumber {
				found = object
				field = slices.Clone(path)
			}
		})
	}
	return found, field
}
