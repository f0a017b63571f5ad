package admission

import (
	"slices"
	"strings"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

const (
	policyKind         = "ValidatingAdmissionPolicy"
	bindingKind        = "ValidatingAdmissionPolicyBinding"
	mutatingPolicyKind = "MutatingAdmissionPolicy"
)

func registrationKind(kind string) manifest.GroupKind {
	return manifest.GroupKind{Group: registrationv1.GroupName, Kind: kind}
}

// policies are the admission policies of a cluster. They are parsed and compiled
// only when a namespace has to be checked again.
type policies struct {
	cluster     *cluster
	hasBindings bool

	// denying returns the bindings that refuse what their policy fails.
	denying func() []*binding
	byName  parallel.Once[string, *validatingPolicy]
	byKind  parallel.Once[manifest.GroupKind, []*binding]
	mutated parallel.Once[manifest.GroupKind, bool]
	params  parallel.Once[paramKey, []parameter]
}

// validatingPolicy is a rendered ValidatingAdmissionPolicy.
type validatingPolicy struct {
	object *cross.Object
	registrationv1.ValidatingAdmissionPolicySpec
	program func() *program
}

// binding is a rendered ValidatingAdmissionPolicyBinding with its policy.
type binding struct {
	object *cross.Object
	registrationv1.ValidatingAdmissionPolicyBindingSpec
	policy *validatingPolicy
}

func newPolicies(c *cluster) *policies {
	bindings := c.OfKind(registrationKind(bindingKind))
	p := &policies{cluster: c, hasBindings: len(bindings) > 0}
	p.denying = sync.OnceValue(func() []*binding { return p.readBindings(bindings) })
	return p
}

// key returns a text that changes whenever a policy, a binding or a shared parameter does.
func (p *policies) key() string {
	key := ""
	for _, kind := range []string{policyKind, bindingKind, mutatingPolicyKind} {
		key += digest(p.cluster.OfKind(registrationKind(kind))...)
	}
	if p.hasBindings {
		key += p.sharedParamsKey(key)
	}
	return key
}

// named returns the policy of that name, or nil if none is rendered.
func (p *policies) named(name string) *validatingPolicy {
	return p.byName.Do(name, func() *validatingPolicy {
		o := p.cluster.Find(manifest.ID{GroupKind: registrationKind(policyKind), Name: name})
		if o == nil {
			return nil
		}
		// The earlier versions of the API have the same fields.
		typed := decode[registrationv1.ValidatingAdmissionPolicy](applied(o))
		if typed == nil || typed.Spec.MatchConstraints == nil {
			return nil
		}
		compiled := sync.OnceValue(func() *program { return compile(typed.Spec) })
		return &validatingPolicy{object: o, ValidatingAdmissionPolicySpec: typed.Spec, program: compiled}
	})
}

func (p *policies) readBindings(objects []*cross.Object) []*binding {
	var bindings []*binding
	for _, o := range objects {
		typed := decode[registrationv1.ValidatingAdmissionPolicyBinding](applied(o))
		if typed == nil || !slices.Contains(typed.Spec.ValidationActions, registrationv1.Deny) {
			continue
		}
		if policy := p.named(typed.Spec.PolicyName); policy != nil {
			bindings = append(bindings, &binding{object: o, ValidatingAdmissionPolicyBindingSpec: typed.Spec, policy: policy})
		}
	}
	return bindings
}

// forKind returns the bindings whose policy may be about a kind. Objects of other kinds need no parsing.
func (p *policies) forKind(kind manifest.GroupKind) []*binding {
	return p.byKind.Do(kind, func() []*binding {
		// The server keeps policies from judging policies, so that a bad one can be removed.
		isExempt := kind.Group == registrationv1.GroupName && strings.Contains(kind.Kind, "AdmissionPolicy")
		if isExempt || p.mayMutate(kind) {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(p.denying()), func(b *binding) bool {
			return !mayMatchKind(b.policy.MatchConstraints.ResourceRules, kind, p.cluster.kinds)
		})
	})
}

// mayMutate reports whether a MutatingAdmissionPolicy may change new objects of a
// kind. platen does not run such a policy, so it cannot judge those objects.
func (p *policies) mayMutate(kind manifest.GroupKind) bool {
	return p.mutated.Do(kind, func() bool {
		return slices.ContainsFunc(p.cluster.OfKind(registrationKind(mutatingPolicyKind)), func(o *cross.Object) bool {
			constraints := decode[registrationv1.MatchResources](manifest.MapAt(o.Load().Fields, "spec", "matchConstraints"))
			return constraints != nil && mayMatchKind(constraints.ResourceRules, kind, p.cluster.kinds)
		})
	})
}
