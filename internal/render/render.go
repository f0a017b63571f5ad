package render

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/limit"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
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
	// Thaw renders frozen instances like any others.
	Thaw bool
	// FilesOnly says that the caller needs neither Clusters nor an unchanged Lock of the
	// result. A full render in which nothing has changed can then skip all its steps.
	FilesOnly bool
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
	jobs    []*job
}

// CRDs returns the cluster's custom kinds, sorted by group and kind.
func (c Cluster) CRDs() []manifest.CRD { return c.catalog.all() }

// Owners returns the instance that renders each object of the cluster.
func (c Cluster) Owners() map[manifest.ID]spec.Address {
	owners := map[manifest.ID]spec.Address{}
	for _, j := range c.jobs {
		if j.out == nil {
			continue
		}
		for _, m := range j.out.Objects {
			owners[m.ID] = j.instance.Address
		}
	}
	return owners
}

// Render returns the wanted tree, or nil and at least one error.
func (w *Workspace) Render(ctx context.Context, req Request) (*Result, diag.List) {
	return untilCancelled(ctx, func() (*Result, diag.List) {
		r := &run{Workspace: w, req: req}
		return r.render(ctx)
	})
}

// run is one call of Render.
type run struct {
	*Workspace
	req Request
	// inspecting is set for Inspect and InspectAll. The run then keeps each object with its
	// history, and does not read the cache.
	inspecting bool
	clusters   []*clusterRun
	// done and total count the selected instances, for Options.Progress.
	done  atomic.Int64
	total int
	// keyPrefix is the part of the cache key that all instances share.
	keyPrefix []byte
	// cores is a semaphore: it holds one element for each job that is computing.
	cores chan struct{}
	// takingCores is held by the job that is collecting all cores for itself.
	takingCores *sync.Mutex
	// crdFiles holds the files in the clusters' crds, each read once.
	crdFiles   parallel.Once[string, crdFile]
	remoteCRDs parallel.Once[source.Place, crdFile]
	// generated holds the file of each CRD, and hasNull whether the CRD holds a null.
	generated manifest.CRDMemo[[]byte]
	hasNull   manifest.CRDMemo[bool]
	// componentAccepts holds what componentAccept returned for each job.
	componentAccepts parallel.Once[*job, []spec.Acceptance]
	// keptFiles holds the files among an instance's reads whose CRLF git is told to keep.
	keptFiles source.Memo[source.Accesses, []string]
	// ofWorkspace holds the run that reads the files of each release.
	ofWorkspace parallel.Once[*Workspace, *run]
}

func (r *run) render(ctx context.Context) (*Result, diag.List) {
	start := time.Now()
	if r.req.Existing == nil {
		r.req.Existing = &tree.Tree{}
	}
	if result, problems := r.restoreSettled(ctx); result != nil {
		result.Timings.Build = time.Since(start)
		return result, problems
	}
	defer r.cache.Trim()
	problems := r.plan(ctx)
	problems.Add(r.checkReleases()...)
	if problems.HasErrors() {
		return nil, problems
	}
	if err := r.buildInstances(ctx); err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	built := time.Now()
	err := parallel.Each(ctx, r.opts.Workers, len(r.clusters), func(i int) error {
		defer r.opts.Guard.Begin(limit.Task{Address: r.clusters[i].name})()
		defer recoverInto(&r.clusters[i].problems, diag.Position{})
		r.checkAndOrderCluster(r.clusters[i])
		return nil
	})
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	if err := r.locateFindings(ctx); err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	for _, c := range r.clusters {
		problems.Add(r.judge(c)...)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	result := r.result()
	result.Timings.Load = r.loadTime
	result.Timings.Build = built.Sub(start)
	result.Timings.Order = time.Since(built)
	problems.Add(r.checkRemovals(result.Files)...)
	if problems.HasErrors() {
		return nil, problems
	}
	r.storeSettled(result, problems)
	return result, problems
}

// jobs returns the jobs of all clusters for which takes is true.
func (r *run) jobs(takes func(*job) bool) []*job {
	var jobs []*job
	for _, c := range r.clusters {
		for _, j := range c.jobs {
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
		if !r.touches(cluster) {
			result.Files[name] = data
		}
	}
	for _, c := range r.clusters {
		maps.Copy(result.Files, c.flux)
		if c.spec != nil {
			result.Clusters = append(result.Clusters, Cluster{Cluster: c.spec, Graph: c.graph, catalog: c.catalog, jobs: c.jobs})
		}
		for _, j := range c.jobs {
			result.add(j)
		}
	}
	// Unused entries leave the lock only if every instance was rendered. A frozen
	// instance was not, and needs its chart again once it is no longer frozen.
	// Nor was the work tree's version of an instance on a later wave.
	renderedAll := r.req.Selection.IsAll() && len(result.Held) == 0 && r.Releases == nil
	result.Lock, result.LockChanged = r.Charts.Lock(renderedAll)
	return result
}

// touches reports whether the run works on the named cluster.
func (r *run) touches(cluster string) bool {
	_, found := slices.BinarySearchFunc(r.clusters, cluster, func(c *clusterRun, name string) int { return strings.Compare(c.name, name) })
	return found
}

func (result *Result) add(j *job) {
	if j.out != nil {
		maps.Copy(result.Files, j.out.Files)
	}
	switch j.state {
	case selected:
		result.Selected = append(result.Selected, j.instance.Address)
		result.Timings.Instances = append(result.Timings.Instances, j.timing)
	case frozen:
		result.Selected = append(result.Selected, j.instance.Address)
		result.Held = append(result.Held, j.instance.Address)
	case generated:
		if j.isPicked {
			result.Selected = append(result.Selected, j.instance.Address)
		}
	}
}
