package publish

import (
	"context"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
	"platen.dev/platen/internal/tree/ignore"
)

// checkHidden finds what a .sourceignore on the target branch keeps from Flux.
func (j *branchJob) checkHidden(ctx context.Context, tip gitrepo.Commit, existing *tree.Tree, result *render.Result) diag.List {
	top, err := j.repo.TopFS(ctx, tip)
	if err != nil {
		return diag.From(err, diag.Position{})
	}
	problems := ignore.CheckFlux(top, j.module(), existing, result.Files)
	for i := range problems {
		problems[i].Message = "on the branch " + j.Branch + ", " + problems[i].Message
	}
	return problems
}

// checkFrozen warns of a frozen instance that would change. That happens when HEAD
// has its files but the target branch has none, so that it is rendered anew.
func (j *branchJob) checkFrozen(ctx context.Context, result *render.Result) (problems diag.List) {
	var thawed []spec.Address
	for _, cluster := range result.Clusters {
		for _, instance := range cluster.Instances {
			if !instance.Frozen {
				continue
			}
			if slices.Contains(result.Selected, instance.Address) && !slices.Contains(result.Held, instance.Address) {
				thawed = append(thawed, instance.Address)
			}
		}
	}
	if len(thawed) == 0 {
		return nil
	}
	committed, err := j.renderedAt(ctx, j.head)
	if err != nil {
		return diag.From(err, diag.Position{})
	}
	for _, address := range thawed {
		held := filesOf(committed.Files, address)
		changes := tree.Compare(held, filesOf(result.Files, address))
		if len(held) > 0 && len(changes) > 0 {
			problems.Add(diag.Warnf(code.Frozen, diag.Position{}, "%s has no files of this frozen instance, so it gets a new render, which differs from HEAD's %s/", j.Branch, tree.Dir).
				At(address.String()).WithHint("to keep them, start %s from a commit that has them", j.Branch))
		}
	}
	return problems
}

func filesOf(files tree.Files, address spec.Address) tree.Files {
	own := tree.Files{}
	for name, data := range files {
		place, ok := tree.PlaceOf(name)
		if ok && !place.IsFlux && place.Address == address {
			own[name] = data
		}
	}
	return own
}
