package flux

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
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
		// Namespaces and CRDs are always in an instance's first stage.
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

// infer adds an edge from each stage to the stages that hold its project, its
// namespaces and its CRDs. The result does not depend on the order of a unit's objects.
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
			wouldFormCycle := len(n.edge.To.DependsOn) > 0 && n.edge.To.collect(map[*Node]bool{})[n.from]
			if wouldFormCycle {
				problems.Add(leftOut(n))
			} else {
				n.from.add(n.edge)
			}
		}
	}
	return problems
}

// needs lists a unit's needs, earliest stage first. An edge from the earliest
// stage is enough, because the later stages wait for that stage.
func (p providers) needs(unit Unit, chains map[spec.Address]chain) []need {
	address := unit.Instance.Address
	own := chains[address]
	var needs []need
	projectAddress := spec.Address{Cluster: address.Cluster, Project: address.Project, Name: spec.ProjectInstance}
	if project := chains[projectAddress]; project != nil {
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

// leftOut is the warning for a need whose edge would form a cycle.
func leftOut(n need) diag.Problem {
	what := map[Reason]string{ForProject: "its project ", ForNamespace: "the namespace ", ForCRD: "the CRD of "}[n.edge.Reason] + n.edge.Subject
	from := n.from.Instance
	to := n.edge.To.Instance.Address.Local()
	return diag.Warnf(code.DependencyCycle, from.Position, "%s needs %s from %s, which waits for it; that dependency is left out", from.Address.Local(), what, to).
		At(from.Address.String()).
		WithHint("on a new cluster neither would become ready: drop a dependsOn, or move what is needed to an instance of its own;\nif it exists by other means, set inferDependencies: false")
}
