package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// scopes returns the quota's scopes, all in the form of a selector's.
func (q quota) scopes() []corev1.ScopedResourceSelectorRequirement {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, name := range q.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if q.ScopeSelector != nil {
		scopes = append(scopes, q.ScopeSelector.MatchExpressions...)
	}
	return scopes
}

func (q quota) hasScopes() bool { return len(q.scopes()) > 0 }

// covers reports whether a Pod is certain to be in all of the quota's scopes.
func (q quota) covers(p *pod) bool {
	for _, scope := range q.scopes() {
		if !isInScope(p, scope) {
			return false
		}
	}
	return true
}

func isInScope(p *pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return p.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return p.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return p.hasKnownResources && isBestEffort(p)
	case corev1.ResourceQuotaScopeNotBestEffort:
		return p.hasKnownResources && !isBestEffort(p)
	case corev1.ResourceQuotaScopePriorityClass:
		return hasPriorityClass(p.Spec.PriorityClassName, scope)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(affinityTerms(p.Spec.Affinity), func(term corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		})
	}
	return false
}

func isBestEffort(p *pod) bool {
	for _, c := range p.containers() {
		for _, list := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
			if !list.Cpu().IsZero() || !list.Memory().IsZero() {
				return false
			}
		}
	}
	return true
}

func hasPriorityClass(class string, scope corev1.ScopedResourceSelectorRequirement) bool {
	// A Pod that names no class gets the cluster's default one, which may not be rendered.
	if class == "" || isUnknown(class) {
		return false
	}
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, class)
	}
	return scope.Operator == corev1.ScopeSelectorOpExists
}

// affinityTerms returns the terms of a Pod's affinity and anti-affinity to other Pods.
func affinityTerms(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	if affinity == nil {
		return nil
	}
	var terms []corev1.PodAffinityTerm
	add := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		terms = append(terms, required...)
		for _, weighted := range preferred {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	if a := affinity.PodAffinity; a != nil {
		add(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		add(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}
