package render

import (
	"cmp"
	"context"
	"runtime"

	"platen.dev/platen/internal/parallel"
)

// downloaders is how many jobs may wait for a chart while others use the cores.
const downloaders = 16

// build gives every job its output. An object of a custom kind can be finished
// only once its CRD is known, and any instance may hold that. Instances outside
// projects go first and wait for each other. Those in projects may be many
// thousands, too many to keep waiting in memory, and seldom hold a CRD: they
// go ahead with what is known, and the few whose answers change are built again.
func (r *run) build(ctx context.Context) error {
	r.total = len(r.jobs(func(j *job) bool { return j.state == selected }))
	r.keyPrefix = r.sharedKey()
	r.cores = make(chan struct{}, cmp.Or(r.opts.Workers, runtime.GOMAXPROCS(0)))
	inProject := func(j *job) bool { return j.state == selected && j.instance.Address.Project != "" }
	for _, wave := range []struct {
		takes func(*job) bool
		do    func(context.Context, *job)
		// learns is set where the wave can find CRDs.
		learns bool
	}{
		{takes: func(j *job) bool { return !inProject(j) }, do: r.start, learns: true},
		{takes: func(j *job) bool { return j.draft != nil || inProject(j) }, do: r.proceed, learns: true},
		{takes: r.mayDefineMissingKind(), do: r.consult, learns: true},
		{takes: (*job).isOutdated, do: r.redo},
	} {
		jobs := r.jobs(wave.takes)
		err := parallel.Each(ctx, cap(r.cores)+downloaders, len(jobs), func(i int) error {
			r.cores <- struct{}{}
			defer func() { <-r.cores }()
			defer recoverInto(&jobs[i].failure, jobs[i].instance.Position)
			wave.do(ctx, jobs[i])
			return nil
		})
		if err != nil {
			return err
		}
		for _, s := range r.sites {
			if wave.learns && (len(jobs) > 0 || s.catalog == nil) {
				s.catalog = r.newCatalog(s)
			}
		}
	}
	return nil
}

// start takes a job as far as it can go without its cluster's CRDs.
func (r *run) start(ctx context.Context, j *job) {
	switch {
	case j.state != selected:
		j.out = readExisting(j)
	case r.restore(j):
		r.report()
	default:
		if r.assemble(ctx, j); j.draft == nil || !j.draft.hasCustomKinds() {
			r.proceed(ctx, j)
		}
	}
}

func (r *run) proceed(ctx context.Context, j *job) {
	defer r.report()
	if j.draft == nil && j.failure == nil {
		if r.restore(j) {
			return
		}
		r.assemble(ctx, j)
	}
	r.finish(j)
}

// mayDefineMissingKind takes, in a cluster that lacks a CRD, the instances that
// are neither selected nor on disk: a full render might find it there.
func (r *run) mayDefineMissingKind() func(*job) bool {
	var lacks parallel.Once[*site, bool]
	return func(j *job) bool {
		return j.state == absent && j.instance.Address.Project == "" && lacks.Do(j.site, j.site.lacksCRD)
	}
}

// consult assembles an instance for its CRDs alone. Its problems are not this render's.
func (r *run) consult(ctx context.Context, j *job) {
	r.assemble(ctx, j)
	j.failure = nil
}

func (r *run) redo(ctx context.Context, j *job) {
	j.out = nil
	r.assemble(ctx, j)
	r.finish(j)
}

func (r *run) report() {
	if r.opts.Progress != nil {
		r.opts.Progress(int(r.done.Add(1)), r.total)
	}
}
