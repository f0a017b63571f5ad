package render

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"platen.dev/platen/internal/parallel"
)

// downloaders is how many jobs may wait for a chart while others use the cores.
const downloaders = 16

// pass is one sweep over the jobs of all clusters.
type pass struct {
	takes func(*job) bool
	do    func(context.Context, *job)
	// findsCRDs is set if the pass can add to what is known of a cluster's CRDs.
	findsCRDs bool
}

// buildInstances gives every job its output, or its failure.
//
// An object of a custom kind can be finished only once its CRD is known, and
// any instance may hold that CRD. So instances outside projects go first, and
// wait for each other as drafts. Instances in projects seldom hold a CRD, and
// are too many to wait in memory. They go ahead with the CRDs known by then,
// and the few that assumed wrongly are built again in the last pass.
func (r *run) buildInstances(ctx context.Context) error {
	r.total = len(r.jobs(func(j *job) bool { return j.state == selected }))
	r.prepare()

	inProject := func(j *job) bool { return j.state == selected && j.instance.Address.Project != "" }
	passes := []pass{
		{takes: func(j *job) bool { return !inProject(j) }, do: r.buildUntilCRDs, findsCRDs: true},
		{takes: func(j *job) bool { return j.draft != nil || inProject(j) }, do: r.buildWithCRDs, findsCRDs: true},
		{takes: r.mayDefineMissingKind(), do: r.draftForCRDsOnly, findsCRDs: true},
		{takes: (*job).isOutdated, do: r.rebuild},
	}
	for _, p := range passes {
		if err := r.runPass(ctx, p); err != nil {
			return err
		}
	}
	return r.excuseHeldPolicies(ctx)
}

// prepare sets up what every pass needs.
func (r *run) prepare() {
	r.keyPrefix = r.sharedKey()
	r.cores = make(chan struct{}, cmp.Or(r.opts.Workers, runtime.GOMAXPROCS(0)))
	r.takingCores = &sync.Mutex{}
}

func (r *run) runPass(ctx context.Context, p pass) error {
	jobs := r.jobs(p.takes)
	err := parallel.Each(ctx, cap(r.cores)+downloaders, len(jobs), func(i int) error {
		r.cores <- struct{}{}
		defer func() { <-r.cores }()
		defer r.beginWorkOn(jobs[i].instance)()
		defer recoverInto(&jobs[i].failure, jobs[i].instance.Position)
		p.do(ctx, jobs[i])
		return nil
	})
	if err != nil || !p.findsCRDs {
		return err
	}
	for _, c := range r.clusters {
		if len(jobs) > 0 || c.catalog == nil {
			c.catalog = newCatalog(c)
		}
	}
	return nil
}

// alone calls work while no other job computes. The calling job holds one core.
func (r *run) alone(work func()) {
	// The job gives up its core before it waits, or two such jobs would wait for each other.
	<-r.cores
	r.takingCores.Lock()
	for range cap(r.cores) {
		r.cores <- struct{}{}
	}
	r.takingCores.Unlock()
	defer func() {
		for range cap(r.cores) - 1 {
			<-r.cores
		}
	}()
	work()
}

// buildUntilCRDs takes a job as far as it can go without its cluster's CRDs.
func (r *run) buildUntilCRDs(ctx context.Context, j *job) {
	if j.state != selected {
		j.out = r.keptOutput(j)
		return
	}
	if r.restoreFromCache(j) {
		r.reportProgress()
		return
	}
	r.makeDraft(ctx, j)
	waitsForCRDs := j.draft != nil && j.draft.hasCustomKinds()
	if !waitsForCRDs {
		r.buildWithCRDs(ctx, j)
	}
}

// buildWithCRDs takes a job to its output, with the CRDs that are known by now.
func (r *run) buildWithCRDs(ctx context.Context, j *job) {
	defer r.reportProgress()
	isStarted := j.draft != nil || j.failure != nil
	if !isStarted {
		if r.restoreFromCache(j) {
			return
		}
		r.makeDraft(ctx, j)
	}
	r.draftToOutput(j)
}

// mayDefineMissingKind returns a test for the instances in which a full render
// might find a CRD that this partial render lacks. Those are the instances
// outside projects that are neither selected nor in rendered/.
func (r *run) mayDefineMissingKind() func(*job) bool {
	var lacksCRD parallel.Once[*clusterRun, bool]
	return func(j *job) bool {
		if j.state != absent || j.instance.Address.Project != "" {
			return false
		}
		return lacksCRD.Do(j.cluster, j.cluster.lacksCRD)
	}
}

// draftForCRDsOnly drafts an instance that is not selected, to learn its CRDs.
// Its errors are dropped, because the user did not ask for this instance.
func (r *run) draftForCRDsOnly(ctx context.Context, j *job) {
	r.makeDraft(ctx, j)
	j.failure = nil
}

// rebuild replaces a job's output, and does not look in the cache.
func (r *run) rebuild(ctx context.Context, j *job) {
	j.out = nil
	r.makeDraft(ctx, j)
	r.draftToOutput(j)
}

func (r *run) reportProgress() {
	if r.opts.Progress != nil {
		r.opts.Progress(int(r.done.Add(1)), r.total)
	}
}
