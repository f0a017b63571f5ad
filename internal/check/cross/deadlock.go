package cross

import (
	"slices"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// event is a moment in the life of a Kustomization on a new cluster. Flux applies it
// once those in its dependsOn are ready. It is ready once it is applied and its Pods
// run, for which the Kustomizations that hold their needs must be applied.
type event struct {
	node    *flux.Node
	isReady bool
}

// reportDeadlocks reports the Pods that need an object which Flux applies only once
// they run. The wait may pass through any number of instances and other Pods.
func (r *resolver) reportDeadlocks() {
	if len(r.waits) == 0 {
		return
	}
	nodes := make(map[stageID]*flux.Node, len(r.cluster.Graph.Nodes))
	for _, node := range r.cluster.Graph.Nodes {
		nodes[stageID{node.Instance, node.Stage}] = node
	}
	nodeOf := func(o *Object) *flux.Node { return nodes[stageOf(o)] }

	var blocking []link
	needs := map[*flux.Node][]event{}
	for _, l := range r.waits {
		mayComeEarlier := l.target.hasSeveralSources || r.cluster.Spec.Existing.Names(l.To)
		node := nodeOf(l.from)
		if !mayComeEarlier && waitsForPods(node, l.from) {
			blocking = append(blocking, l)
			needs[node] = append(needs[node], event{node: nodeOf(l.target.source)})
		}
	}
	cycles := newCycles(func(e event) []event {
		if e.isReady {
			return append(slices.Clip(needs[e.node]), event{node: e.node})
		}
		var earlier []event
		for _, edge := range e.node.DependsOn {
			earlier = append(earlier, event{node: edge.To, isReady: true})
		}
		return earlier
	})
	for _, l := range blocking {
		running := event{node: nodeOf(l.from), isReady: true}
		supplied := event{node: nodeOf(l.target.source)}
		if cycles.of(running) == cycles.of(supplied) {
			r.report(deadlock(l))
		}
	}
}

func deadlock(l link) Finding {
	waiting := l.from.Instance.Address.Local()
	later := l.target.source.Instance.Address.Local()
	return l.from.Warnf(code.LaterInstance, pathOf(l.Path), "needs %s from %s, which Flux applies only once %s is ready", l.To, later, waiting).
		WithHint("on a new cluster both would wait for ever: drop a dependsOn, or move %s to an instance that does not wait;\n`platen graph` shows the order", l.target.source)
}

// waitsForPods reports whether a Kustomization is ready only once the workload's Pods run.
func waitsForPods(node *flux.Node, workload *Object) bool {
	if workload.Facts.Pods.StartLater {
		return false
	}
	settings := manifest.MapAt(node.Kustomization().Fields, "spec")
	return settings["wait"] == true || slices.ContainsFunc(manifest.ListAt(settings, "healthChecks"), func(check any) bool {
		return manifest.TextAt(check, "kind") == workload.ID.Kind && manifest.TextAt(check, "name") == workload.ID.Name
	})
}

// cycles groups the events that wait for each other. The groups are the strongly
// connected components of Tarjan's algorithm, which visits each event once.
type cycles struct {
	waitsFor func(event) []event
	// order numbers the events from 1 as they are reached, and group is set once an event is done.
	order, group map[event]int
	// open holds the events that are reached and have no group yet.
	open []event
}

func newCycles(waitsFor func(event) []event) *cycles {
	return &cycles{waitsFor: waitsFor, order: map[event]int{}, group: map[event]int{}}
}

// of returns a number that two events share only if each waits for the other.
func (c *cycles) of(e event) int {
	if c.order[e] == 0 {
		c.visit(e)
	}
	return c.group[e]
}

// visit returns the lowest order of an open event that e waits for, or that of e itself.
func (c *cycles) visit(e event) int {
	own := len(c.order) + 1
	c.order[e] = own
	start := len(c.open)
	c.open = append(c.open, e)
	lowest := own
	for _, next := range c.waitsFor(e) {
		if c.order[next] == 0 {
			lowest = min(lowest, c.visit(next))
		} else if c.group[next] == 0 {
			lowest = min(lowest, c.order[next])
		}
	}
	if lowest == own {
		for _, member := range c.open[start:] {
			c.group[member] = own
		}
		c.open = c.open[:start]
	}
	return lowest
}
