package load

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// project places a project's instances on each of its clusters.
func (d *platformDecoder) project(n *node, clusters []*spec.Cluster) {
	d.checkLabel(n, "a project", n.key)
	named := n.get("clusters")
	selector := n.get("clusterSelector")
	for _, cluster := range named.items() {
		if d.drafts[cluster.key] == nil {
			known := slices.Sorted(maps.Keys(d.drafts))
			d.problems.Add(cluster.errorf(code.InvalidSetting, "there is no cluster %q", cluster.key).
				WithHint("%s", diag.Suggest(cluster.key, known, "the clusters are "+diag.Enumerate(known, 10))))
		}
	}
	d.checkDisabled(n)
	selected := false
	for _, cluster := range clusters {
		matches := selector != nil && hasLabels(cluster.Labels, selector)
		selected = selected || matches
		if overrides := named.get(cluster.Name); overrides != nil || matches {
			d.placeProject(d.drafts[cluster.Name], layer(n, overrides))
		}
	}
	switch {
	case selected || n.get("disabled").flag(false):
		// The selector found a cluster, or the project needs none.
	case len(named.items()) == 0:
		d.problems.Add(diag.Errorf(code.InvalidSetting, selector.position().Or(n.position()), "the project %s is on no cluster", n.key).
			WithHint("name one under clusters, give a clusterSelector that matches one, or set disabled: true"))
	case selector != nil:
		d.problems.Add(diag.Warnf(code.UnmatchedTarget, selector.position(), "clusterSelector matches no cluster").At(n.key).
			WithHint("compare it with the clusters' labels"))
	}
}

// checkDisabled warns of a cluster's override that disables an instance which the
// project does not have. The name is probably misspelt, and the instance that
// the user meant would keep running.
func (d *platformDecoder) checkDisabled(project *node) {
	var known []string
	var turnedOff []*node
	for _, settings := range append([]*node{project}, project.get("clusters").items()...) {
		for _, instance := range settings.get("components").items() {
			if settings != project && instance.get("disabled").flag(false) {
				turnedOff = append(turnedOff, instance)
			} else {
				known = append(known, instance.key)
			}
		}
	}
	for _, instance := range turnedOff {
		onlyDisables := len(instance.children) == 1
		if onlyDisables && !slices.Contains(known, instance.key) {
			d.problems.Add(diag.Warnf(code.UnmatchedTarget, instance.position(), "%s is disabled, but the project has no such instance", instance.key).
				At(project.key).WithHint("%s", diag.Suggest(instance.key, known, "remove the line")))
		}
	}
}

// hasLabels reports whether a cluster's labels include every label in wanted.
func hasLabels(labels map[string]string, wanted *node) bool {
	for _, label := range wanted.items() {
		value, ok := labels[label.key]
		if !ok || value != label.text() {
			return false
		}
	}
	return true
}

// placeProject adds a project's own instance and its components to one cluster.
func (d *platformDecoder) placeProject(s *clusterDraft, project *node) {
	address := spec.Address{Cluster: s.cluster.Name, Project: project.key}
	if project.get("disabled").flag(false) {
		s.disabled[address] = true
		return
	}
	if other := s.node.get("components").get(project.key); other != nil && !other.get("disabled").flag(false) {
		d.problems.Add(diag.Errorf(code.InvalidSetting, project.position(), "a project and an instance are both named %s", project.key).
			At(s.cluster.Name).
			WithHint("they would share an address; rename the project or the instance at %s", other.position()).
			Naming(other.position()))
	}
	address.Name = spec.ProjectInstance
	d.place(s, address, project, project)
	for _, settings := range project.get("components").items() {
		d.checkInstanceName(settings)
		address.Name = settings.key
		d.place(s, address, settings, project)
	}
}

// resolveDependencies turns the names in each dependsOn into addresses.
func (d *platformDecoder) resolveDependencies(s *clusterDraft) {
	exists := map[spec.Address]bool{{Cluster: s.cluster.Name, Name: spec.NamespacesInstance}: true}
	for _, p := range s.placed {
		exists[p.instance.Address] = true
	}
	isDisabled := func(a spec.Address) bool {
		return s.disabled[a] || s.disabled[spec.Address{Cluster: a.Cluster, Project: a.Project}]
	}
	// Hints are kept by name, because working one out compares the name with every
	// instance, and thousands of instances may share one typo.
	hints := map[string]string{}
	for _, p := range s.placed {
		from := p.instance.Address
		for _, name := range p.dependsOn.names() {
			to := spec.Address{Cluster: from.Cluster, Project: from.Project, Name: name.Value}
			isSibling := to != from && (exists[to] || isDisabled(to))
			project, instance, hasSlash := strings.Cut(name.Value, "/")
			if hasSlash && project != "" {
				to.Project = project
				to.Name = instance
			} else if !isSibling {
				// A bare name that is no other instance of the same project means an
				// instance outside all projects.
				to.Project = ""
			}
			switch {
			case exists[to]:
				p.instance.DependsOn = append(p.instance.DependsOn, spec.Dependency{Address: to, Position: name.Position})
			case isDisabled(to):
				d.problems.Add(diag.Errorf(code.UnknownDependency, name.Position, "dependsOn names %s, which is disabled", name.Value).
					At(from.String()).WithHint("Flux would wait for it for ever; enable it, or remove the dependency"))
			default:
				if hints[name.Value] == "" {
					hints[name.Value] = dependencyHint(name.Value, from, exists)
				}
				d.problems.Add(diag.Errorf(code.UnknownDependency, name.Position, "dependsOn names %q, but the cluster has no such instance", name.Value).
					At(from.String()).WithHint("%s", hints[name.Value]))
			}
		}
	}
}

// dependencyHint suggests what a dependsOn name that matches no instance may have meant.
func dependencyHint(name string, from spec.Address, exists map[spec.Address]bool) string {
	if exists[spec.Address{Cluster: from.Cluster, Project: name, Name: spec.ProjectInstance}] {
		return "that is a project: name one of its instances, such as " + name + "/" + spec.ProjectInstance
	}
	var known []string
	for address := range exists {
		known = append(known, address.Local())
		if address.Project == from.Project {
			known = append(known, address.Name)
		}
	}
	return diag.Suggest(name, known, "write NAME or PROJECT/NAME, for an instance of the same cluster")
}
