package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// checkPolicies reports the objects and Pods that a ValidatingAdmissionPolicy refuses.
func checkPolicies(ns *namespace) []cross.Finding {
	if !ns.policies.hasBindings {
		return nil
	}
	var findings []cross.Finding
	for _, r := range requestsIn(ns) {
		// A policy with several bindings would otherwise report one fault several times.
		refusedBy := map[*validatingPolicy]bool{}
		for _, b := range r.bindings {
			if refusedBy[b.policy] || !r.matches(b.policy.MatchConstraints) || !r.matches(b.MatchResources) {
				continue
			}
			found := judge(ns, r, b)
			refusedBy[b.policy] = len(found) > 0
			findings = append(findings, found...)
		}
	}
	return findings
}

// judge returns what a binding refuses a request for, with the first parameter that does.
func judge(ns *namespace, r *request, b *binding) []cross.Finding {
	params := []parameter{{}}
	if b.takesParams() {
		params = ns.policies.paramsFor(b, ns.name)
	}
	if source, isMissing := ns.policies.missingParam(b, ns.name); isMissing {
		finding := r.owner.Warnf(code.AdmissionPolicy, r.path, "%s refuses %s: its parameter %s is missing", b.policy.object, r.subject, source)
		return []cross.Finding{finding.WithHint("%s\nrender the parameter, or list it in the cluster's existing", b.describe(parameter{}))}
	}
	for _, param := range params {
		var findings []cross.Finding
		for _, f := range b.policy.refusals(input{object: r.object, params: param.view, namespace: r.namespace, request: r.details()}) {
			finding := r.owner.Warnf(code.AdmissionPolicy, slices.Concat(r.path, f.path), "%s refuses %s: %s", b.policy.object, r.subject, diag.OneLine(f.reason))
			findings = append(findings, finding.WithHint("%s", b.describe(param)))
		}
		if len(findings) > 0 {
			return findings
		}
	}
	return nil
}

// describe says where to find the binding and the parameter that are behind a refusal.
func (b *binding) describe(param parameter) string {
	text := fmt.Sprintf("%s, in the instance %s, enforces the policy", b.object, b.object.Instance.Address.Local())
	if param.object != nil {
		text += " with the parameters in " + param.object.ID.String()
	}
	return text
}

// refusal is one reason for which a policy refuses an object.
type refusal struct {
	reason string
	// path leads from the judged object to the field that settled it.
	path manifest.Path
}

// refusals returns the reasons for which the policy is certain to refuse a request.
func (p *validatingPolicy) refusals(in input) []refusal {
	program := p.program()
	if len(program.faults) > 0 {
		return nil
	}
	// The server gives match conditions no Namespace, in some versions.
	beforeMatch := in
	beforeMatch.namespace = unknown{}
	var failed []outcome
	for _, condition := range program.conditions {
		result := program.run(condition, beforeMatch)
		if result.failure != "" {
			failed = append(failed, result)
		} else if result.value != types.True {
			return nil
		}
	}
	if len(failed) > 0 {
		return p.refusalsForFailure("a match condition", failed[0])
	}
	var refusals []refusal
	for i, validation := range p.Validations {
		result := program.run(program.validations[i], in)
		if result.failure != "" {
			refusals = append(refusals, p.refusalsForFailure("the expression "+validation.Expression, result)...)
		} else if result.value == types.False {
			computed, _ := program.run(program.messages[i], in).value.(types.String)
			reason := cmp.Or(strings.TrimSpace(string(computed)), validation.Message, "it wants "+validation.Expression)
			refusals = append(refusals, refusal{reason: reason, path: result.path})
		}
	}
	return refusals
}

// refusalsForFailure applies the policy's failurePolicy to an expression that ends in an error.
func (p *validatingPolicy) refusalsForFailure(what string, result outcome) []refusal {
	if !p.failsClosed() {
		return nil
	}
	return []refusal{{reason: what + " fails with: " + result.failure, path: result.path}}
}

func (p *validatingPolicy) failsClosed() bool {
	return p.FailurePolicy == nil || *p.FailurePolicy == registrationv1.Fail
}
