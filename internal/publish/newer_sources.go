package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/tree"
)

// sourceBranch is where newer sources appear.
type sourceBranch struct {
	remote *gitrepo.Remote
	name   string
}

func (b sourceBranch) String() string { return b.name + " on " + b.remote.String() }

// fetchSourceTip fetches the source branch, with the history that connects it to
// the clone. It returns the zero Commit if the branch is missing or has no sources.
func (s *sources) fetchSourceTip(ctx context.Context, b sourceBranch) (gitrepo.Commit, error) {
	tips, err := b.remote.Tips(ctx, gitrepo.BranchRef(b.name))
	if err != nil {
		return "", err
	}
	tip := tips[gitrepo.BranchRef(b.name)]
	if tip == "" {
		return "", nil
	}
	if err := b.remote.Fetch(ctx, false, tip); err != nil {
		return "", err
	}
	hasSources, err := s.hasSources(ctx, tip)
	if err != nil || !hasSources {
		return "", err
	}
	return tip, nil
}

// hasSources reports whether a commit has the CUE module, or shares history with HEAD.
func (s *sources) hasSources(ctx context.Context, commit gitrepo.Commit) (bool, error) {
	fsys, err := s.repo.FS(ctx, commit)
	if err == nil {
		_, err = fs.Lstat(fsys, "cue.mod")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	base, err := s.forkPoint(commit)
	return base != "", err
}

func (b sourceBranch) missing() error {
	return diag.Errorf(code.UnknownRevision, diag.Position{}, "%s has no branch %s with these sources", b.remote, b.name).
		WithHint("--source-branch and --source-remote name the branch that the sources are merged into")
}

// newerReason words why a publish gives way to the tip of the source branch.
func (b sourceBranch) newerReason(tip gitrepo.Commit, names []string) string {
	return fmt.Sprintf("%s is at %s, with newer source changes (%s)", b, tip.Short(), diag.Enumerate(names, 3))
}

// requireSourceTip is fetchSourceTip, except that a branch without sources is an error.
func (s *sources) requireSourceTip(ctx context.Context, b sourceBranch) (gitrepo.Commit, error) {
	tip, err := s.fetchSourceTip(ctx, b)
	if err == nil && tip == "" {
		err = b.missing()
	}
	return tip, err
}

// forkPoint returns the last commit that HEAD and tip share. It returns the zero
// Commit if the clone's history shows none.
func (s *sources) forkPoint(tip gitrepo.Commit) (gitrepo.Commit, error) {
	base, err := s.repo.MergeBase(s.head, tip)
	if errors.Is(err, gitrepo.ErrHistoryCut) {
		return "", nil
	}
	return base, err
}

// changedBetween returns the paths that differ between two commits and may be sources.
func (s *sources) changedBetween(ctx context.Context, from, to gitrepo.Commit) (changedPaths, error) {
	differences, err := s.repo.Differences(ctx, from, to, tree.Dir)
	return s.inputs.classify(differences), err
}

// newerSources names the source changes that the source branch's tip has and HEAD
// lacks. It returns "" if there are none.
func (s *sources) newerSources(ctx context.Context, b sourceBranch, tip gitrepo.Commit, r rendering) (string, error) {
	base, err := s.forkPoint(tip)
	if err != nil || base == tip {
		return "", err
	}
	if base != "" && base != s.head {
		// HEAD and the tip each have commits of their own. Only the tip's are newer.
		theirs, err := s.changedBetween(ctx, base, tip)
		if err != nil || theirs.isEmpty() {
			return "", err
		}
	}
	changed, err := s.changedBetween(ctx, s.head, tip)
	if err != nil {
		return "", err
	}
	names := s.sourceChanges(ctx, changed, tip, r)
	if len(names) == 0 {
		return "", nil
	}
	return b.newerReason(tip, names), nil
}

// isNewer reports whether another commit follows HEAD and changes anything outside
// rendered/. Any file counts, because it may set the version of platen or its flags.
func (s *sources) isNewer(ctx context.Context, other gitrepo.Commit) (bool, error) {
	if other == "" || other == s.head {
		return false, nil
	}
	follows, err := s.repo.Contains(other, s.head)
	if err != nil || !follows {
		return false, err
	}
	return s.repo.DiffersBeyond(ctx, s.head, other, tree.Dir)
}
