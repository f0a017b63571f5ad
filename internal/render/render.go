package render

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Request says what to render.
type Request struct {
	Selection spec.Selection
	// Existing is the rendered/ to build on. It decides what is pruned, what a
	// frozen instance holds, and what the instances outside Selection are.
	Existing *tree.Tree
	// RemoveClusters names the clusters whose folders may be emptied.
	RemoveClusters []string
	// Preview is for a result that is only looked at. Any cluster may be
	// emptied, and dependencies need not be rendered yet.
	Preview bool
}

// Result is a render without errors.
type Result struct {
	// Files is the whole wanted tree, including what was kept from the existing one.
	Files tree.Files
	// Lock is the wanted platen.lock, to be written if LockChanged.
	Lock        []byte
	LockChanged bool
	// Clusters are those that the selection touches and the platform has.
	Clusters []Cluster
	// Selected are the picked instances, including generated ones, in order.
	// Held are the frozen ones among them, whose files were kept.
	Selected, Held []spec.Address
	Timings        Timings
}

// Cluster is what a render learned about a cluster as a whole.
type Cluster struct {
	*spec.Cluster
	Graph   *flux.Graph
	catalog catalog
}

// CRDs returns the cluster's custom kinds, sorted by group and kind.
func (c Cluster) CRDs() []manifest.CRD { return c.catalog.all() }

// Render returns the wanted tree, or nil and at least one error.
func (w *Workspace) Render(ctx context.Context, req Request) (*Result, diag.List) {
	return untilCancelled(ctx, func() (*Result, diag.List) {
		r := &run{Workspace: w, req: req}
		return r.render(ctx)
	})
}

// Inspect renders one instance afresh and returns its objects with their
// history, also where they fail a check.
func (w *Workspace) Inspect(ctx context.Context, existing *tree.Tree, address spec.Address) ([]flux.Staged, diag.List) {
	objects, problems := untilCancelled(ctx, func() (*[]flux.Staged, diag.List) {
		selection, err := spec.ParseSelection([]string{address.String()}, nil)
		if err != nil {
			return nil, diag.From(err, diag.Position{})
		}
		r := &run{Workspace: w, req: Request{Selection: selection, Existing: existing, Preview: true}, inspecting: true}
		_, problems := r.render(ctx)
		for _, j := range r.jobs(func(j *job) bool { return j.instance.Address == address && j.out != nil }) {
			return &j.out.staged, problems
		}
		return nil, problems
	})
	if objects == nil {
		return nil, problems
	}
	return *objects, problems
}

// run is one call of Render.
type run struct {
	*Workspace
	req Request
	// inspecting keeps objects, and passes by the cache and frozen.
	inspecting bool
	sites      []*site
	done       atomic.Int64
	total      int
	keyPrefix  []byte
	crdFiles   parallel.Once[string, crdFile]
}

func (r *run) render(ctx context.Context) (*Result, diag.List) {
	start := time.Now()
	if r.req.Existing == nil {
		r.req.Existing = &tree.Tree{}
	}
	problems := r.plan()
	if problems.HasErrors() {
		return nil, problems
	}
	if err := r.build(ctx); err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	built := time.Now()
	if err := parallel.Each(ctx, r.opts.Workers, len(r.sites), func(i int) error {
		defer recoverInto(&r.sites[i].problems, diag.Position{})
		r.complete(r.sites[i])
		return nil
	}); err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	r.cache.Trim()
	for _, s := range r.sites {
		problems.Add(s.problems.At(s.name)...)
		for _, j := range s.jobs {
			problems.Add(j.problems().At(j.instance.Address.String())...)
		}
	}
	if problems.HasErrors() {
		return nil, problems
	}
	result := r.result()
	result.Timings.Load, result.Timings.Build, result.Timings.Order = r.loadTime, built.Sub(start), time.Since(built)
	if problems.Add(r.checkRemovals(result.Files)...); problems.HasErrors() {
		return nil, problems
	}
	return result, problems
}

// build gives every job its output. An object of a custom kind can be finished
// only once its CRD is known, and any instance may hold that. Instances outside
// projects go first and wait for each other. Those in projects may be many
// thousands, too many to keep waiting in memory, and seldom hold a CRD: they
// go ahead with what is known, and the few whose answers change are built again.
func (r *run) build(ctx context.Context) error {
	r.total = len(r.jobs(func(j *job) bool { return j.state == selected }))
	r.keyPrefix = r.sharedKey()
	inProject := func(j *job) bool { return j.state == selected && j.instance.Address.Project != "" }
	for _, wave := range []struct {
		takes func(*job) bool
		do    func(context.Context, *job)
		// learns is set where the wave can find CRDs.
		learns bool
	}{
		{takes: func(j *job) bool { return !inProject(j) }, do: r.start, learns: true},
		{takes: func(j *job) bool { return j.draft != nil || inProject(j) }, do: r.proceed, learns: true},
		{takes: (*job).isOutdated, do: r.redo},
	} {
		jobs := r.jobs(wave.takes)
		err := parallel.Each(ctx, r.opts.Workers, len(jobs), func(i int) error {
			defer recoverInto(&jobs[i].failure, jobs[i].instance.Position)
			wave.do(ctx, jobs[i])
			return nil
		})
		if err != nil {
			return err
		}
		for _, s := range r.sites {
			if wave.learns {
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

func (r *run) jobs(takes func(*job) bool) []*job {
	var jobs []*job
	for _, s := range r.sites {
		for _, j := range s.jobs {
			if takes(j) {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}

func (r *run) result() *Result {
	result := &Result{Files: make(tree.Files, max(len(r.req.Existing.Files), 8*r.total))}
	for name, data := range r.req.Existing.Files {
		cluster, _, _ := strings.Cut(name, "/")
		if _, touched := slices.BinarySearchFunc(r.sites, cluster, func(s *site, name string) int { return strings.Compare(s.name, name) }); !touched {
			result.Files[name] = data
		}
	}
	for _, s := range r.sites {
		maps.Copy(result.Files, s.flux)
		if s.cluster != nil {
			result.Clusters = append(result.Clusters, Cluster{Cluster: s.cluster, Graph: s.graph, catalog: s.catalog})
		}
		for _, j := range s.jobs {
			result.add(j)
		}
	}
	// A frozen instance may still need its chart when it thaws.
	result.Lock, result.LockChanged = r.Charts.Lock(r.req.Selection.IsAll() && len(result.Held) == 0)
	return result
}

func (result *Result) add(j *job) {
	if j.out != nil {
		maps.Copy(result.Files, j.out.Files)
	}
	switch j.state {
	case selected:
		result.Selected = append(result.Selected, j.instance.Address)
		result.Timings.Instances = append(result.Timings.Instances, j.timing)
	case held:
		result.Selected, result.Held = append(result.Selected, j.instance.Address), append(result.Held, j.instance.Address)
	case generated:
		if j.isPicked {
			result.Selected = append(result.Selected, j.instance.Address)
		}
	}
}
