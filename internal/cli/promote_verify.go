package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/promote"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

// verifySources asks the clusters that the steps follow whether they run what the steps take.
func (j *promoteJob) verifySources(ctx context.Context, repo *repository, steps []promote.Step) diag.List {
	byCluster, problems := promote.SourcesToVerify(steps)
	if len(byCluster) == 0 {
		return problems
	}
	var (
		selection spec.Selection
		clusters  []*spec.Cluster
	)
	for _, name := range slices.Sorted(maps.Keys(byCluster)) {
		clusters = append(clusters, repo.Platform.Cluster(name))
		for _, address := range byCluster[name] {
			selection.Selectors = append(selection.Selectors, strings.Split(address.String(), "/"))
		}
	}
	result, renderProblems := repo.Render(ctx, render.Request{Selection: selection, Existing: repo.existing, Preview: true})
	if result == nil {
		return renderProblems
	}
	opened, more := j.connect(ctx, j.clusterFlags, clusters, selection)
	if more.HasErrors() {
		return more
	}
	for i, cluster := range clusters {
		found, err := promote.Verify(ctx, opened[i], result.Files, byCluster[cluster.Name])
		problems.Add(found...)
		problems.Add(problemsAt(err, cluster.Name)...)
	}
	return problems
}
