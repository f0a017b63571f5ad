package live

import (
	"context"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// Reconcile has Flux apply each stage of the instances as soon as what it waits
// for is ready, and waits for all. A dependency outside them is asked only if it
// is in their way. report hears of one step at a time.
func (f *Flux) Reconcile(ctx context.Context, addresses []spec.Address, report func(Step)) diag.List {
	j, _, err := f.newJudge(ctx, addresses)
	if err != nil {
		return diag.From(err, diag.Position{}).At(f.cluster.Name)
	}
	s := &schedule{judge: j, selected: map[*kustomization]bool{}, tasks: map[*kustomization]*task{}, slots: make(chan struct{}, workers), report: report}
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
	judge
	selected map[*kustomization]bool
	tasks    map[*kustomization]*task
	// ordered has each task after those that it waits for.
	ordered []*task
	slots   chan struct{}
	mu      sync.Mutex
	report  func(Step)
}

type task struct {
	*kustomization
	isPlanned bool
	after     []*task
	finished  chan struct{}
	// cause is the task whose err kept this one from becoming ready. It may be this one.
	cause *task
	err   error
}

func (s *schedule) add(k *kustomization) *task {
	if t := s.tasks[k]; t != nil {
		return t
	}
	t := &task{kustomization: k, finished: make(chan struct{})}
	s.tasks[k] = t
	for _, named := range k.Spec.DependsOn {
		// One that is not listed may be in a namespace that the user cannot see: Flux will tell.
		if dependency := s.all[k.resolve(named)]; dependency != nil && (s.selected[dependency] || !s.lets(dependency)) {
			if other := s.add(dependency); other.isPlanned {
				t.after = append(t.after, other)
			} else {
				t.err = failure(code.DependencyCycle, "dependsOn forms a cycle with %s", other)
			}
		}
	}
	t.isPlanned, s.ordered = true, append(s.ordered, t)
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
		target.name, target.phrase = withStage(t.place.Address.String(), t.place.Stage), "the "+t.place.Stage.String()+" stage"
	}
	return s.reconcile(ctx, target, func(step Step) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.report(step)
	})
}

// problems has each cause once, and each instance that it holds up once.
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
