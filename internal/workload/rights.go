package workload

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

const rbacGroup = "rbac.authorization.k8s.io"

// Rule is a rule of a Role or ClusterRole.
type Rule struct {
	Groups, Resources, Verbs []string
	// Names is empty if the rule is for every object of its resources.
	Names []string
}

// PermitsChange reports whether the rule lets its holder update or patch a Secret or ConfigMap.
func (r Rule) PermitsChange(o *manifest.Object) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	resource := strings.ToLower(o.Kind()) + "s"
	isPicked := len(r.Names) == 0 || slices.Contains(r.Names, o.Name())
	canWrite := has(r.Verbs, "update") || has(r.Verbs, "patch")
	return has(r.Groups, "") && has(r.Resources, resource) && isPicked && canWrite
}

// RulesOf returns the rules that the roles and bindings among objects give the Pods
// of owner in a namespace. It returns nil for an owner that runs no Pods.
func RulesOf(owner *manifest.Object, namespace string, objects []*manifest.Object) []Rule {
	template, ok := TemplateOf(owner)
	if !ok {
		return nil
	}
	account := cmp.Or(manifest.TextAt(template.Spec(), "serviceAccountName"), manifest.TextAt(template.Spec(), "serviceAccount"), "default")
	var rules []Rule
	for _, binding := range objects {
		if appliesIn(binding, namespace) && binds(binding, owner.Namespace(), account) {
			rules = append(rules, boundRules(binding, objects)...)
		}
	}
	return rules
}

// appliesIn reports whether the object is a binding that gives rights in the namespace.
func appliesIn(o *manifest.Object, namespace string) bool {
	switch o.GroupKind() {
	case manifest.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}:
		return true
	case manifest.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}:
		return o.Namespace() == namespace
	}
	return false
}

// binds reports whether a ServiceAccount is among the subjects of a binding.
func binds(binding *manifest.Object, namespace, account string) bool {
	return slices.ContainsFunc(manifest.ListAt(binding.Fields, "subjects"), func(subject any) bool {
		isInNamespace := cmp.Or(manifest.TextAt(subject, "namespace"), binding.Namespace()) == namespace
		return manifest.TextAt(subject, "kind") == "ServiceAccount" && manifest.TextAt(subject, "name") == account && isInNamespace
	})
}

// boundRules returns the rules of the binding's role, if that is among the objects.
func boundRules(binding *manifest.Object, objects []*manifest.Object) []Rule {
	id := manifest.ID{GroupKind: manifest.GroupKind{Group: rbacGroup, Kind: binding.Text("roleRef", "kind")}, Name: binding.Text("roleRef", "name")}
	if id.Kind == "Role" {
		id.Namespace = binding.Namespace()
	}
	i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.ID() == id })
	if i < 0 {
		return nil
	}
	var rules []Rule
	for _, rule := range manifest.ListAt(objects[i].Fields, "rules") {
		rules = append(rules, Rule{
			Groups:    manifest.TextsAt(rule, "apiGroups"),
			Resources: manifest.TextsAt(rule, "resources"),
			Verbs:     manifest.TextsAt(rule, "verbs"),
			Names:     manifest.TextsAt(rule, "resourceNames"),
		})
	}
	return rules
}
