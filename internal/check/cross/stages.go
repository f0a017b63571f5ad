package cross

import (
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/spec"
)

// stageID names one Kustomization.
type stageID struct {
	instance *spec.Instance
	stage    spec.Stage
}

func stageOf(o *Object) stageID { return stageID{instance: o.Instance.Instance, stage: o.Stage} }

// stageOrder tells which stages wait for which. It is not safe for concurrent use.
type stageOrder struct {
	graph *flux.Graph
	// reached holds, for each stage that was asked about, itself and the stages that it waits for.
	reached map[stageID]map[stageID]bool
}

func newStageOrder(graph *flux.Graph) stageOrder {
	return stageOrder{graph: graph, reached: map[stageID]map[stageID]bool{}}
}

func (s stageOrder) reachedFrom(from stageID) map[stageID]bool {
	if stages, ok := s.reached[from]; ok {
		return stages
	}
	stages := map[stageID]bool{}
	isStart := func(n *flux.Node) bool { return n.Instance == from.instance && n.Stage == from.stage }
	for _, n := range s.graph.Ordered(isStart) {
		stages[stageID{instance: n.Instance, stage: n.Stage}] = true
	}
	s.reached[from] = stages
	return stages
}

// isBefore reports whether Flux applies b only once the stage of a is ready.
func (s stageOrder) isBefore(a, b *Object) bool {
	return stageOf(a) != stageOf(b) && s.reachedFrom(stageOf(b))[stageOf(a)]
}

// upTo returns the objects in the stage of last, and in the stages that it waits for.
func (s stageOrder) upTo(c *Cluster, last *Object) []*Object {
	stages := s.reachedFrom(stageOf(last))
	isReached := map[*spec.Instance]bool{}
	for stage := range stages {
		isReached[stage.instance] = true
	}
	var objects []*Object
	for _, instance := range c.Instances {
		if !isReached[instance.Instance] {
			continue
		}
		for _, o := range instance.Objects {
			if stages[stageOf(o)] {
				objects = append(objects, o)
			}
		}
	}
	return objects
}
