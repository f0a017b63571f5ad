// Package adopt writes the CUE for a cluster that another tool describes, and proves it. It renders
// the CUE, compares each object with the other tool's, and changes the CUE until the two agree.
package adopt

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Job is one import into a repository, which need not be a platen repository yet.
type Job struct {
	Cluster     string
	KubeVersion spec.KubeVersion

	repository fs.FS
	// module holds the files of cue.mod that the repository lacks.
	module map[string][]byte
	// before is the repository as it is, with an empty platform if it has none.
	before *render.Workspace
	opts   render.Options
	// lock is the platen.lock of the last attempt. With it, the next one asks no server again.
	lock []byte
}

// Result is an import that renders. Nothing of it is written yet.
type Result struct {
	// Files are all new, and sorted by path.
	Files []scaffold.File
	// IsRepeat is set if the platform had the cluster already. Its CUE was then only proved.
	IsRepeat  bool
	Instances []Instance
	Proof
	// Exceptions are the checks that today's objects fail, each with the setting that lets it pass.
	Exceptions     []plan.Remark
	Left, Replaced []plan.Remark
	// Warnings are those of the render that no exception can settle.
	Warnings diag.List
}

// Instance is an instance that an import has planned.
type Instance struct {
	Name, Component, From string
	Objects               int
}

// IsProved reports whether the render is known to be what the other tool applies.
func (r *Result) IsProved() bool { return len(r.Differences) == 0 && len(r.Doubts) == 0 }

const platformDir = "platform"

// Open loads what the repository has of a platform. The job is nil if there are errors.
func Open(ctx context.Context, repository fs.FS, opts render.Options, cluster string, version spec.KubeVersion) (*Job, diag.List) {
	// The cache must not keep an attempt that turns out to hold a secret.
	opts.NoCache = true
	j := &Job{Cluster: cluster, KubeVersion: version, repository: repository, opts: opts, module: map[string][]byte{}}
	if _, err := fs.Stat(repository, "cue.mod"); err != nil {
		for _, file := range scaffold.Embedded("cue.mod") {
			j.module[file.Path] = file.Data
		}
	}
	files := maps.Clone(j.module)
	if existing, _ := fs.Glob(repository, platformDir+"/*.cue"); len(existing) == 0 {
		files[platformDir+"/empty.cue"] = []byte("package platform\n")
	}
	var problems diag.List
	j.before, problems = render.Open(ctx, source.Overlay(repository, files), opts)
	if j.before == nil {
		return nil, problems
	}
	return j, nil
}

// Charts returns a store with the logins and the lock of the platform.
func (j *Job) Charts() *charts.Store { return j.before.Charts }

// IsRepeat reports whether the platform has the cluster already.
func (j *Job) IsRepeat() bool { return j.before.Platform.Cluster(j.Cluster) != nil }

// Import returns the CUE for the origin. If the platform has the cluster, it only compares the two.
func (j *Job) Import(ctx context.Context, origin plan.Origin) (*Result, diag.List) {
	if j.IsRepeat() {
		return j.proveAgain(ctx, origin)
	}
	f := &fitter{origin: origin, exceptions: &exceptions{}}
	// Each attempt adds an exception or makes a unit retreat, and there is an end to both.
	for {
		a, problems := j.attempt(ctx, origin.Plan(ctx), f.exceptions)
		if a == nil {
			return nil, problems
		}
		if f.improve(a) {
			continue
		}
		if a.problems.HasErrors() {
			return nil, a.problems
		}
		return j.finish(a, f.exceptions), nil
	}
}

// attempt is a plan, its CUE, and how that has rendered.
type attempt struct {
	plan      *plan.Plan
	written   *written
	workspace *render.Workspace
	problems  diag.List
	proof     Proof
}

func (j *Job) attempt(ctx context.Context, p *plan.Plan, e *exceptions) (*attempt, diag.List) {
	if len(p.Units) == 0 {
		return nil, nothingToImport(p)
	}
	w, err := j.write(p, e)
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	files := maps.Clone(j.module)
	maps.Copy(files, w.files)
	if j.lock != nil {
		files[charts.LockFile] = j.lock
	}
	workspace, problems := render.Open(ctx, source.Overlay(j.repository, files), j.opts)
	if workspace == nil {
		return nil, problems
	}
	a := &attempt{plan: p, written: w, workspace: workspace}
	a.render(ctx, j.Cluster)
	if ctx.Err() != nil {
		return nil, a.problems
	}
	j.lock, _ = workspace.Charts.Lock(false)
	return a, nil
}

func (a *attempt) render(ctx context.Context, cluster string) {
	selection := spec.Selection{Selectors: []spec.Selector{{cluster}}}
	rendered, problems := a.workspace.InspectAll(ctx, nil, selection)
	a.problems = problems
	a.proof = prove(a.plan, a.workspace.Platform.Cluster(cluster), rendered)
}

func nothingToImport(p *plan.Plan) diag.List {
	problems := diag.List{diag.Errorf(code.NotImportable, diag.Position{}, "%s has nothing that platen can take over", p.From)}
	for _, left := range p.Left {
		problems.Add(diag.Warnf(code.NotImportable, left.Position, "%s: %s", left.Subject, left.Text))
	}
	return problems
}

func (j *Job) proveAgain(ctx context.Context, origin plan.Origin) (*Result, diag.List) {
	cluster := j.before.Platform.Cluster(j.Cluster)
	p := origin.Plan(ctx)
	if p.KeepsNoRecord {
		for _, unit := range p.Units {
			if cluster.InstanceAt(spec.Address{Cluster: j.Cluster, Name: unit.Name}) == nil {
				origin.Retreat(unit, "the platform has no instance "+unit.Name)
			}
		}
		p = origin.Plan(ctx)
	}
	a := &attempt{plan: p, workspace: j.before}
	a.render(ctx, j.Cluster)
	if a.problems.HasErrors() {
		return nil, a.problems
	}
	result := a.result()
	result.IsRepeat = true
	for _, instance := range cluster.Instances {
		component, _ := j.before.Component(ctx, instance)
		if component != nil && slices.ContainsFunc(component.Releases, func(r spec.Release) bool { return r.AllowLookup }) {
			result.Doubts = append(result.Doubts, plan.Remark{Subject: instance.Address.String(), Text: lookupDoubt})
		}
	}
	return result, nil
}

func (a *attempt) result() *Result {
	result := &Result{Proof: a.proof, Left: a.plan.Left, Replaced: a.plan.Replaced, Warnings: a.problems.WithoutNotes()}
	result.Doubts = slices.Concat(a.plan.Doubts, a.proof.Doubts)
	return result
}

func (j *Job) finish(a *attempt, e *exceptions) *Result {
	result := a.result()
	result.Exceptions, result.Doubts = e.remarks(a.plan, j.Cluster, result.Doubts)
	for _, unit := range a.plan.Units {
		result.Instances = append(result.Instances, Instance{
			Name: unit.Name, Component: a.written.folders[unit], From: unit.Key, Objects: len(unit.Objects()),
		})
	}
	files := maps.Clone(j.module)
	maps.Copy(files, a.written.files)
	maps.Copy(files, a.plan.Files)
	// A lock that is there already is left to the next render, since an import changes no file.
	if lock, _ := a.workspace.Charts.Lock(true); lock != nil {
		files[charts.LockFile] = lock
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := fs.Lstat(j.repository, name); err != nil {
			result.Files = append(result.Files, scaffold.File{Path: name, Data: files[name]})
		}
	}
	return result
}
