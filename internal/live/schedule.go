package live

import (
	"context"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// Reconcile has Flux apply each stage of the instances as soon as its dependencies
// are ready, and waits for all. A dependency that is not selected is reconciled only
// if it blocks one that is. report is never called concurrently.
func (f *Flux) Reconcile(ctx context.Context, addresses []spec.Address, report func(Step)) diag.List {
	current, _, err := f.newSnapshot(ctx, addresses)
	if err != nil {
		return diag.From(err, diag.Position{}).At(f.cluster.Name)
	}
	s := &schedule{
		snapshot: current,
		selected: map[*kustomization]bool{},
		tasks:    map[*kustomization]*task{},
		slots:    make(chan struct{}, workers),
		report:   report,
	}
	stages := f.stagesOf(addresses)
	for _, k := range stages {
		s.selected[k] = true
	}
	for _, k := range stages {
		s.add(k)
	}
	var running sync.WaitGroup
	for _, t := range s.ordered {
		running.Go(func() { s.run(ctx, t) })
	}
	running.Wait()
	return s.problems()
}

// schedule is one call of Reconcile.
type schedule struct {
	snapshot
	selected map[*kustomization]bool
	tasks    map[*kustomization]*task
	// ordered has each task after those that it waits for.
	ordered []*task
	slots   chan struct{}
	mu      sync.Mutex
	report  func(Step)
}

// task is the reconciling of one Kustomization.
type task struct {
	*kustomization
	// isPlanned is false while add is still visiting the task's dependencies.
	isPlanned bool
	after     []*task
	finished  chan struct{}
	// cause is the task whose err kept this one from becoming ready. It may be this one.
	cause *task
	err   error
}

// add returns the task for a Kustomization, and plans it after its dependencies.
func (s *schedule) add(k *kustomization) *task {
	if t := s.tasks[k]; t != nil {
		return t
	}
	t := &task{kustomization: k, finished: make(chan struct{})}
	s.tasks[k] = t
	for _, named := range k.Spec.DependsOn {
		dependency := s.all[k.resolve(named)]
		if dependency == nil {
			// It may be in a namespace that the user cannot list. If it is missing, Flux will say so.
			continue
		}
		if !s.selected[dependency] && s.isPassable(dependency) {
			continue
		}
		other := s.add(dependency)
		if other.isPlanned {
			t.after = append(t.after, other)
		} else {
			t.err = failure(code.DependencyCycle, "dependsOn forms a cycle with %s", other)
		}
	}
	t.isPlanned = true
	s.ordered = append(s.ordered, t)
	return t
}

func (s *schedule) run(ctx context.Context, t *task) {
	defer close(t.finished)
	for _, other := range t.after {
		<-other.finished
		if other.cause != nil && t.err == nil {
			t.cause = other.cause
			return
		}
	}
	if t.err == nil {
		s.slots <- struct{}{}
		t.err = s.perform(ctx, t)
		<-s.slots
	}
	if t.err != nil {
		t.cause = t
	}
}

func (s *schedule) perform(ctx context.Context, t *task) error {
	target := subjectOf(t.reference())
	if t.isStage() {
		if t.Spec.Suspend {
			return failure(code.Suspended, "it is suspended").WithHint("see `platen resume`")
		}
		target.name = withStage(t.place.Address.String(), t.place.Stage)
		target.phrase = "the " + t.place.Stage.String() + " stage"
	}
	return s.reconcile(ctx, target, func(step Step) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.report(step)
	})
}

// problems reports each task that failed, and once each instance that had to wait for one.
func (s *schedule) problems() diag.List {
	var problems diag.List
	reported := map[spec.Address]bool{}
	for _, t := range s.ordered {
		address := t.place.Address
		switch {
		case t.cause == t && t.isStage():
			problems.Add(diag.From(t.err, diag.Position{}).At(address.String())...)
		case t.cause == t:
			problems.Add(diag.From(t.err, diag.Position{}).At(s.cluster.Name)...)
		case t.cause != nil && s.selected[t.kustomization] && !reported[address]:
			problems.Add(failure(code.NotReady, "not reconciled: it waits for %s", t.cause).At(address.String()))
		}
		reported[address] = reported[address] || t.cause != nil
	}
	return problems
}
