package load

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// release decodes an entry of a component's helm field.
func (d *decoder) release(n *node) spec.Release {
	values := n.get("values").data()
	if values.Fields == nil {
		// Without values, a problem with a value is reported at the release.
		values.Locate = n.locate
	} else {
		values.Locate = d.locateValues(n.get("values"))
	}
	var unchecked []string
	for _, item := range n.get("uncheckedValues").items() {
		unchecked = append(unchecked, item.text())
	}
	return spec.Release{
		Name:              n.get("release").textOr(n.key),
		Chart:             d.chart(n.get("chart")),
		Engine:            spec.HelmEngine(n.get("engine").textOr(string(d.helmEngine))),
		ValuesFiles:       d.paths(n.get("valuesFiles")),
		Values:            values,
		Hooks:             spec.HookMode(n.get("hooks").textOr(string(spec.HooksOrdered))),
		RenderAs:          spec.RenderAs(n.get("renderAs").text()),
		CRDs:              n.get("crds").flag(true),
		SkipSchema:        n.get("skipSchema").flag(false),
		AllowLookup:       n.get("allowLookup").flag(false),
		SkipsFinalNewline: !n.get("finalNewline").flag(true),
		UncheckedValues:   unchecked,
		Position:          n.position(),
	}
}

// locateValues finds a release's values. A component that wraps a chart passes on the instance's
// config.values, and a mistake there is at the platform's line, not at the line that passes it on.
func (d *decoder) locateValues(values *node) manifest.Locator {
	given := d.config.get("values")
	return func(path manifest.Path) diag.Position {
		setting, isGiven := given.find(path)
		value, isValue := values.find(path)
		if len(path) > 0 && isGiven && isValue && manifest.Equal(setting.plain(), value.plain()) {
			return setting.position()
		}
		return values.locate(path)
	}
}
