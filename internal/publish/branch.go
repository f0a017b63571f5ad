package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/tree"
	"platen.dev/platen/internal/tree/ignore"
)

// BranchOptions say which branch to publish to.
type BranchOptions struct {
	// Branch is by default the one that is checked out.
	Branch string
	// Remote is pushed to if Push is set.
	Remote string
	Push   bool
	// Retries is how often to start again because the remote has moved.
	Retries int
	// Retrying is called before each retry.
	Retrying func()
}

// BranchOutcome is the outcome of publishing to a branch.
type BranchOutcome struct {
	Outcome
	// Branch is "" for a detached HEAD that is not pushed.
	Branch string
	// Commit is the branch's tip afterwards. It is not set for a change in a dry run.
	Commit  gitrepo.Commit
	Changes []tree.Change
	// Held are the frozen instances.
	Held []string
}

// branchJob is one call of ToBranch.
type branchJob struct {
	*sources
	BranchOptions
	// inCheckout is set if the target is what the work tree has checked out.
	inCheckout bool
	// isOnBranch is set if, in addition, HEAD is not detached.
	isOnBranch bool
	// local is the target's tip in this clone.
	local gitrepo.Commit
	// tracking is the tip of its remote-tracking branch.
	tracking gitrepo.Commit
	// remote is nil without Push.
	remote *gitrepo.Remote
	// source has no name if the source branch is not known.
	source sourceBranch
	// isUnrecorded is set once the remote has refused the record.
	isUnrecorded bool
	// readAhead holds the rendered/ of the likely parent, until the first plan is made.
	readAhead map[gitrepo.Commit]*tree.Tree
}

// plan is what one attempt means to do.
type plan struct {
	rendering
	parent  gitrepo.Commit
	changes []tree.Change
	isDirty bool
	// superseded says why nothing is to be done, or is "".
	superseded string
}

// ToBranch commits a render, and nothing else, to a branch. With Push, the
// clone changes only after the remote has.
func ToBranch(ctx context.Context, job Job, opts BranchOptions) (BranchOutcome, error) {
	j := &branchJob{sources: &sources{Job: job}, BranchOptions: opts}
	err := j.openRepo(job.Options.Offline && !opts.Push)
	if errors.Is(err, gitrepo.ErrNoRepository) {
		return BranchOutcome{}, diag.Errorf(code.PublishConflict, diag.Position{}, "%s", err).WithHint("run `git init` and commit the sources, or publish with --oci")
	}
	if err != nil {
		return BranchOutcome{}, err
	}
	defer j.repo.Close()
	if err := j.resolveBranch(ctx); err != nil {
		return BranchOutcome{}, err
	}
	if err := j.loadAndReadAhead(ctx); err != nil {
		return BranchOutcome{}, err
	}
	if opts.Push {
		return j.pushUntilDone(ctx)
	}
	return j.commitHere(ctx)
}

// loadAndReadAhead loads the platform, and meanwhile reads the rendered/ of the commit
// that is most often the parent. Each of the two keeps only one core busy.
func (j *branchJob) loadAndReadAhead(ctx context.Context) error {
	var reading parallel.Group
	defer reading.Wait()
	reading.Go(func() {
		likely := cmp.Or(j.local, j.tracking)
		// A plan that needs this tree reads it again, and reports the error.
		if existing, err := j.renderedAt(ctx, likely); err == nil {
			j.readAhead = map[gitrepo.Commit]*tree.Tree{likely: existing}
		}
	})
	return j.load(ctx)
}

// takeRendered is renderedAt, but uses up what was read ahead.
func (j *branchJob) takeRendered(ctx context.Context, commit gitrepo.Commit) (*tree.Tree, error) {
	existing := j.readAhead[commit]
	j.readAhead = nil
	if existing != nil {
		return existing, nil
	}
	return j.renderedAt(ctx, commit)
}

// resolveBranch works out the target branch, and finds its tips in this clone.
func (j *branchJob) resolveBranch(ctx context.Context) (err error) {
	if j.head == "" {
		return diag.Errorf(code.UnknownRevision, diag.Position{}, "the git repository has no commit yet").WithHint("commit the sources first")
	}
	current := j.repo.Branch()
	j.inCheckout = j.Branch == "" || j.Branch == current
	j.Branch = cmp.Or(j.Branch, current)
	j.isOnBranch = j.inCheckout && current != ""
	if command := j.repo.Unfinished(); command != "" && j.inCheckout {
		return diag.Errorf(code.PublishConflict, diag.Position{}, "a git %s is under way", command).WithHint("finish or abort it first")
	}
	if j.Push {
		if err := j.connect(ctx, current); err != nil {
			return err
		}
	}
	if j.inCheckout {
		j.local = j.head
	} else {
		j.local, err = j.repo.Tip(gitrepo.BranchRef(j.Branch))
		if err != nil {
			return err
		}
	}
	if !j.Push && !j.inCheckout && j.repo.IsCheckedOut(j.Branch) {
		return diag.Errorf(code.PublishConflict, diag.Position{}, "the branch %s is checked out in another work tree", j.Branch).
			WithHint("a commit behind its back would look there like staged changes that undo it; switch that work tree to another branch")
	}
	if j.Branch != "" && gitrepo.CheckBranchName(j.Remote) == nil {
		j.tracking, err = j.repo.Tip("refs/remotes/" + j.Remote + "/" + j.Branch)
	}
	return err
}

