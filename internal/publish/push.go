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

// remoteState is what the remote held at one moment: the tips of the target branch,
// of its record and of the source branch. One that is missing is the zero Commit.
type remoteState struct{ tip, record, source gitrepo.Commit }

// connect opens the remotes and names the source branch. That branch is also the
// default target of a detached HEAD.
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
	j.remote.MarkFetched(j.head)
	j.source.remote.MarkFetched(j.head)
	if j.source.name == "" && j.isOnBranch {
		j.source.name = current
	}
	if j.source.name == "" {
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

// findSourceBranch tries the remote's default branch, and then the current one.
// It returns "" for a remote that holds only published output.
func (j *branchJob) findSourceBranch(ctx context.Context, current string) (string, error) {
	byDefault, err := j.source.remote.DefaultBranch(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range []string{byDefault, current} {
		if name == "" {
			continue
		}
		tip, err := j.fetchSourceTip(ctx, sourceBranch{remote: j.source.remote, name: name})
		if err != nil || tip != "" {
			return name, err
		}
	}
	return "", nil
}

// isSourceBranch reports whether the target is the source branch itself. Every
// newer commit then moves the target, so it needs no record.
func (j *branchJob) isSourceBranch() bool {
	return j.source.remote == j.remote && j.source.name == j.Branch
}

func (j *branchJob) usesRecord() bool { return !j.isSourceBranch() && !j.isUnrecorded }

// observe reads the remote's state, and fetches what the next attempt needs.
//
// The source branch is read last. If a source change comes after that, its own job
// will move the target or the record, and this job's push will collide with it.
func (j *branchJob) observe(ctx context.Context, isFirst bool) (seen remoteState, err error) {
	tips, err := j.remote.Tips(ctx, gitrepo.BranchRef(j.Branch), j.recordRef())
	if err != nil {
		return seen, err
	}
	seen.tip = tips[gitrepo.BranchRef(j.Branch)]
	if j.isSourceBranch() {
		seen.source = seen.tip
		return seen, j.fetchSources(ctx, seen.tip)
	}
	seen.record = tips[j.recordRef()]
	// History is needed only to relate the tip to a branch that the clone has.
	tipsOnly := isFirst && j.local == "" && j.tracking == ""
	if err := j.remote.Fetch(ctx, tipsOnly, seen.tip, seen.record); err != nil {
		return seen, err
	}
	if j.source.name != "" && !j.AllowOlder {
		seen.source, err = j.requireSourceTip(ctx, j.source)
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
	hasSources, err := j.hasSources(ctx, tip)
	if err != nil {
		return err
	}
	if !hasSources {
		return j.source.missing()
	}
	return nil
}

// pushUntilDone renders and pushes, and starts again whenever the remote has moved.
func (j *branchJob) pushUntilDone(ctx context.Context) (BranchOutcome, error) {
	localRecord, _ := j.repo.Tip(j.recordRef())
	j.remote.MarkFetched(j.local, j.tracking, localRecord)
	seen, err := j.observe(ctx, true)
	if err != nil {
		return BranchOutcome{}, err
	}
	retries := 0
	lockWaits := 0
	for {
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
		// The remote is read again after any failure: the push may have arrived, and only its answer been lost.
		seen, err = j.observe(ctx, false)
		if err != nil {
			return outcome, cmp.Or[error](ctx.Err(), failed)
		}
		hasMoved := seen.tip != before.tip || seen.record != before.record
		isFirstRecordRefused := isRejected && j.usesRecord() && seen.record == ""
		switch {
		case hasMoved && retries == j.Retries:
			return outcome, diag.Errorf(code.PublishConflict, diag.Position{}, "%s on %s moved during each of %d attempts to push", j.Branch, j.remote, retries+1).
				WithHint("run this again, or allow more with --retries")
		case hasMoved:
			retries++
			j.Retrying()
		case isRace && lockWaits < maxLockWaits:
			lockWaits++
		case failed.wasOnlyRecord || isFirstRecordRefused:
			// Try without the record. The server may refuse refs/platen/ or atomic
			// pushes, or the job's token may be read-only.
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

// attempt renders on top of the remote's state, commits and pushes, once.
func (j *branchJob) attempt(ctx context.Context, seen remoteState) (BranchOutcome, error) {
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
	if err := j.checkCheckout(ctx, p); err != nil {
		return outcome, err
	}
	if j.DryRun {
		return outcome, nil
	}
	outcome.Commit, err = j.commit(ctx, p)
	if err != nil || outcome.Commit == "" {
		return outcome, err
	}
	if err := j.push(ctx, outcome.Commit, seen); err != nil {
		return outcome, err
	}
	if err := j.updateClone(ctx, p, outcome.Commit); err != nil {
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
func (j *branchJob) parentOn(seen remoteState) (gitrepo.Commit, error) {
	if j.isSourceBranch() && !j.isOnBranch {
		// A detached HEAD may be at commits that nobody has merged.
		return seen.tip, nil
	}
	return j.firstIfAhead(j.local, seen.tip)
}

// checkSourcesArrive refuses to push a render onto a branch whose own sources
// differ from HEAD's. The branch's rendered/ would not match its sources.
func (j *branchJob) checkSourcesArrive(ctx context.Context, parent gitrepo.Commit) error {
	if !j.isSourceBranch() && !j.inCheckout {
		return nil
	}
	base, err := j.forkPoint(parent)
	if err != nil {
		return err
	}
	isMerged := base == j.head
	isUnknownButAllowed := base == "" && j.AllowOlder
	if isMerged || isUnknownButAllowed {
		return nil
	}
	for _, other := range []gitrepo.Commit{parent, cmp.Or(base, parent)} {
		changed, err := j.changedBetween(ctx, other, j.head)
		if err != nil || changed.isEmpty() {
			return err
		}
	}
	problem := diag.Errorf(code.PublishConflict, diag.Position{}, "HEAD has source changes that %s on %s lacks", j.Branch, j.remote)
	if j.isOnBranch {
		return problem.WithHint("the remote has moved as well; run `git pull --rebase`, then publish again")
	}
	return problem.WithHint("merge them first, or publish to another branch with --branch")
}

// push moves the target branch and its record on the remote, both or neither.
func (j *branchJob) push(ctx context.Context, commit gitrepo.Commit, seen remoteState) error {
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
		// A local copy of the record only spares the next publish a fetch, so a failure is ignored.
		localRecord, _ := j.repo.Tip(last.Ref)
		_ = j.repo.Move(ctx, last.Ref, localRecord, last.To)
	}
	return nil
}

// checkUnrecorded runs after a push without a record. Such a push can overwrite a
// newer job's render, so the source branch is read again to find out whether it did.
func (j *branchJob) checkUnrecorded(ctx context.Context, p plan, outcome *BranchOutcome) error {
	outcome.Warnings.Add(diag.Warnf(code.PublishConflict, diag.Position{}, "%s did not take %s, which keeps overlapping jobs in order", j.remote, j.recordRef()).
		WithHint("allow atomic pushes to refs/platen/, or run one publish of this branch at a time"))
	if outcome.Status != Published || j.source.name == "" || j.AllowOlder {
		return nil
	}
	tip, err := j.requireSourceTip(ctx, j.source)
	if err != nil {
		return err
	}
	reason, err := j.newerSources(ctx, j.source, tip, p.rendering)
	if err != nil || reason == "" {
		return err
	}
	return diag.Errorf(code.PublishConflict, diag.Position{}, "pushed the render of %s, but meanwhile %s", j.head.Short(), reason).
		WithHint("if the job for %s has run already, run it again", tip.Short())
}
