package publish

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
)

const (
	// Each retry waits for a random part of one more backoffStep, so that racers spread out.
	backoffStep = 150 * time.Millisecond
	maxBackoff  = 5 * time.Second
	// maxLockWaits is how often to try a remote that is locked but does not move.
	maxLockWaits = 4
)

// view is the remote at one look. Whatever it lacks is the zero Commit.
type view struct{ tip, record, source gitrepo.Commit }

// connect finds the source branch. A detached HEAD publishes to it by default.
func (j *branchJob) connect(ctx context.Context, current string) (err error) {
	j.remote, err = j.repo.Remote(j.Remote)
	if err != nil {
		return err
	}
	j.source = sourceBranch{remote: j.remote, name: j.SourceBranch}
	if j.SourceRemote != j.Remote {
		j.source.remote, err = j.repo.Remote(j.SourceRemote)
		if err != nil {
			return err
		}
	}
	j.remote.Know(j.head)
	j.source.remote.Know(j.head)
	switch {
	case j.source.name != "":
	case j.isOnBranch:
		j.source.name = current
	default:
		j.source.name, err = j.findSourceBranch(ctx, current)
		if err != nil {
			return err
		}
	}
	j.Branch = cmp.Or(j.Branch, j.source.name)
	if j.Branch == "" {
		return diag.Errorf(code.UnknownRevision, diag.Position{}, "HEAD is detached, and %s has no default branch with these sources", j.source.remote).
			WithHint("name the branch with --source-branch or --branch")
	}
	return nil
}

