package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

const rbacGroup = "rbac.authorization.k8s.io"

func (p *pair) findAccess() {
	before, after := p.sides()
	switch {
	case p.is(rbacGroup, "Role", "ClusterRole"):
		message := "gains"
		if p.before == nil {
			message = "is new, and allows"
		}
		p.reportAny(finding{kind: RiskRBAC, message: message, details: newGrants(listAt(before, "rules"), listAt(after, "rules"))})
		p.reportAny(finding{kind: RiskRBAC, message: "gains the rules of roles with", details: gained(aggregated(before), aggregated(after))})
		p.reportAny(finding{kind: RiskRBAC, message: "adds its rules to other roles by the label", details: gained(aggregating(before), aggregating(after))})
	case p.is(rbacGroup, "RoleBinding", "ClusterRoleBinding"):
		p.reportAny(finding{kind: RiskRBAC, message: "gives", details: gained(bindings(before), bindings(after))})
	}
}

// gained returns what only after has, in its order.
func gained(before, after []string) []string {
	seen := make(map[string]bool, len(before))
	for _, text := range before {
		seen[text] = true
	}
	var found []string
	for _, text := range after {
		if !seen[text] {
			found, seen[text] = append(found, text), true
		}
	}
	return found
}

// target is what a rule allows verbs on: a resource, perhaps by name, or a URL.
type target struct{ group, resource, name, url string }

func (t target) String() string {
	text := t.url + t.resource
	if base, sub, ok := strings.Cut(t.resource, "/"); t.group != "" && ok {
		text = base + "." + t.group + "/" + sub
	} else if t.group != "" {
		text += "." + t.group
	}
	if t.name != "" {
		text += " named " + t.name
	}
	return text
}

func targetsOf(rule any) []target {
	var targets []target
	names := textsAt(rule, "resourceNames")
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range textsAt(rule, "apiGroups") {
		for _, resource := range textsAt(rule, "resources") {
			for _, name := range names {
				targets = append(targets, target{group: group, resource: resource, name: name})
			}
		}
	}
	for _, url := range textsAt(rule, "nonResourceURLs") {
		targets = append(targets, target{url: url})
	}
	return targets
}

// allows follows the API server's reading of a rule.
func allows(rule any, verb string, t target) bool {
	has := func(key string, texts ...string) bool {
		return slices.ContainsFunc(textsAt(rule, key), func(text string) bool { return text == "*" || slices.Contains(texts, text) })
	}
	if !has("verbs", verb) {
		return false
	}
	if t.url != "" {
		return slices.ContainsFunc(textsAt(rule, "nonResourceURLs"), func(url string) bool {
			prefix, isPattern := strings.CutSuffix(url, "*")
			return url == t.url || isPattern && strings.HasPrefix(t.url, prefix)
		})
	}
	resources := []string{t.resource}
	if _, sub, ok := strings.Cut(t.resource, "/"); ok {
		resources = append(resources, "*/"+sub)
	}
	names := textsAt(rule, "resourceNames")
	return has("apiGroups", t.group) && has("resources", resources...) && (len(names) == 0 || slices.Contains(names, t.name))
}

// newGrants says what the rules allow that the old ones did not, the most powerful first.
func newGrants(before, after []any) []string {
	verbs := map[target][]string{}
	for _, rule := range after {
		for _, t := range targetsOf(rule) {
			for _, verb := range textsAt(rule, "verbs") {
				if !slices.Contains(verbs[t], verb) && !slices.ContainsFunc(before, func(old any) bool { return allows(old, verb, t) }) {
					verbs[t] = append(verbs[t], verb)
				}
			}
		}
	}
	targets := slices.SortedFunc(maps.Keys(verbs), func(a, b target) int {
		return cmp.Or(power(b, verbs[b])-power(a, verbs[a]), cmp.Compare(a.String(), b.String()))
	})
	grants := make([]string, len(targets))
	for i, t := range targets {
		grants[i] = strings.Join(verbs[t], ", ") + " on " + t.String()
	}
	return grants
}

// power ranks grants, since a report may have room only for the first few.
func power(t target, verbs []string) int {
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

func aggregated(role map[string]any) []string {
	var selectors []string
	for _, selector := range listAt(role, "aggregationRule", "clusterRoleSelectors") {
		selectors = append(selectors, strings.Join(strings.Fields(string(manifest.AppendYAML(nil, selector))), " "))
	}
	return selectors
}

func aggregating(role map[string]any) []string {
	labels, _ := manifest.Dig(role, "metadata", "labels").(map[string]any)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(labels)), func(key string) bool {
		return !strings.Contains(key, "aggregate-to") || labels[key] != "true"
	})
}

func bindings(binding map[string]any) []string {
	role := textAt(binding, "roleRef", "kind") + " " + textAt(binding, "roleRef", "name")
	var texts []string
	for _, subject := range listAt(binding, "subjects") {
		kind, name := textAt(subject, "kind"), textAt(subject, "name")
		// One of the binding's own namespace goes by its name alone, and so reads the same in every project.
		namespace, own := textAt(subject, "namespace"), textAt(binding, "metadata", "namespace")
		if kind == "ServiceAccount" && namespace != "" && (namespace != own || binding["kind"] != "RoleBinding") {
			name = namespace + "/" + name
		}
		texts = append(texts, role+" to "+kind+" "+name)
	}
	return texts
}
