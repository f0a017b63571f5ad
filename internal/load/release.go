package load

import "platen.dev/platen/internal/spec"

func (d *decoder) release(n *node) spec.Release {
	values := n.get("values").data()
	if values.Fields == nil {
		values.Locate = n.locate
	}
	return spec.Release{
		Name:        n.get("release").textOr(n.key),
		Chart:       d.chart(n.get("chart")),
		ValuesFiles: d.paths(n.get("valuesFiles")),
		Values:      values,
		Hooks:       spec.HookMode(n.get("hooks").textOr(string(spec.HooksOrdered))),
		CRDs:        n.get("crds").flag(true),
		SkipSchema:  n.get("skipSchema").flag(false),
		Position:    n.position(),
	}
}