// findSourceBranch returns "" for a remote that holds only what was published.
func (j *branchJob) findSourceBranch(ctx context.Context, current string) (string, error) {
	byDefault, err := j.source.remote.DefaultBranch(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range []string{byDefault, current} {
		if name == "" {
			continue
		}
		if tip, err := j.look(ctx, sourceBranch{remote: j.source.remote, name: name}); err != nil || tip != "" {
			return name, err
		}
	}
	return "", nil
}

// holdsSources reports whether the branch is the source branch itself. Every
// newer source then moves it, so it needs no record.
func (j *branchJob) holdsSources() bool {
	return j.source.remote == j.remote && j.source.name == j.Branch
}

func (j *branchJob) usesRecord() bool { return !j.holdsSources() && !j.isUnrecorded }

// observe looks at the source branch last: a source change that it misses is
// then one whose job will move the branch or the record after they were read.
func (j *branchJob) observe(ctx context.Context, isFirst bool) (seen view, err error) {
	tips, err := j.remote.Tips(ctx, gitrepo.BranchRef(j.Branch), j.recordRef())
	if err != nil {
		return seen, err
	}
	seen.tip = tips[gitrepo.BranchRef(j.Branch)]
	if j.holdsSources() {
		seen.source = seen.tip
		return seen, j.fetchSources(ctx, seen.tip)
	}
	seen.record = tips[j.recordRef()]
	// History is needed only to relate the tip to a branch that the clone has.
	if err := j.remote.Fetch(ctx, isFirst && j.local == "" && j.tracking == "", seen.tip, seen.record); err != nil {
		return seen, err
	}
	if j.source.name != "" && !j.AllowOlder {
		seen.source, err = j.mustLook(ctx, j.source)
	}
	return seen, err
}

// fetchSources fetches the tip of a branch that is its own source branch.
func (j *branchJob) fetchSources(ctx context.Context, tip gitrepo.Commit) error {
	if tip == "" && j.isOnBranch {
		return nil // The push creates it.
	}
	if err := j.remote.Fetch(ctx, false, tip); err != nil {
		return err
	}
	if related, err := j.isOfSources(ctx, tip); err != nil || !related {
		return cmp.Or(err, j.source.missing())
	}
	return nil
}

func (j *branchJob) pushUntilDone(ctx context.Context) (BranchOutcome, error) {
	kept, _ := j.repo.Tip(j.recordRef())
	j.remote.Know(j.local, j.tracking, kept)
	seen, err := j.observe(ctx, true)
	if err != nil {
		return BranchOutcome{}, err
	}
	for retries, lockWaits := 0, 0; ; {
		outcome, err := j.attempt(ctx, seen)
		failed, ok := errors.AsType[pushFailure](err)
		if !ok || ctx.Err() != nil {
			return outcome, err
		}
		rejection, isRejected := errors.AsType[*gitrepo.Rejection](err)
		isRace := isRejected && rejection.IsRace
		if isRace {
			pause(ctx, retries)
		}
		before := seen
		// The push may even have arrived, and only its answer been lost.
		seen, err = j.observe(ctx, false)
		if err != nil {
			return outcome, cmp.Or[error](ctx.Err(), failed)
		}
		hasMoved := seen.tip != before.tip || seen.record != before.record
		switch {
		case hasMoved && retries == j.Retries:
			return outcome, diag.Errorf(code.PublishConflict, diag.Position{}, "%s on %s moved during each of %d attempts to push", j.Branch, j.remote, retries+1).
				WithHint("run this again, or allow more with --retries")
		case hasMoved:
			retries++
			j.Retrying()
		case isRace && lockWaits < maxLockWaits:
			lockWaits++
		case failed.wasOnlyRecord || isRejected && j.usesRecord() && seen.record == "":
			// The server may take no such reference or no atomic push, or the job may only read.
			j.isUnrecorded = true
		default:
			return outcome, failed
		}
	}
}

func pause(ctx context.Context, retries int) {
	select {
	case <-time.After(rand.N(min(backoffStep*time.Duration(retries+1), maxBackoff))):
	case <-ctx.Done():
	}
}

// pushFailure is a push that failed, and so may be worth another attempt.
type pushFailure struct {
	error
	wasOnlyRecord bool
}

func (f pushFailure) Unwrap() error { return f.error }

func (j *branchJob) attempt(ctx context.Context, seen view) (BranchOutcome, error) {
	parent, err := j.parentOn(seen)
	if err != nil {
		return BranchOutcome{}, err
	}
	p, err := j.plan(ctx, parent, seen)
	if err != nil {
		return BranchOutcome{}, err
	}
	outcome := j.outcome(p)
	if p.superseded != "" {
		return outcome, nil
	}
	if parent != seen.tip {
		outcome.Status = Published // Earlier commits are still to be pushed.
	}
	if err := j.checkSourcesArrive(ctx, parent); err != nil {
		return outcome, err
	}
	if err := j.checkCheckout(ctx, p); err != nil || j.DryRun {
		return outcome, err
	}
	outcome.Commit, err = j.commit(ctx, p)
	if err != nil || outcome.Commit == "" {
		return outcome, err
	}
	if err := j.push(ctx, outcome.Commit, seen); err != nil {
		return outcome, err
	}
	if err := j.follow(ctx, p, outcome.Commit); err != nil {
		for _, problem := range diag.From(err, diag.Position{}) {
			outcome.Warnings.Add(diag.Warnf(code.PublishConflict, problem.Position, "%s is as it should be, but this clone stays behind: %s", j.remote, problem.Message).WithHint("%s", problem.Hint))
		}
	}
	if j.isUnrecorded {
		return outcome, j.checkUnrecorded(ctx, p, &outcome)
	}
	return outcome, nil
}

// parentOn returns the remote's tip, or the local one if that is ahead of it.
func (j *branchJob) parentOn(seen view) (gitrepo.Commit, error) {
	if j.holdsSources() && !j.isOnBranch {
		// A detached HEAD may be at commits that nobody has merged.
		return seen.tip, nil
	}
	return j.later(j.local, seen.tip)
}

// checkSourcesArrive keeps a branch that holds sources from getting the render of others.
func (j *branchJob) checkSourcesArrive(ctx context.Context, parent gitrepo.Commit) error {
	if !j.holdsSources() && !j.inCheckout {
		return nil
	}
	base, err := j.fork(parent)
	if err != nil || base == j.head || base == "" && j.AllowOlder {
		return err
	}
	for _, other := range []gitrepo.Commit{parent, cmp.Or(base, parent)} {
		if changed, err := j.changedBetween(ctx, other, j.head); err != nil || changed.isEmpty() {
			return err
		}
	}
	problem := diag.Errorf(code.PublishConflict, diag.Position{}, "HEAD has source changes that %s on %s lacks", j.Branch, j.remote)
	if j.isOnBranch {
		return problem.WithHint("the remote has moved as well; run `git pull --rebase`, then publish again")
	}
	return problem.WithHint("merge them first, or publish to another branch with --branch")
}

func (j *branchJob) push(ctx context.Context, commit gitrepo.Commit, seen view) error {
	var updates []gitrepo.Update
	if commit != seen.tip {
		updates = append(updates, gitrepo.Update{Ref: gitrepo.BranchRef(j.Branch), To: commit})
	}
	wanted := record{source: j.head, published: commit}
	if j.usesRecord() && (len(updates) > 0 || readRecord(j.repo, seen.record) != wanted) {
		next, err := j.repo.NewCommit(ctx, seen.record, nil, wanted.message())
		if err != nil {
			return err
		}
		updates = append(updates, gitrepo.Update{Ref: j.recordRef(), To: next})
	}
	if len(updates) == 0 {
		return nil
	}
	if err := j.remote.Push(ctx, j.usesRecord(), updates...); err != nil {
		return pushFailure{error: err, wasOnlyRecord: commit == seen.tip}
	}
	if last := updates[len(updates)-1]; last.Ref == j.recordRef() {
		// The copy only spares the next publish a fetch.
		kept, _ := j.repo.Tip(last.Ref)
		_ = j.repo.Move(ctx, last.Ref, kept, last.To)
	}
	return nil
}

// checkUnrecorded does what can be done without a record: it notices afterwards
// that a newer job may have been overtaken.
func (j *branchJob) checkUnrecorded(ctx context.Context, p plan, outcome *BranchOutcome) error {
	outcome.Warnings.Add(diag.Warnf(code.PublishConflict, diag.Position{}, "%s did not take %s, which keeps overlapping jobs in order", j.remote, j.recordRef()).
		WithHint("allow atomic pushes to refs/platen/, or run one publish of this branch at a time"))
	if outcome.Status != Published || j.source.name == "" || j.AllowOlder {
		return nil
	}
	tip, err := j.mustLook(ctx, j.source)
	if err != nil {
		return err
	}
	reason, err := j.overtaken(ctx, j.source, tip, p.rendering)
	if err != nil || reason == "" {
		return err
	}
	return diag.Errorf(code.PublishConflict, diag.Position{}, "pushed the render of %s, but meanwhile %s", j.head.Short(), reason).
		WithHint("if the job for %s has run already, run it again", tip.Short())
}
