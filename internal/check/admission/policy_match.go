package admission

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"platen.dev/platen/internal/manifest"
)

type resourceRule = registrationv1.NamedRuleWithOperations

// mayMatchKind reports whether a rule is about new objects of a kind, in any version and scope.
func mayMatchKind(list []resourceRule, kind manifest.GroupKind, kinds *kinds) bool {
	return slices.ContainsFunc(list, func(rule resourceRule) bool {
		// The group comes first, because the name of a custom resource means parsing its CRD.
		if !slices.Contains(rule.APIGroups, kind.Group) && !slices.Contains(rule.APIGroups, "*") {
			return false
		}
		rule.APIVersions, rule.Scope = []string{"*"}, nil
		return matchesCreation(rule, schema.GroupVersionResource{Group: kind.Group, Resource: kinds.resource(kind)}, "")
	})
}

func matchesCreation(rule resourceRule, resource schema.GroupVersionResource, namespace string) bool {
	attributes := admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, namespace, "", resource, "", admission.Create, nil, false, nil)
	matcher := rules.Matcher{Rule: rule.RuleWithOperations, Attr: attributes}
	return matcher.Matches()
}

// matches reports whether a policy's constraints, or a binding's, are certain to take the request.
func (r *request) matches(match *registrationv1.MatchResources) bool {
	if match == nil {
		return true
	}
	// A rule for another version takes the request too, under the default matchPolicy.
	// The policy would then read a converted object, which platen cannot make.
	includes := func(rule resourceRule) bool {
		hasName := len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, r.name)
		return hasName && matchesCreation(rule, r.resource, r.owner.ID.Namespace)
	}
	mayExclude := func(rule resourceRule) bool {
		if match.MatchPolicy == nil || *match.MatchPolicy == registrationv1.Equivalent {
			rule.APIVersions = []string{"*"}
		}
		if isUnknown(r.name) {
			rule.ResourceNames = nil
		}
		return includes(rule)
	}
	isIncluded := len(match.ResourceRules) == 0 || slices.ContainsFunc(match.ResourceRules, includes)
	if !isIncluded || slices.ContainsFunc(match.ExcludeResourceRules, mayExclude) {
		return false
	}
	return selects(match.ObjectSelector, r.object) && r.isInNamespaces(match.NamespaceSelector)
}

func (r *request) isInNamespaces(selector *metav1.LabelSelector) bool {
	switch {
	case r.owner.ID.GroupKind == coreKind("Namespace"):
		return selects(selector, r.object)
	case r.namespace == nil:
		// The selector does not limit the other cluster-scoped objects.
		return true
	}
	return selects(selector, r.namespace)
}

// selects reports whether a selector is certain to match an object's labels.
func selects(selector *metav1.LabelSelector, object any) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false
	}
	metadata, _ := fieldOf(object, "metadata")
	all, _ := fieldOf(metadata, "labels")
	requirements, _ := parsed.Requirements()
	known := labels.Set{}
	for _, requirement := range requirements {
		value, ok := fieldOf(all, requirement.Key())
		if !ok {
			continue
		}
		if isUnknown(value) {
			return false
		}
		known[requirement.Key()], _ = value.(string)
	}
	return parsed.Matches(known)
}
