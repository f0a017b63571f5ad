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

// Generate returns all types for a platform. After an error they are those that
// could be found without the part that failed.
func Generate(ctx context.Context, w *render.Workspace, existing *tree.Tree) (Files, diag.List) {
	var (
		minors    []int
		instances []*spec.Instance
	)
	for _, cluster := range w.Platform.Clusters {
		minors, instances = append(minors, cluster.KubeVersion.Minor), append(instances, cluster.Instances...)
	}
	files := Schema()
	maps.Copy(files, kubernetesTypes(minors))
	used, problems := chartsOf(ctx, w, instances)
	maps.Copy(files, chartTypes(used))

	// Only a render tells which CRDs a cluster has. Its warnings are its own affair.
	result, more := w.Render(ctx, render.Request{Existing: existing, Preview: true})
	problems = slices.DeleteFunc(append(problems, more...), func(p diag.Problem) bool { return p.Severity != diag.Error })
	if result != nil {
		var crds []manifest.CRD
		for _, cluster := range result.Clusters {
			crds = append(crds, cluster.CRDs()...)
		}
		custom, more := crdTypes(crds)
		maps.Copy(files, custom)
		problems.Add(more...)
	}
	return files, problems
}

// chartsOf passes over a frozen instance that no longer evaluates, as a render does.
func chartsOf(ctx context.Context, w *render.Workspace, instances []*spec.Instance) ([]*charts.Chart, diag.List) {
	found, problems := make([][]*charts.Chart, len(instances)), make([]diag.List, len(instances))
	err := parallel.Each(ctx, 0, len(instances), func(i int) error {
		component, failures := w.Component(instances[i])
		for j := 0; component != nil && j < len(component.Releases); j++ {
			chart, more := w.Charts.Load(ctx, w.Files, component.Releases[j].Chart)
			if failures.Add(more...); chart != nil {
				found[i] = append(found[i], chart)
			}
		}
		if !instances[i].Frozen {
			problems[i] = diag.From(failures, instances[i].Position).At(instances[i].Address.String())
		}
		return nil
	})
	return slices.Concat(found...), append(slices.Concat(problems...), diag.From(err, diag.Position{})...)
}