// commitHere publishes to a branch of this clone, without a push.
func (j *branchJob) commitHere(ctx context.Context) (BranchOutcome, error) {
	parent := j.local
	if !j.inCheckout {
		var err error
		// A fresh clone has the branch only as origin/NAME.
		parent, err = j.firstIfAhead(j.tracking, j.local)
		if err != nil {
			return BranchOutcome{}, err
		}
	}
	p, err := j.plan(ctx, parent, remoteState{})
	if err != nil {
		return BranchOutcome{}, err
	}
	outcome := j.outcome(p)
	if p.superseded != "" {
		return outcome, nil
	}
	if err := j.checkCheckout(ctx, p); err != nil {
		return outcome, err
	}
	if j.DryRun {
		return outcome, nil
	}
	outcome.Commit, err = j.commit(ctx, p)
	if err != nil {
		return outcome, err
	}
	return outcome, j.updateClone(ctx, p, outcome.Commit)
}

// firstIfAhead returns first if it contains second. Otherwise it returns second.
func (j *branchJob) firstIfAhead(first, second gitrepo.Commit) (gitrepo.Commit, error) {
	isAhead, err := j.repo.Contains(first, second)
	if err != nil {
		return "", err
	}
	if isAhead {
		return first, nil
	}
	return second, nil
}

// plan renders on top of parent, and decides whether that may be published.
func (j *branchJob) plan(ctx context.Context, parent gitrepo.Commit, seen remoteState) (plan, error) {
	existing, err := j.takeRendered(ctx, parent)
	if err != nil {
		return plan{}, err
	}
	checkTarget := func(result *render.Result) diag.List {
		if !j.inCheckout {
			// The work tree's .gitignore may list rendered/, and has no effect on another branch.
			return append(j.checkHidden(ctx, parent, existing, result), j.checkFrozen(ctx, result)...)
		}
		return ignore.Check(j.Root, existing, result.Files)
	}
	p := plan{parent: parent, rendering: j.render(ctx, existing, checkTarget)}
	if ctx.Err() != nil {
		return p, ctx.Err()
	}
	if p.result != nil {
		p.changes = tree.Compare(existing.Files, p.result.Files)
		p.isDirty, err = j.isDirty(ctx, p.rendering)
		if err != nil {
			return p, err
		}
	}
	// Newer sources are looked for before errors are reported. Old sources may fail
	// only because the branch is newer, as when it has one more cluster.
	if !j.AllowOlder {
		p.superseded, err = j.supersededBy(ctx, p, seen)
		if err != nil || p.superseded != "" {
			return p, err
		}
	}
	return p, p.problems.Err()
}

// supersededBy says which newer sources this publish must give way to, or returns "".
func (j *branchJob) supersededBy(ctx context.Context, p plan, seen remoteState) (string, error) {
	if seen.source != "" {
		reason, err := j.newerSources(ctx, j.source, seen.source, p.rendering)
		if err != nil || reason != "" {
			return reason, err
		}
	}
	// The record and the branch's last commit each name the sources that were published last.
	for _, last := range []gitrepo.Commit{readRecord(j.repo, seen.record).source, j.lastSource(p.parent)} {
		isNewer, err := j.isNewer(ctx, last)
		if err != nil {
			return "", err
		}
		if isNewer {
			return fmt.Sprintf("%s was published from %s, which is newer", j.Branch, last.Short()), nil
		}
		if j.Push && j.source.name == "" {
			if err := j.requireOlder(last); err != nil {
				return "", err
			}
		}
	}
	return "", nil
}

// requireOlder fails unless HEAD contains the commit that was published last.
// Without a source branch, that is the only proof that HEAD is not out of date.
func (j *branchJob) requireOlder(last gitrepo.Commit) error {
	isOlder, err := j.repo.Contains(j.head, last)
	if err != nil || isOlder {
		return err
	}
	return diag.Errorf(code.UnknownRevision, diag.Position{}, "cannot tell whether %s is newer than %s, from which %s was published", j.head.Short(), last.Short(), j.Branch).
		WithHint("name the branch that holds the sources with --source-branch and --source-remote, or pass --allow-older")
}

func (j *branchJob) outcome(p plan) BranchOutcome {
	outcome := BranchOutcome{Outcome: Outcome{Status: Superseded, Source: j.head, Reason: p.superseded}, Branch: j.Branch, Commit: p.parent}
	if p.superseded != "" {
		return outcome
	}
	outcome.Status = Unchanged
	outcome.Changes = p.changes
	outcome.Warnings = p.problems
	for _, address := range p.result.Held {
		outcome.Held = append(outcome.Held, address.String())
	}
	if len(p.changes) > 0 {
		outcome.Status = Published
		outcome.Commit = ""
	}
	return outcome
}

// commit stores the planned commit, or returns its parent if nothing changes.
func (j *branchJob) commit(ctx context.Context, p plan) (gitrepo.Commit, error) {
	if len(p.changes) == 0 {
		return p.parent, nil
	}
	return j.repo.NewCommit(ctx, p.parent, editsOf(p.changes), commitMessage(j.head, j.module(), p.isDirty, p.changes))
}

func editsOf(changes []tree.Change) []gitrepo.Edit {
	edits := make([]gitrepo.Edit, len(changes))
	for i, change := range changes {
		edits[i] = gitrepo.Edit{Path: tree.Dir + "/" + change.Path, Data: change.Data, Remove: change.Action == tree.Removed}
	}
	return edits
}
