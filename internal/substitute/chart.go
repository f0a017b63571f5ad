package substitute

import (
	"maps"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// ChartObject replaces variables only in what patches have added to an object of
// a chart. Flux substitutes in a HelmRelease, with its post-renderers, and never in
// the chart's output, which is often full of shell scripts.
func (v Variables) ChartObject(o *manifest.Object) (*manifest.Object, diag.List) {
	if len(v) == 0 || len(o.Steps) == 0 {
		return o, nil
	}
	e := escaper{rendered: o.Steps[0].Before, patched: o.Fields}
	e.inRendered = textsWithDollar(e.rendered)
	e.inPatched = textsWithDollar(e.patched)
	if maps.Equal(e.inRendered, e.inPatched) {
		return o, nil
	}
	return v.replaceIn(o, manifest.MapAt(e.escape(nil, e.patched)))
}

// escaper doubles each $ in the chart's own text, so that substitution gives that text back.
type escaper struct {
	// rendered is the object as the chart made it, and patched as it is now.
	rendered, patched map[string]any
	// inRendered and inPatched count their texts that hold a $.
	inRendered, inPatched map[string]int
}

// escape returns a copy of the value, which is at a path of the patched object.
func (e escaper) escape(at manifest.Path, value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, inner := range value {
			escapedKey := key
			if e.inRendered[key] > 0 {
				escapedKey = doubleDollars(key)
			}
			copied[escapedKey] = e.escape(at.Key(key), inner)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = e.escape(at.Index(i), item)
		}
		return copied
	case string:
		if e.isFromChart(at, value) {
			return doubleDollars(value)
		}
	}
	return value
}

// isFromChart reports whether the chart wrote the text at a path. A patch may have
// moved the text, so its place decides only if a patch has added an equal text.
func (e escaper) isFromChart(at manifest.Path, text string) bool {
	if e.inPatched[text] <= e.inRendered[text] {
		return true
	}
	before, _ := at.Follow(e.patched, e.rendered).Get(e.rendered)
	return before == text
}

func doubleDollars(text string) string { return strings.ReplaceAll(text, "$", "$$") }
