// Package flux decides how Flux applies rendered objects: in which stage each
// one goes, which Kustomizations there are, and in what order they run.
package flux

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// maxName is the longest Kustomization name: Flux uses it as a label value.
const maxName = 63

// Unit is an instance, with as much of its objects as ordering needs.
type Unit struct {
	Instance *spec.Instance
	Objects  []Member
	// Defines are the custom kinds whose CRDs it holds.
	Defines []manifest.GroupKind
}

// Graph is the Kustomizations of one cluster.
type Graph struct {
	// Nodes are in the order of their units, then of their stages.
	Nodes []*Node
}

// Node is one Kustomization.
type Node struct {
	Instance *spec.Instance
	Stage    spec.Stage
	// DependsOn is sorted by name, and has no edge that the others imply.
	DependsOn []Edge
	// isFirst is set for the first stage of an instance.
	isFirst bool

	// members are the objects of the stage that there is a point in waiting for, sorted.
	members []Member
	// wait and healthChecks are those fields of the Kustomization.
	wait         bool
	healthChecks []any
}

// Name returns the Kustomization's name.
func (n *Node) Name() string { return n.Instance.Address.FluxName(n.Stage) }

// Edge is one entry of a Kustomization's dependsOn.
type Edge struct {
	To     *Node
	Reason Reason
	// Subject is the project, namespace or kind that an inferred edge waits for.
	Subject string
	// position is the entry of dependsOn that a declared edge comes from.
	position diag.Position
}

// Reason says why an edge exists.
type Reason string

// An edge is declared in dependsOn, chains two stages, or is inferred.
const (
	Declared     Reason = "declared"
	Chained      Reason = "stage"
	ForProject   Reason = "project"
	ForNamespace Reason = "namespace"
	ForCRD       Reason = "crd"
)

// IsInferred reports whether platen worked the edge out from the objects.
func (e Edge) IsInferred() bool { return e.Reason != Declared && e.Reason != Chained }

// chain is the nodes of one instance, in order.
type chain []*Node

func (c chain) stage(stage spec.Stage) *Node {
	return c[slices.IndexFunc(c, func(n *Node) bool { return n.Stage == stage })]
}

// NewGraph orders the units of one cluster, which are sorted by address. The
// graph is nil if there are errors.
func NewGraph(units []Unit) (*Graph, diag.List) {
	g := &Graph{}
	chains := make(map[spec.Address]chain, len(units))
	for _, unit := range units {
		c := newChain(unit)
		chains[unit.Instance.Address] = c
		g.Nodes = append(g.Nodes, c...)
	}
	for _, unit := range units {
		first := chains[unit.Instance.Address][0]
		for _, dependency := range unit.Instance.DependsOn {
			// The generated instance has no chain if it has no namespace to create.
			if c := chains[dependency.Address]; c != nil {
				first.add(Edge{To: c[len(c)-1], Reason: Declared, position: dependency.Position})
			}
		}
	}
	problems := slices.Concat(g.checkNames(), g.checkCycles(), g.checkForeignDependencies())
	if problems.HasErrors() {
		return nil, problems
	}
	problems.Add(infer(units, chains)...)
	problems.Add(g.planWaiting(units, chains)...)
	for _, node := range g.Nodes {
		node.dropImplied()
		slices.SortFunc(node.DependsOn, func(a, b Edge) int { return cmp.Compare(a.To.Name(), b.To.Name()) })
	}
	return g, problems
}

// newChain makes a node for the main stage, and for each other stage that has objects.
func newChain(unit Unit) chain {
	var c chain
	for _, stage := range spec.Stages() {
		hasObjects := slices.ContainsFunc(unit.Objects, func(m Member) bool { return m.Stage == stage })
		if stage != spec.Main && !hasObjects {
			continue
		}
		node := &Node{Instance: unit.Instance, Stage: stage, isFirst: len(c) == 0}
		if len(c) > 0 {
			node.add(Edge{To: c[len(c)-1], Reason: Chained})
		}
		c = append(c, node)
	}
	return c
}

