package publish

import (
	"context"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// checkCheckout makes sure, before anything is committed, that the changes can be
// written to the work tree.
func (j *branchJob) checkCheckout(ctx context.Context, p plan) error {
	if !j.inCheckout || p.parent != j.head || len(p.changes) == 0 {
		return nil
	}
	_, _, err := j.pendingOnDisk(ctx, p.existing, p.changes)
	return err
}

// updateClone moves this clone's branch to the published commit. If the branch is
// checked out, the work tree and the index are updated too.
func (j *branchJob) updateClone(ctx context.Context, p plan, commit gitrepo.Commit) error {
	if commit == j.local {
		return nil
	}
	// These steps are short, and better finished than interrupted.
	ctx = context.WithoutCancel(ctx)
	ref := gitrepo.BranchRef(j.Branch)
	isFastForward, err := j.repo.Contains(commit, j.local)
	if err != nil {
		return err
	}
	if !isFastForward {
		return diag.Errorf(code.PublishConflict, diag.Position{}, "it has commits that %s on the remote lacks", j.Branch)
	}
	if !j.inCheckout {
		if j.repo.IsCheckedOut(j.Branch) {
			return diag.Errorf(code.PublishConflict, diag.Position{}, "%s is checked out in another work tree", j.Branch).WithHint("run `git pull` there")
		}
		return j.repo.Move(ctx, ref, j.local, commit)
	}
	if !j.isOnBranch {
		ref = "HEAD"
	}
	// The reference moves last. If platen is killed before that, the work tree and
	// the index hold the very files that the next publish will write.
	if err := j.checkOut(ctx, p, commit); err != nil {
		return err
	}
	return j.repo.Move(ctx, ref, j.head, commit)
}

// checkOut writes the published files to the work tree and the index.
func (j *branchJob) checkOut(ctx context.Context, p plan, commit gitrepo.Commit) (err error) {
	committed := p.existing
	changes := p.changes
	if p.parent != j.head {
		committed, err = j.renderedAt(ctx, j.head)
		if err != nil {
			return err
		}
		changes = tree.Compare(committed.Files, p.result.Files)
		onlyRenderDiffers, err := j.repo.SameExcept(ctx, j.head, commit, editsOf(changes))
		switch {
		case err != nil:
			return err
		case !onlyRenderDiffers && !j.isOnBranch:
			return diag.Errorf(code.PublishConflict, diag.Position{}, "%s has commits that the detached HEAD lacks", j.Branch)
		case !onlyRenderDiffers:
			return diag.Errorf(code.PublishConflict, diag.Position{}, "%s has other new commits", j.Branch).WithHint("run `git pull`")
		}
	}
	disk, pending, err := j.pendingOnDisk(ctx, committed, changes)
	if err != nil {
		return err
	}
	staged, err := tree.Stage(ctx, j.Root, disk, pending)
	if err != nil {
		return err
	}
	if err := staged.Commit(); err != nil {
		return err
	}
	return j.repo.Stage(ctx, editsOf(changes))
}

// pendingOnDisk returns the part of the work tree's rendered/ that the changes touch, and
// the changes that it does not have yet. Like git, it refuses to overwrite uncommitted
// or staged edits.
func (j *branchJob) pendingOnDisk(ctx context.Context, committed *tree.Tree, changes []tree.Change) (*tree.Tree, []tree.Change, error) {
	disk, err := tree.ReadPart(ctx, source.Disk(j.Root), tree.Above(changes))
	if err != nil {
		return nil, nil, err
	}
	present, before, wanted := tree.Files{}, tree.Files{}, tree.Files{}
	for _, change := range changes {
		if data, ok := disk.Files[change.Path]; ok {
			present[change.Path] = data
		} else if data := disk.Foreign[change.Path].Data; data != nil {
			present[change.Path] = data
		}
		if data, ok := committed.Files[change.Path]; ok {
			before[change.Path] = data
		}
		if change.Action != tree.Removed {
			wanted[change.Path] = change.Data
		}
	}
	problems := disk.InTheWay(wanted)
	pending := tree.Compare(present, wanted)
	edited := editedAmong(pending, tree.Compare(before, present))
	if len(edited) > 0 {
		problems.Add(diag.Errorf(code.UncommittedChanges, diag.Position{}, "publishing would overwrite uncommitted changes to %s", diag.Enumerate(edited, 3)).
			WithHint("if they are only an earlier render, run `platen render` first"))
	}
	staged, err := j.repo.StagedAgainst(ctx, j.head, editsOf(changes))
	if err != nil {
		return nil, nil, err
	}
	if len(staged) > 0 {
		problems.Add(diag.Errorf(code.UncommittedChanges, diag.Position{}, "publishing would overwrite staged changes to %s", diag.Enumerate(staged, 3)).
			WithHint("commit them, or run `git restore --staged %s`", tree.Dir))
	}
	return disk, pending, problems.Err()
}

// editedAmong returns the files that pending touches and that the user has added or changed.
func editedAmong(pending, byUser []tree.Change) (names []string) {
	isEdited := map[string]bool{}
	for _, change := range byUser {
		isEdited[change.Path] = change.Action != tree.Removed
	}
	for _, change := range pending {
		if isEdited[change.Path] {
			names = append(names, tree.Dir+"/"+change.Path)
		}
	}
	return names
}
