package load

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// edition returns the edition that settings name, or else the inherited one.
func (d *decoder) edition(settings *node, inherited spec.Edition) spec.Edition {
	n := settings.get("edition")
	if n == nil {
		return inherited
	}
	number, _ := n.scalar.(int64)
	if number < int64(spec.FirstEdition) || number > int64(spec.LatestEdition) {
		d.problems.Add(n.errorf(code.InvalidSetting, "this platen has no edition %d", number).
			WithHint("it has the editions %d to %d; a later one needs a later platen", spec.FirstEdition, spec.LatestEdition))
		return inherited
	}
	return spec.Edition(number)
}

// acceptances decodes an accept field.
func (d *decoder) acceptances(n *node) []spec.Acceptance {
	var acceptances []spec.Acceptance
	for _, entry := range n.sorted() {
		accepted := code.Code(entry.key)
		if !accepted.IsAcceptable() {
			d.problems.Add(notAcceptable(entry))
			continue
		}
		for _, target := range d.targets(entry) {
			acceptances = append(acceptances, spec.Acceptance{Code: accepted, Target: target})
		}
	}
	return acceptances
}

func notAcceptable(entry *node) diag.Problem {
	var known []string
	for _, c := range code.Acceptable() {
		known = append(known, string(c))
	}
	const hint = "accept takes the code that follows a warning about an instance, but not an error's or a policy's"
	return entry.errorf(code.InvalidSetting, "%q is not the code of a warning that can be accepted", entry.key).
		WithHint("%s", diag.Suggest(entry.key, known, hint))
}
