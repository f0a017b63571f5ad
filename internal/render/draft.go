package render

import (
	"context"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// draft is an instance whose sources are rendered and whose patches are applied.
// Nothing in a draft depends on the other instances of its cluster.
type draft struct {
	instance  *spec.Instance
	component *spec.Component
	objects   []*manifest.Object
	// releases are the outputs of the instance's charts, before any patch.
	releases []*helm.Output
	// files records what the instance read.
	files *source.FS
	// pins are the entries of platen.lock that the instance used.
	pins []charts.Pin
	// asked is what the instance asked of its cluster's existing.
	asked []existingAnswer
	// kustomize is the run's builder, which adds to pins what it fetches for the instance.
	kustomize *kustomize.Builder
	// missingAPIs are the APIs that a chart asked for and was denied.
	missingAPIs []spec.Text
	problems    diag.List
}

func (d *draft) hasCustomKinds() bool {
	return slices.ContainsFunc(d.objects, func(o *manifest.Object) bool { return !isBuiltIn(o.GroupKind()) })
}

// isExisting reports whether the cluster's existing gives an object by its very name.
// It records the answer, which the cache must check.
func (d *draft) isExisting(id manifest.ID) bool {
	isNamed := d.instance.Cluster.Existing.Names(id)
	d.asked = append(d.asked, existingAnswer{ID: id, IsNamed: isNamed})
	return isNamed
}

// isExcluded reports whether the component's exclude will drop an object of a source.
func (d *draft) isExcluded(o *manifest.Object) bool {
	if len(d.component.Exclude) == 0 {
		return false
	}
	namespace := d.instance.Namespace
	kept, _ := exclude(placeBuiltIn([]*manifest.Object{o}, namespace), d.component.Exclude, namespace)
	return len(kept) == 0
}

// secretAdvice names the values with which a chart would use a Secret of the user's in place of o.
func (d *draft) secretAdvice(o *manifest.Object) string { return helm.SecretAdvice(d.releases, o) }

func isBuiltIn(kind manifest.GroupKind) bool {
	_, ok := kube.Builtin(kind)
	return ok
}

// makeDraft gives the job a draft, or a failure.
func (r *run) makeDraft(ctx context.Context, j *job) {
	r = r.reading(j.instance)
	d := &draft{instance: j.instance, files: r.Files.Tracked()}
	stop := j.timing.measure(StepCUE)
	d.component, d.problems = r.loader.Component(d.files, j.instance)
	stop()
	if d.component != nil {
		r.renderAndPatch(ctx, d, &j.timing)
	}
	if d.component != nil && d.component.AllowEmpty {
		d.problems = slices.DeleteFunc(d.problems, func(p diag.Problem) bool { return p.Code == code.EmptyFile })
	}
	d.problems = d.files.WithGaps(d.problems, j.instance.Path.Position)
	if d.problems.HasErrors() {
		j.failure = diag.From(d.problems, j.instance.Position)
		return
	}
	j.draft = d
}

// renderAndPatch renders the draft's sources and transforms their objects.
func (r *run) renderAndPatch(ctx context.Context, d *draft, timing *InstanceTiming) {
	stop := timing.measure(StepHelm)
	releases := r.renderReleases(ctx, d)
	d.releases = releases
	stop()

	stop = timing.measure(StepKustomize)
	r.prefetch(ctx, d)
	fetch := r.fetchFor(ctx, d)
	d.kustomize = r.kustomize.WithFetch(fetch)
	fromBases := d.buildBases()
	stop()

	stop = timing.measure(StepFiles)
	fromFiles, problems := readObjects(d.files, d.component.Files)
	d.problems.Add(problems...)
	fromURLs, problems := readURLs(fetch, d.component)
	d.problems.Add(problems...)
	stop()
	if d.problems.HasErrors() {
		return
	}

	defer timing.measure(StepPatches)()
	var fromCharts []*manifest.Object
	for _, release := range releases {
		fromCharts = append(fromCharts, release.Objects...)
	}
	others := slices.Concat(fromBases, fromFiles, fromURLs, d.component.Resources)
	d.objects, problems = r.transform(d, slices.Concat(fromCharts, others))
	d.problems.Add(problems...)
	if !problems.HasErrors() {
		d.problems.Add(r.checkLineEnds(d)...)
		d.problems.Add(r.checkStability(d, releases, others)...)
		d.problems.Add(r.checkUpgrade(d, others)...)
	}
}

// checkStability refuses output that depends on chance or on the clock. A chart
// that uses either has a variant: a second render with other random values. The
// variant is transformed too, because a patch or exclude may remove the difference.
func (r *run) checkStability(d *draft, releases []*helm.Output, others []*manifest.Object) diag.List {
	if !slices.ContainsFunc(releases, func(o *helm.Output) bool { return o.Variant != nil }) {
		return nil
	}
	var variant []*manifest.Object
	for _, release := range releases {
		if release.Variant != nil {
			variant = append(variant, release.Variant...)
		} else {
			variant = append(variant, release.Objects...)
		}
	}
	variant, problems := r.transform(d, append(variant, others...))
	unstable := helm.Unstable(releases, d.objects, variant)
	// A patch misses the variant of an object whose name is unstable. The
	// comparison then names the cause, so its problems come first.
	if len(unstable) == 0 && problems.HasErrors() {
		return problems
	}
	return unstable
}

func (d *draft) buildBases() []*manifest.Object {
	var all []*manifest.Object
	for _, base := range d.component.Bases {
		objects, problems := d.kustomize.Base(d.files, base, d.instance.Edition)
		all = append(all, objects...)
		d.problems.Add(problems...)
	}
	return all
}

func (r *run) renderReleases(ctx context.Context, d *draft) []*helm.Output {
	var outputs []*helm.Output
	for _, release := range d.component.Releases {
		release.Chart.KeepsPayloads = d.instance.Edition.Has(code.LineEnds)
		chart, problems := r.loadChart(ctx, d.files, release.Chart)
		d.problems.Add(problems...)
		if chart == nil {
			continue
		}
		d.pins = append(d.pins, chart.Pins...)

		request := helm.Request{
			Release: release, Chart: chart, Namespace: d.instance.Namespace, Cluster: d.instance.Cluster, Files: d.files,
			Edition: d.instance.Edition, IsExcluded: d.isExcluded, Alone: r.alone,
		}
		if problems := d.substituteInValues(&request); problems.HasErrors() {
			d.problems.Add(problems...)
			continue
		}
		d.problems.Add(r.checkLackingFiles(request)...)
		output, problems := r.helm.Render(request)
		d.problems.Add(problems...)
		if output == nil {
			continue
		}
		outputs = append(outputs, output)
		d.problems.Add(checkChartText(request, output.Objects)...)

		if len(output.Objects) == 0 && !d.component.AllowEmpty {
			d.problems.Add(diag.Warnf(code.EmptyRelease, release.Position, "the release %s renders no object", release.Name).
				WithHint("check its values; if that is meant, remove the release or set allowEmpty: true"))
		}
		for _, api := range output.MissingAPIs {
			d.missingAPIs = append(d.missingAPIs, spec.Text{Value: api, Position: release.Position})
		}
	}
	return outputs
}

// loadChart loads a release's chart. A remote chart may need a download, so the
// job gives up its core meanwhile and another job can compute.
func (r *run) loadChart(ctx context.Context, files *source.FS, ref spec.Chart) (*charts.Chart, diag.List) {
	if ref.Path.Value == "" {
		<-r.cores
		defer func() { r.cores <- struct{}{} }()
	}
	return r.Charts.Load(ctx, files, ref)
}
