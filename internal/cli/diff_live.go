package cli

import (
	"context"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

// againstCluster gathers a diff whose old side is what runs in the clusters.
func (j *diffJob) againstCluster(ctx context.Context) (*comparison, error) {
	result, err := j.preview(ctx, j.lockedRenderOptions(j.flags), j.selection, j.flags.strict)
	if err != nil {
		return nil, err
	}
	input, problems, err := j.liveInput(ctx, result)
	if err != nil {
		return nil, err
	}
	sides := review.Comparison{Input: input, Base: diff.Side{Name: "cluster"}, Head: diff.Side{Name: review.WorkTree}}
	return &comparison{Comparison: sides, afterReport: problems}, nil
}

// liveInput returns the selected objects as their clusters have them, and as
// Flux would leave them. The problems say what Flux would fail on, and what is
// not compared. The input is worth a report even if the problems hold errors.
func (j *diffJob) liveInput(ctx context.Context, result *render.Result) (diff.Input, diag.List, error) {
	clusters := make([]*spec.Cluster, len(result.Clusters))
	for i, c := range result.Clusters {
		clusters[i] = c.Cluster
	}
	if len(clusters) == 0 {
		return diff.Input{}, nil, diag.Errorf(code.NothingSelected, diag.Position{}, "the selection has no cluster that is in the platform")
	}
	opened, problems := j.connect(ctx, j.clusterFlags, clusters, j.selection)
	if problems.HasErrors() {
		return diff.Input{}, nil, problems
	}

	input := diff.Input{IsLive: true, CRDs: review.CRDs(result)}
	for i, c := range clusters {
		reached := &liveCluster{Flux: opened[i], spec: c}
		preview, err := reached.Preview(ctx, result.Files, func(address spec.Address) bool {
			if _, isRendered := slices.BinarySearchFunc(result.Selected, address, spec.Address.Compare); isRendered {
				return true
			}
			// An instance that runs but has left the platform shows as removed.
			return reached.instance(address) == nil && j.selection.Matches(address, c.Labels)
		})
		if ctx.Err() != nil {
			return diff.Input{}, nil, ctx.Err()
		}
		if err != nil {
			return diff.Input{}, nil, problemsAt(err, c.Name)
		}
		input.Before = appendPlaced(input.Before, preview.Live)
		input.After = appendPlaced(input.After, preview.Wanted)
		for _, answer := range preview.Answers {
			input.Answers = append(input.Answers, diff.Answer{Object: diff.Object(answer.Placed), Refusal: answer.Refusal, Warnings: answer.Warnings})
		}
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
