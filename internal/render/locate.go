package render

import (
	"context"
	"fmt"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/tree"
)

// The checks of a whole cluster see only rendered files. An object's history, which
// leads to the user's line, is too large to keep for every instance. So this file
// renders the few instances with findings again, and caches the lines that it finds.

// maxLocated bounds the findings of one instance that get a line in its sources,
// because finding a line can mean parsing a large file again.
const maxLocated = 100

// locateFindings gives the findings of all jobs their positions.
func (r *run) locateFindings(ctx context.Context) error {
	return r.runPass(ctx, pass{takes: func(j *job) bool { return len(j.findings) > 0 }, do: r.locate})
}

func (r *run) locate(ctx context.Context, j *job) {
	if !r.showsFindings(j) {
		// The source is enough to tell repeats from different problems, for a count.
		for i, f := range j.findings {
			j.findings[i].Problem.Position.File = tree.SourceOf(f.object.Data)
		}
		return
	}
	positions := r.sourcePositions(ctx, j, j.findings[:min(len(j.findings), maxLocated)])
	for i := range j.findings {
		f := &j.findings[i]
		switch {
		case j.state == generated:
			f.Problem.Position = j.instance.Position
		case i < len(positions):
			f.Problem.Position = positions[i]
		default:
			f.Problem.Position = f.object.Locate(f.Path)
		}
	}
}

// showsFindings reports whether the user gets to read any of the job's findings.
func (r *run) showsFindings(j *job) bool {
	shown, _ := r.judgeInstance(j, j.foundAcross())
	if r.opts.HidesNotes {
		shown = shown.WithoutNotes()
	}
	return len(shown) > 0
}

// foundAcross returns the problems of the job's findings.
func (j *job) foundAcross() diag.List {
	var problems diag.List
	for _, f := range j.findings {
		problems.Add(f.Problem)
	}
	return problems
}

// sourcePositions returns the line of each finding, or nil if the instance has no
// sources that render.
func (r *run) sourcePositions(ctx context.Context, j *job, findings []finding) []diag.Position {
	if j.state == generated || j.state == orphaned {
		return nil
	}
	// The probe is a second job for the instance. Its output holds one problem for each
	// finding, so the cache checks those positions as it does those of any output.
	probe := &job{instance: j.instance, cluster: j.cluster}
	for _, f := range findings {
		probe.question = fmt.Appendf(probe.question, "%x %s\n", cross.Digest(f.object), f.Path)
	}
	if !r.restoreFromCache(probe) {
		r.renderProbe(ctx, probe, findings, j.state == selected)
	}
	if probe.out == nil {
		return nil
	}
	var positions []diag.Position
	for _, p := range probe.out.Problems {
		positions = append(positions, p.Position)
	}
	return positions
}

// renderProbe renders the probe's instance, and looks up the findings in its objects.
func (r *run) renderProbe(ctx context.Context, probe *job, findings []finding, isSelected bool) {
	if isSelected {
		r.makeDraft(ctx, probe)
	} else {
		r.withLockedCharts().makeDraft(ctx, probe)
	}
	if probe.draft == nil {
		return
	}
	var ignored diag.List
	objects := map[manifest.ID]*manifest.Object{}
	for _, s := range r.stageAndCheck(probe.draft, probe.cluster.catalog.find, &ignored) {
		objects[s.ID()] = s.Object
	}
	probe.out = &output{}
	for _, f := range findings {
		position := positionOf(f, objects[f.object.ID]).Or(probe.instance.Position)
		probe.out.Problems.Add(diag.Problem{Position: position})
	}
	r.storeInCache(probe, probe.draft)
}

// positionOf returns the line of a finding in the source of fresh, which may be nil.
// The sources of a kept instance may have changed since its files were written. If
// they no longer give the field at fault, the line is that in rendered/.
func positionOf(f finding, fresh *manifest.Object) diag.Position {
	if fresh == nil {
		return f.object.Locate(f.Path)
	}
	was, _ := f.Path.Get(f.object.Load().Fields)
	is, _ := f.Path.Get(fresh.Fields)
	if !manifest.Equal(was, is) {
		return f.object.Locate(f.Path)
	}
	return fresh.Locate(f.Path)
}

// withLockedCharts returns a run that can draft an instance without adding to
// platen.lock, which an instance outside the selection must not change.
func (r *run) withLockedCharts() *run {
	return &run{Workspace: r.Locked(), req: r.req, keyPrefix: r.keyPrefix, cores: r.cores, takingCores: r.takingCores}
}
