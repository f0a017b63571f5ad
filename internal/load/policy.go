package load

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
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
			d.problems.Add(diag.Warnf(code.UnmatchedTarget, text.Position, "the exception %q of the policy %q selects no instance", text.Value, n.key).
				WithHint("write CLUSTER, CLUSTER/NAME or CLUSTER/PROJECT/NAME, with * for any; `platen list` shows them"))
		}
		policy.Except = append(policy.Except, selector)
	}
	required, err := d.requirementOf(n)
	if err != nil {
		problem := diag.From(err, n.get("require").position())[0]
		problem.Message = fmt.Sprintf("the policy %q %s", n.key, problem.Message)
		d.problems.Add(problem)
		return policy
	}
	policy.Require = required.check
	policy.Digest = required.digest
	return policy
}

// policyRule is what a spec.Policy takes from a requirement.
type policyRule struct {
	check  func(fields map[string]any) []spec.Violation
	digest string
}

// ruleOf returns the rule of an entry of policies that still has its CUE value.
func ruleOf(policy *node) (policyRule, error) {
	required, err := newRequirement(policy.get("require").value)
	if err != nil {
		return policyRule{}, err
	}
	return policyRule{check: required.check, digest: required.digest}, nil
}

// selects reports whether selector matches any instance, even one that is disabled
// or that platen generates.
func (d *platformDecoder) selects(selector spec.Selector) bool {
	// A disabled project's instances are not known, so only CLUSTER/PROJECT is compared.
	projectSelector := selector[:min(2, len(selector))]
	for name, s := range d.drafts {
		if selector.Matches(spec.Address{Cluster: name, Name: spec.NamespacesInstance}) {
			return true
		}
		if slices.ContainsFunc(s.cluster.Instances, func(i *spec.Instance) bool { return selector.Matches(i.Address) }) {
			return true
		}
		for address := range s.disabled {
			matchesProject := address.Name == "" && projectSelector.Matches(address)
			if selector.Matches(address) || matchesProject {
				return true
			}
		}
	}
	return false
}

// checkMatch warns of a misspelt kind or a wrong group, which would turn the policy
// off. It compares with the built-in kinds and not with the rendered objects,
// because a policy may guard against objects that do not exist yet.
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
		kinds = append(kinds, api.Kind)
		if api.Kind == match.Kind {
			groups = append(groups, group)
		}
	}
	// A group with a dot may belong to a CRD, whose kinds are not known here.
	if strings.Contains(match.Group, ".") {
		return
	}
	isBuiltIn := len(groups) > 0
	var field, meant string
	switch {
	case !isBuiltIn:
		field = "kind"
		meant = diag.Closest(match.Kind, kinds)
	case match.Group != "" && !slices.Contains(groups, match.Group):
		field = "group"
		meant = groups[0]
	}
	if meant == "" {
		return
	}
	d.problems.Add(diag.Warnf(code.UnmatchedTarget, n.get(field).position(), "the policy %q matches no built-in kind: %s", policy.Name, match).
		WithHint("did you mean %s? For a custom kind, give its group too", meant))
}
