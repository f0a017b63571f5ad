package flux

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// providers are the setup stages that hold each namespace and CRD.
type providers struct {
	namespaces map[string]*Node
	kinds      map[manifest.GroupKind]*Node
}

func findProviders(units []Unit, chains map[spec.Address]chain) providers {
	p := providers{namespaces: map[string]*Node{}, kinds: map[manifest.GroupKind]*Node{}}
	for _, unit := range units {
		// An instance that holds either has a setup stage, which comes first.
		setup := chains[unit.Instance.Address][0]
		for _, member := range unit.Objects {
			if member.ID.GroupKind == (manifest.GroupKind{Kind: "Namespace"}) {
				p.namespaces[member.ID.Name] = setup
			}
		}
		for _, kind := range unit.Defines {
			p.kinds[kind] = setup
		}
	}
	return p
}

// need is an edge that one stage should have.
type need struct {
	from *Node
	edge Edge
}

// infer adds the edges that users need not spell out. The result does not
// depend on the order of a unit's objects.
func infer(units []Unit, chains map[spec.Address]chain) diag.List {
	var problems diag.List
	p := findProviders(units, chains)
	for _, unit := range units {
		if !unit.Instance.InferDependencies {
			continue
		}
		tried := map[*Node]bool{}
		for _, n := range p.needs(unit, chains) {
			if n.edge.To.Instance == unit.Instance || tried[n.edge.To] {
				continue
			}
			tried[n.edge.To] = true
			if len(n.edge.To.DependsOn) > 0 && n.edge.To.collect(map[*Node]bool{})[n.from] {
				problems.Add(leftOut(n))
			} else {
				n.from.add(n.edge)
			}
		}
	}
	return problems
}

// needs lists a unit's needs, earliest stage first: later stages wait anyway.
func (p providers) needs(unit Unit, chains map[spec.Address]chain) []need {
	address := unit.Instance.Address
	own := chains[address]
	var needs []need
	if project := chains[spec.Address{Cluster: address.Cluster, Project: address.Project, Name: spec.ProjectInstance}]; project != nil {
		needs = append(needs, need{own[0], Edge{To: project[0], Reason: ForProject, Subject: address.Project}})
	}
	for _, member := range unit.Objects {
		if to := p.namespaces[member.ID.Namespace]; to != nil {
			needs = append(needs, need{own.stage(member.Stage), Edge{To: to, Reason: ForNamespace, Subject: member.ID.Namespace}})
		}
		if to := p.kinds[member.ID.GroupKind]; to != nil {
			needs = append(needs, need{own.stage(member.Stage), Edge{To: to, Reason: ForCRD, Subject: member.ID.GroupKind.String()}})
		}
	}
	slices.SortFunc(needs, func(a, b need) int {
		return cmp.Or(cmp.Compare(a.from.Stage, b.from.Stage), cmp.Compare(b.edge.Reason, a.edge.Reason), cmp.Compare(a.edge.Subject, b.edge.Subject))
	})
	return needs
}

func leftOut(n need) diag.Problem {
	what := map[Reason]string{ForProject: "its project ", ForNamespace: "the namespace ", ForCRD: "the CRD of "}[n.edge.Reason] + n.edge.Subject
	from, to := n.from.Instance, n.edge.To.Instance.Address.Local()
	return diag.Warnf(from.Position, "%s needs %s from %s, which waits for it; that dependency is left out", from.Address.Local(), what, to).
		At(from.Address.String()).
		WithHint("on a new cluster neither would become ready: drop a dependsOn, or move what is needed to an instance of its own;\nif it exists by other means, set inferDependencies: false")
}
