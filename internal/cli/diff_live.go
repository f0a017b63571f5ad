package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

// liveFlags belong to diff --live.
type liveFlags = clusterFlags

func addLiveFlags(cmd *cobra.Command) *liveFlags { return addClusterFlags(cmd) }

// liveInput returns the selected objects as their clusters have them and as Flux
// would leave them. The problems belong below the report, which is whole even if
// they hold errors: they say what Flux would fail on, and what is not compared.
func (a *app) liveInput(ctx context.Context, flags *liveFlags, selection spec.Selection, result *render.Result) (diff.Input, diag.List, error) {
	clusters := make([]*spec.Cluster, len(result.Clusters))
	for i, c := range result.Clusters {
		clusters[i] = c.Cluster
	}
	if len(clusters) == 0 {
		return diff.Input{}, nil, diag.Errorf(diag.Position{}, "the selection has no cluster that is in the platform")
	}
	opened, problems := a.connect(ctx, flags, clusters, selection)
	if problems.HasErrors() {
		return diff.Input{}, nil, problems
	}
	var input diff.Input
	for i, c := range clusters {
		reached := &liveCluster{Flux: opened[i], spec: c}
		preview, err := reached.Preview(ctx, result.Files, func(address spec.Address) bool {
			_, isRendered := slices.BinarySearchFunc(result.Selected, address, spec.Address.Compare)
			return isRendered || reached.instance(address) == nil && selection.Matches(address, c.Labels)
		})
		if ctx.Err() != nil {
			return diff.Input{}, nil, ctx.Err()
		} else if err != nil {
			return diff.Input{}, nil, problemsAt(err, c.Name)
		}
		input.Before, input.After = appendPlaced(input.Before, preview.Live), appendPlaced(input.After, preview.Wanted)
		problems.Add(preview.Problems...)
	}
	return input, problems, nil
}

func appendPlaced(objects []diff.Object, placed []live.Placed) []diff.Object {
	for _, p := range placed {
		objects = append(objects, diff.Object(p))
	}
	return objects
}
