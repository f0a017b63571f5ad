package load

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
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
	d.checkMatch(n.get("match"), policy)
	for _, text := range n.get("except").names() {
		selector, err := spec.ParseSelector(text.Value)
		d.problems.Add(diag.From(err, text.Position)...)
		if err == nil && !d.selects(selector) {
			d.problems.Add(diag.Warnf(text.Position, "the exception %q of the policy %q selects no instance", text.Value, n.key).
				WithHint("write CLUSTER, CLUSTER/NAME or CLUSTER/PROJECT/NAME, with * for any; `platen list` shows them"))
		}
		policy.Except = append(policy.Except, selector)
	}
	required, err := newRequirement(n.get("require").value)
	if err != nil {
		problem := diag.From(err, n.get("require").position())[0]
		problem.Message = fmt.Sprintf("the policy %q %s", n.key, problem.Message)
		d.problems.Add(problem)
		return policy
	}
	policy.Require, policy.Digest = required.check, required.digest
	return policy
}

// selects counts disabled and generated instances too.
func (d *platformDecoder) selects(selector spec.Selector) bool {
	for name, s := range d.sites {
		if selector.Matches(spec.Address{Cluster: name, Name: spec.NamespacesInstance}) ||
			slices.ContainsFunc(s.cluster.Instances, func(i *spec.Instance) bool { return selector.Matches(i.Address) }) {
			return true
		}
		for address := range s.disabled {
			if selector.Matches(address) || address.Name == "" && selector[:min(2, len(selector))].Matches(address) {
				return true
			}
		}
	}
	return false
}

// checkMatch looks for a slip that would turn a policy off. That it matches
// nothing is no sign of one: a policy also guards against objects yet to come.
func (d *platformDecoder) checkMatch(n *node, policy spec.Policy) {
	match := policy.Match
	if match.Kind == "" || match.Optional || strings.Contains(match.Kind+match.Group, "*") {
		return
	}
	var kinds, groups []string
	for _, api := range kube.APIs() {
		group := api.Group
		if group == "" {
			group = manifest.CoreGroup
		}
		if kinds = append(kinds, api.Kind); api.Kind == match.Kind {
			groups = append(groups, group)
		}
	}
	isCustom := strings.Contains(match.Group, ".")
	field, meant := "kind", diag.Closest(match.Kind, kinds)
	switch {
	case len(groups) > 0 && match.Group != "" && !isCustom && !slices.Contains(groups, match.Group):
		field, meant = "group", groups[0]
	case len(groups) > 0 || isCustom || meant == "":
		return
	}
	d.problems.Add(diag.Warnf(n.get(field).position(), "the policy %q matches no built-in kind: %s", policy.Name, match).
		WithHint("did you mean %s? For a custom kind, give its group too", meant))
}
