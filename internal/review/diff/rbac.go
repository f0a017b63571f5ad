package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

const rbacGroup = "rbac.authorization.k8s.io"

// findAccess reports the permissions that a role gains and that a binding gives.
func (p *pair) findAccess() {
	before, after := p.sides()
	switch {
	case p.is(rbacGroup, "Role", "ClusterRole"):
		message := "gains"
		if p.before == nil {
			message = "is new, and allows"
		}
		p.reportIfDetailed(finding{kind: RiskRBAC, message: message, details: newGrants(manifest.ListAt(before, "rules"), manifest.ListAt(after, "rules"))})
		p.reportIfDetailed(finding{kind: RiskRBAC, message: "gains the rules of roles with", details: gained(aggregationSelectors(before), aggregationSelectors(after))})
		p.reportIfDetailed(finding{kind: RiskRBAC, message: "adds its rules to other roles by the label", details: gained(aggregationLabels(before), aggregationLabels(after))})
	case p.is(rbacGroup, "RoleBinding", "ClusterRoleBinding"):
		p.reportIfDetailed(finding{kind: RiskRBAC, message: "gives", details: gained(bindings(before), bindings(after))})
	}
}

// noteLostRights marks a role's rules with what they no longer allow. That is no
// risk, but it says more than the changed lines do.
func (p *pair) noteLostRights() {
	if !p.is(rbacGroup, "Role", "ClusterRole") || !p.isUpdate() {
		return
	}
	before, after := p.sides()
	for i, field := range p.fields {
		if field.Path == "rules" {
			p.fields[i].lostRights = newGrants(manifest.ListAt(after, "rules"), manifest.ListAt(before, "rules"))
		}
	}
}

// gained returns the texts that are in after but not in before, in order and without repeats.
func gained(before, after []string) []string {
	seen := make(map[string]bool, len(before))
	for _, text := range before {
		seen[text] = true
	}
	var found []string
	for _, text := range after {
		if !seen[text] {
			found = append(found, text)
			seen[text] = true
		}
	}
	return found
}

// target is what a rule allows verbs on: a resource, perhaps by name, or a URL.
type target struct{ group, resource, name, url string }

// String gives "deployments.apps/scale named web", or the URL.
func (t target) String() string {
	base, subresource, hasSubresource := strings.Cut(t.resource, "/")
	text := t.url + base
	if t.group != "" {
		text += "." + t.group
	}
	if hasSubresource {
		text += "/" + subresource
	}
	if t.name != "" {
		text += " named " + t.name
	}
	return text
}

// targetsOf returns every combination of a rule's groups, resources and names, and its URLs.
func targetsOf(rule any) []target {
	var targets []target
	names := manifest.TextsAt(rule, "resourceNames")
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range manifest.TextsAt(rule, "apiGroups") {
		for _, resource := range manifest.TextsAt(rule, "resources") {
			for _, name := range names {
				targets = append(targets, target{group: group, resource: resource, name: name})
			}
		}
	}
	for _, url := range manifest.TextsAt(rule, "nonResourceURLs") {
		targets = append(targets, target{url: url})
	}
	return targets
}

// allows reports whether a rule allows the verb on the target, as the API server decides it.
func allows(rule any, verb string, t target) bool {
	has := func(key string, texts ...string) bool {
		return slices.ContainsFunc(manifest.TextsAt(rule, key), func(text string) bool { return text == "*" || slices.Contains(texts, text) })
	}
	if !has("verbs", verb) {
		return false
	}
	if t.url != "" {
		return slices.ContainsFunc(manifest.TextsAt(rule, "nonResourceURLs"), func(url string) bool {
			prefix, isPattern := strings.CutSuffix(url, "*")
			if isPattern {
				return strings.HasPrefix(t.url, prefix)
			}
			return url == t.url
		})
	}
	resources := []string{t.resource}
	if _, sub, ok := strings.Cut(t.resource, "/"); ok {
		resources = append(resources, "*/"+sub)
	}
	names := manifest.TextsAt(rule, "resourceNames")
	coversName := len(names) == 0 || slices.Contains(names, t.name)
	return has("apiGroups", t.group) && has("resources", resources...) && coversName
}

// newGrants says what the rules allow that the old ones did not, the most powerful first.
func newGrants(before, after []any) []string {
	verbs := map[target][]string{}
	for _, rule := range after {
		for _, t := range targetsOf(rule) {
			for _, verb := range manifest.TextsAt(rule, "verbs") {
				allowsVerb := func(oldRule any) bool { return allows(oldRule, verb, t) }
				if !slices.Contains(verbs[t], verb) && !slices.ContainsFunc(before, allowsVerb) {
					verbs[t] = append(verbs[t], verb)
				}
			}
		}
	}
	targets := slices.SortedFunc(maps.Keys(verbs), func(a, b target) int {
		return cmp.Or(grantPower(b, verbs[b])-grantPower(a, verbs[a]), cmp.Compare(a.String(), b.String()))
	})
	grants := make([]string, len(targets))
	for i, t := range targets {
		grants[i] = strings.Join(verbs[t], ", ") + " on " + t.String()
	}
	return grants
}

// grantPower ranks a grant from 0, for reading, to 3, for a way to every other
// permission. A report may have room only for the first few grants.
func grantPower(t target, verbs []string) int {
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(verbs, func(verb string) bool { return slices.Contains(wanted, verb) })
	}
	switch {
	case t.resource == "*" || has("escalate", "bind", "impersonate"):
		return 3
	case t.group == rbacGroup || slices.Contains([]string{"secrets", "pods/exec", "nodes/proxy", "serviceaccounts/token"}, t.resource):
		return 2
	case has("*", "create", "update", "patch", "delete", "deletecollection"):
		return 1
	}
	return 0
}

// aggregationSelectors returns the selectors by which a ClusterRole takes in the rules of other roles.
func aggregationSelectors(role map[string]any) []string {
	var selectors []string
	for _, selector := range manifest.ListAt(role, "aggregationRule", "clusterRoleSelectors") {
		selectors = append(selectors, diag.OneLine(string(manifest.AppendYAML(nil, selector))))
	}
	return selectors
}

// aggregationLabels returns the labels by which a role adds its rules to other roles.
func aggregationLabels(role map[string]any) []string {
	labels := manifest.MapAt(role, "metadata", "labels")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(labels)), func(key string) bool {
		return !strings.Contains(key, "aggregate-to") || labels[key] != "true"
	})
}

// bindings gives a text such as "Role admin to User ann" for each subject of a binding.
func bindings(binding map[string]any) []string {
	role := manifest.TextAt(binding, "roleRef", "kind") + " " + manifest.TextAt(binding, "roleRef", "name")
	var texts []string
	for _, subject := range manifest.ListAt(binding, "subjects") {
		kind, name := manifest.TextAt(subject, "kind"), manifest.TextAt(subject, "name")
		// A ServiceAccount in the binding's own namespace goes by its name alone,
		// so that the text is the same in every project.
		namespace := manifest.TextAt(subject, "namespace")
		inOwnNamespace := binding["kind"] == "RoleBinding" && namespace == manifest.TextAt(binding, "metadata", "namespace")
		if kind == "ServiceAccount" && namespace != "" && !inOwnNamespace {
			name = namespace + "/" + name
		}
		texts = append(texts, role+" to "+kind+" "+name)
	}
	return texts
}
