package load

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

func (d *platformDecoder) policy(n *node) spec.Policy {
	policy := spec.Policy{
		Name:     n.key,
		Match:    d.target(n.get("match")),
		Message:  n.get("message").text(),
		Severity: diag.Severity(n.get("severity").textOr(string(diag.Error))),
		Position: n.position(),
	}
	for _, text := range n.get("except").names() {
		selector, err := spec.ParseSelector(text.Value)
		d.problems.Add(diag.From(err, text.Position)...)
		policy.Except = append(policy.Except, selector)
	}
	return policy
}
