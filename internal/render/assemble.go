package render

import (
	"context"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// draft is an instance after its sources and patches: all that does not depend
// on the rest of its cluster.
type draft struct {
	instance  *spec.Instance
	component *spec.Component
	objects   []*manifest.Object
	// files records what the instance read.
	files       *source.FS
	pins        []charts.Pin
	missingAPIs []spec.Text
	problems    diag.List
}

func (d *draft) hasCustomKinds() bool {
	return slices.ContainsFunc(d.objects, func(o *manifest.Object) bool { return !isBuiltIn(o.GroupKind()) })
}

func isBuiltIn(kind manifest.GroupKind) bool {
	_, ok := kube.Builtin(kind)
	return ok
}

// assemble gives the job a draft, or a failure.
func (r *run) assemble(ctx context.Context, j *job) {
	d := &draft{instance: j.instance, files: r.Files.Tracked()}
	stop := j.timing.measure(StepCUE)
	d.component, d.problems = r.loader.Component(d.files, j.instance)
	stop()
	if d.component != nil {
		r.produce(ctx, d, &j.timing)
	}
	if d.problems.HasErrors() {
		j.failure = diag.From(d.problems, j.instance.Position)
		return
	}
	j.draft = d
}

func (r *run) produce(ctx context.Context, d *draft, timing *InstanceTiming) {
	stop := timing.measure(StepHelm)
	releases := r.releases(ctx, d)
	stop()

	stop = timing.measure(StepKustomize)
	var others []*manifest.Object
	for _, base := range d.component.Bases {
		objects, problems := r.kustomize.Base(d.files, base)
		others = append(others, objects...)
		d.problems.Add(problems...)
	}
	stop()

	stop = timing.measure(StepFiles)
	plain, problems := readObjects(d.files, d.component)
	others = slices.Concat(others, plain, d.component.Resources)
	stop()
	if d.problems.Add(problems...); d.problems.HasErrors() {
		return
	}

	defer timing.measure(StepPatches)()
	var objects, variant []*manifest.Object
	for _, release := range releases {
		objects = append(objects, release.Objects...)
		if variant = append(variant, release.Variant...); release.Variant == nil {
			variant = append(variant, release.Objects...)
		}
	}
	d.objects, problems = r.transform(d, append(objects, others...))
	d.problems.Add(problems...)
	if !problems.HasErrors() && slices.ContainsFunc(releases, func(o *helm.Output) bool { return o.Variant != nil }) {
		variant, problems = r.transform(d, append(variant, others...))
		// A patch may miss an object whose name is unstable; the comparison says so better.
		if unstable := helm.Unstable(releases, d.objects, variant); len(unstable) > 0 || !problems.HasErrors() {
			problems = unstable
		}
		d.problems.Add(problems...)
	}
}

func (r *run) releases(ctx context.Context, d *draft) []*helm.Output {
	var outputs []*helm.Output
	for _, release := range d.component.Releases {
		chart, problems := r.loadChart(ctx, d.files, release.Chart)
		if d.problems.Add(problems...); chart == nil {
			continue
		}
		d.pins = append(d.pins, chart.Pins...)
		output, problems := r.helm.Render(helm.Request{
			Release: release, Chart: chart, Namespace: d.instance.Namespace, Cluster: d.instance.Cluster, Files: d.files,
		})
		if d.problems.Add(problems...); output == nil {
			continue
		}
		if outputs = append(outputs, output); len(output.Objects) == 0 && !d.component.AllowEmpty {
			d.problems.Add(diag.Warnf(release.Position, "the release %s renders no object", release.Name).
				WithHint("check its values; if that is meant, remove the release or set allowEmpty: true"))
		}
		for _, api := range output.MissingAPIs {
			d.missingAPIs = append(d.missingAPIs, spec.Text{Value: api, Position: release.Position})
		}
	}
	return outputs
}

// loadChart leaves the job's core to another while it may be waiting for the network.
func (r *run) loadChart(ctx context.Context, files *source.FS, ref spec.Chart) (*charts.Chart, diag.List) {
	if ref.Repo != "" {
		<-r.cores
		defer func() { r.cores <- struct{}{} }()
	}
	return r.Charts.Load(ctx, files, ref)
}
