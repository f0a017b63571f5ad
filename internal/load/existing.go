package load

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// existing decodes a cluster's existing. platen never sees those objects, so it
// refuses the conditions that only an object itself could meet.
func (d *decoder) existing(n *node) spec.Existing {
	for _, item := range n.items() {
		if selector := item.get("annotationSelector"); selector != nil {
			d.problems.Add(selector.errorf(code.InvalidSetting, "existing cannot pick by annotations, because a reference does not give them").
				WithHint("pick by kind, namespace and name"))
		}
		if selector := item.get("labelSelector"); selector != nil && item.get("kind").text() != "Pod" {
			d.problems.Add(selector.errorf(code.InvalidSetting, "existing can pick only Pods by labels, because other objects are referred to by name").
				WithHint(`set kind: "Pod", or pick by kind, namespace and name`))
		}
	}
	return spec.Existing{IsGiven: n != nil, Targets: d.targets(n)}
}
