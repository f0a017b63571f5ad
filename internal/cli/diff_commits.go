package cli

import (
	"context"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/tree"
)

// againstCommit gathers a diff whose old side is a commit, and prints its warnings.
func (j *diffJob) againstCommit(ctx context.Context) (*comparison, error) {
	root, err := j.root()
	if err != nil {
		return nil, err
	}
	sides, err := review.AgainstCommit(ctx, review.Request{
		Root:          root,
		Base:          j.base,
		Head:          j.head,
		RenderSources: j.renderBase,
		NoMergeBase:   j.noMergeBase,
		Selection:     j.selection,
		Options:       j.lockedRenderOptions(j.flags),
		OpenWorkTree:  j.openWorkTree,
		AfterRender:   j.progress.stop,
	})
	j.progress.stop()
	if len(j.waiting) > 0 {
		sides.Input.Notes = append(sides.Input.Notes, diff.Note{Message: heldBackText(j.waiting)})
	}
	j.printHeld(addressTexts(sides.Held))
	if err != nil {
		return nil, append(sides.Warnings, diag.From(err, diag.Position{})...)
	}
	return &comparison{Comparison: sides}, j.report(sides.Warnings, j.flags.strict)
}

func (j *diffJob) openWorkTree(ctx context.Context) (*render.Workspace, *tree.Tree, diag.List) {
	repo, problems := j.openRepository(ctx, j.lockedRenderOptions(j.flags))
	if repo == nil {
		return nil, nil, problems
	}
	heldBack, err := j.heldBack(ctx, repo.Workspace, j.selection)
	if err != nil {
		return nil, nil, diag.From(err, diag.Position{})
	}
	j.waiting = heldBack
	return repo.Workspace, repo.existing, problems
}
