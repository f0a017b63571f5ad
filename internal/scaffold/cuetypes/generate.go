package cuetypes

import (
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Generate returns all types for a platform. After an error, it still returns the
// types that do not depend on the part that failed.
func Generate(ctx context.Context, w *render.Workspace, existing *tree.Tree) (Files, diag.List) {
	var (
		minors    []int
		instances []*spec.Instance
	)
	for _, cluster := range w.Platform.Clusters {
		minors = append(minors, cluster.KubeVersion.Minor)
		instances = append(instances, cluster.Written...)
	}
	files := Schema()
	maps.Copy(files, kubernetesTypes(minors))
	usedCharts, problems := loadCharts(ctx, w, instances)
	maps.Copy(files, chartTypes(usedCharts))

	// Only a render tells which CRDs a cluster has.
	result, renderProblems := w.Render(ctx, render.Request{Existing: existing, Preview: true})
	problems.Add(renderProblems...)
	// Warnings about charts and objects are for `platen render` to report.
	problems = slices.DeleteFunc(problems, func(p diag.Problem) bool { return p.Severity != diag.Error })
	if result == nil {
		return files, problems
	}
	var crds []manifest.CRD
	for _, cluster := range result.Clusters {
		crds = append(crds, cluster.CRDs()...)
	}
	customTypes, crdProblems := crdTypes(crds)
	maps.Copy(files, customTypes)
	problems.Add(crdProblems...)
	return files, problems
}

// loadCharts returns the charts that the instances use. Like a render, it ignores
// the problems of a frozen instance, which may no longer evaluate.
func loadCharts(ctx context.Context, w *render.Workspace, instances []*spec.Instance) ([]*charts.Chart, diag.List) {
	chartsByInstance := make([][]*charts.Chart, len(instances))
	problemsByInstance := make([]diag.List, len(instances))
	err := parallel.Each(ctx, 0, len(instances), func(i int) error {
		instance := instances[i]
		loaded, problems := loadChartsOf(ctx, w, instance)
		chartsByInstance[i] = loaded
		if !instance.Frozen {
			problemsByInstance[i] = diag.From(problems, instance.Position).At(instance.Address.String())
		}
		return nil
	})
	problems := slices.Concat(problemsByInstance...)
	problems.Add(diag.From(err, diag.Position{})...)
	return slices.Concat(chartsByInstance...), problems
}

func loadChartsOf(ctx context.Context, w *render.Workspace, instance *spec.Instance) ([]*charts.Chart, diag.List) {
	component, problems := w.Component(ctx, instance)
	if component == nil {
		return nil, problems
	}
	var loaded []*charts.Chart
	for _, release := range component.Releases {
		chart, chartProblems := w.Charts.Load(ctx, w.Files, release.Chart)
		problems.Add(chartProblems...)
		if chart != nil {
			loaded = append(loaded, chart)
		}
	}
	return loaded, problems
}