func (n *Node) add(edge Edge) {
	if !slices.ContainsFunc(n.DependsOn, func(e Edge) bool { return e.To == edge.To }) {
		n.DependsOn = append(n.DependsOn, edge)
	}
}

// collect adds every node that n waits for, however indirectly, to seen, and returns seen.
func (n *Node) collect(seen map[*Node]bool) map[*Node]bool {
	for _, edge := range n.DependsOn {
		if !seen[edge.To] {
			seen[edge.To] = true
			edge.To.collect(seen)
		}
	}
	return seen
}

// dropImplied removes the edges that the other edges imply, to keep dependsOn short.
func (n *Node) dropImplied() {
	if len(n.DependsOn) < 2 {
		return
	}
	implied := map[*Node]bool{}
	for _, edge := range n.DependsOn {
		edge.To.collect(implied)
	}
	n.DependsOn = slices.DeleteFunc(n.DependsOn, func(e Edge) bool { return implied[e.To] })
}

func (g *Graph) checkNames() diag.List {
	var problems diag.List
	owners := make(map[string]*Node, len(g.Nodes))
	for _, node := range g.Nodes {
		name, instance := node.Name(), node.Instance
		if len(name) > maxName {
			problems.Add(diag.Errorf(code.FluxName, instance.Position, "the Flux name %s has %d characters; the limit is %d", name, len(name), maxName).
				At(instance.Address.String()).WithHint("shorten the name of the instance or of its project"))
		}
		if other := owners[name]; other != nil {
			problems.Add(diag.Errorf(code.FluxName, instance.Position, "the Flux name %s is also that of the %s stage of %s", name, other.Stage, other.Instance.Address.Local()).
				At(instance.Address.String()).WithHint("rename this instance"))
		}
		owners[name] = node
	}
	return problems
}

// checkCycles refuses a cycle in dependsOn. Flux would then stall every
// Kustomization of the source, not only those in the cycle.
func (g *Graph) checkCycles() diag.List {
	var (
		problems diag.List
		trail    []*Node
		visit    func(*Node)
	)
	const onTrail, done = 1, 2
	state := make(map[*Node]int, len(g.Nodes))
	visit = func(node *Node) {
		state[node] = onTrail
		trail = append(trail, node)
		for _, edge := range node.DependsOn {
			switch state[edge.To] {
			case onTrail:
				problems.Add(cycle(trail[slices.Index(trail, edge.To):]))
			case done:
			default:
				visit(edge.To)
			}
		}
		state[node] = done
		trail = trail[:len(trail)-1]
	}
	for _, node := range g.Nodes {
		if state[node] == 0 {
			visit(node)
		}
	}
	return problems
}

// cycle is the error for nodes that wait for each other, at the first declared edge.
func cycle(nodes []*Node) diag.Problem {
	var (
		names []string
		first diag.Problem
	)
	for i, node := range nodes {
		next := nodes[(i+1)%len(nodes)]
		edge := node.DependsOn[slices.IndexFunc(node.DependsOn, func(e Edge) bool { return e.To == next })]
		if edge.Reason != Declared {
			continue
		}
		names = append(names, node.Instance.Address.Local())
		if len(names) == 1 {
			first = diag.Errorf(code.DependencyCycle, edge.position, "").At(node.Instance.Address.String())
		}
	}
	first.Message = "dependsOn forms a cycle: " + strings.Join(append(names, names[0]), " -> ")
	return first.WithHint("remove one of these dependencies; Flux would wait for ever")
}

// Ordered returns the nodes for which picks is true, and all nodes that they wait
// for. Each node comes after the nodes that it waits for.
func (g *Graph) Ordered(picks func(*Node) bool) []*Node {
	var (
		ordered []*Node
		visit   func(*Node)
	)
	seen := map[*Node]bool{}
	visit = func(node *Node) {
		if seen[node] {
			return
		}
		seen[node] = true
		for _, edge := range node.DependsOn {
			visit(edge.To)
		}
		ordered = append(ordered, node)
	}
	for _, node := range g.Nodes {
		if picks(node) {
			visit(node)
		}
	}
	return ordered
}
