// Package policy checks an instance's objects against the platform's policies.
package policy

import (
	"fmt"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// maxLocated bounds the problems of one policy in one instance, because
// finding a line can mean parsing a large file again.
const maxLocated = 50

// Check reports each field of the objects that fails a policy.
func Check(policies []spec.Policy, instance *spec.Instance, objects []*manifest.Object) diag.List {
	var problems diag.List
	for _, policy := range policies {
		isExempt := slices.ContainsFunc(policy.Except, func(s spec.Selector) bool { return s.Matches(instance.Address) })
		if !isExempt {
			problems.Add(check(policy, objects)...)
		}
	}
	return problems
}

// check applies one policy. Beyond maxLocated problems, it only counts the failures.
func check(policy spec.Policy, objects []*manifest.Object) (problems diag.List) {
	hidden := 0
	for _, object := range objects {
		if !policy.Match.Matches(object) {
			continue
		}
		for _, violation := range policy.Require(object.Fields) {
			if len(problems) == maxLocated {
				hidden++
				continue
			}
			problem := diag.Problem{
				Severity: policy.Severity,
				Code:     code.Policy,
				Position: object.Locate(violation.Path),
				Message:  fmt.Sprintf("%s fails the policy %q: %s", object, policy.Name, violation.Reason),
				Hint:     hint(policy),
			}
			problems.Add(problem.Naming(policy.Position))
		}
	}
	if hidden > 0 {
		problems.Add(diag.Problem{
			Severity: policy.Severity,
			Code:     code.Policy,
			Position: policy.Position,
			Message:  fmt.Sprintf("%d more fields fail the policy %q", hidden, policy.Name),
			Hint:     "correct the others and render again",
		})
	}
	return problems
}

// hint says what to do about a failure, and where the policy is written.
func hint(policy spec.Policy) string {
	if policy.Message == "" {
		return fmt.Sprintf("change the object, or list the instance under the policy's except (%s)", policy.Position)
	}
	return fmt.Sprintf("%s (%s)", policy.Message, policy.Position)
}
