package promote

import (
	"context"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// SourcesToVerify returns the instances whose releases the steps take, sorted, by their
// cluster. It warns of a release that no earlier wave runs.
func SourcesToVerify(steps []Step) (map[string][]spec.Address, diag.List) {
	byCluster := map[string][]spec.Address{}
	var problems diag.List
	for _, step := range steps {
		if step.Action != Add && step.Action != Update {
			continue
		}
		if len(step.Sources) == 0 {
			problems.Add(diag.Warnf(code.NotInCluster, diag.Position{}, "no earlier wave has this instance, so its release is not verified").At(step.Address.String()))
		}
		for _, source := range step.Sources {
			byCluster[source.Cluster] = append(byCluster[source.Cluster], source)
		}
	}
	for name, addresses := range byCluster {
		slices.SortFunc(addresses, spec.Address.Compare)
		byCluster[name] = slices.Compact(addresses)
	}
	return byCluster, problems
}

// Verify refuses each instance of one cluster that is not Ready, or whose objects are
// not those in files. It compares objects and not revisions, because the revision of a
// published branch or artifact does not say which release it holds.
func Verify(ctx context.Context, flux *live.Flux, files tree.Files, addresses []spec.Address) (diag.List, error) {
	preview, err := flux.Preview(ctx, files, func(address spec.Address) bool { return slices.Contains(addresses, address) })
	if err != nil {
		return nil, err
	}
	// The status is read last. Had Flux applied the objects in between, an earlier
	// status would be that of the release before.
	if err := flux.Refresh(ctx); err != nil {
		return nil, err
	}
	statuses, problems, err := flux.Status(ctx, addresses)
	if err != nil {
		return nil, err
	}
	problems.Add(preview.Problems...)
	differing := differingObjects(preview)
	for _, status := range statuses {
		var problem diag.Problem
		switch {
		case differing[status.Address] != nil:
			problem = diag.Errorf(code.PromotionRefused, diag.Position{}, "the cluster does not run this release yet: it differs in %s", diag.Enumerate(differing[status.Address], 3)).
				WithHint("render, merge and let Flux apply it; `platen diff %s --live` shows the difference", status.Address)
		case status.State != live.Ready:
			problem = diag.Errorf(code.NotReady, diag.Position{}, "%s", strings.TrimSuffix("the release is not Ready, but "+string(status.State)+": "+status.Message, ": ")).
				WithHint("promote once `platen status %s` says ready", status.Address)
		default:
			continue
		}
		problems.Add(problem.At(status.Address.String()))
	}
	return problems, nil
}

// differingObjects names, for each instance, the objects that Flux would change, add or prune.
func differingObjects(preview *live.Preview) map[spec.Address][]string {
	wanted := map[manifest.ID]live.Placed{}
	for _, o := range preview.Wanted {
		wanted[o.ID()] = o
	}
	differing := map[spec.Address][]string{}
	for _, o := range preview.Live {
		other, isWanted := wanted[o.ID()]
		delete(wanted, o.ID())
		if !isWanted || !manifest.Equal(o.Fields, other.Fields) {
			differing[o.Address] = append(differing[o.Address], o.ID().String())
		}
	}
	for id, o := range wanted {
		differing[o.Address] = append(differing[o.Address], id.String())
	}
	for _, names := range differing {
		slices.Sort(names)
	}
	return differing
}
