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

// look fetches the branch with the history that leads to what the clone has. It
// returns the zero Commit if there is no such branch, or it holds no sources.
func (s *sources) look(ctx context.Context, b sourceBranch) (gitrepo.Commit, error) {
	tips, err := b.remote.Tips(ctx, gitrepo.BranchRef(b.name))
	tip := tips[gitrepo.BranchRef(b.name)]
	if err != nil || tip == "" {
		return "", err
	}
	if err := b.remote.Fetch(ctx, false, tip); err != nil {
		return "", err
	}
	if related, err := s.isOfSources(ctx, tip); err != nil || !related {
		return "", err
	}
	return tip, nil
}

// isOfSources reports whether a commit has the module, or a history in common with it.
func (s *sources) isOfSources(ctx context.Context, commit gitrepo.Commit) (bool, error) {
	fsys, err := s.repo.FS(ctx, commit)
	if err == nil {
		_, err = fs.Lstat(fsys, "cue.mod")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	base, err := s.fork(commit)
	return base != "", err
}

func (b sourceBranch) missing() error {
	return diag.Errorf(code.UnknownRevision, diag.Position{}, "%s has no branch %s with these sources", b.remote, b.name).
		WithHint("--source-branch and --source-remote name the branch that the sources are merged into")
}

// newer is the reason for giving way to the tip of b.
func (b sourceBranch) newer(tip gitrepo.Commit, names []string) string {
	return fmt.Sprintf("%s is at %s, with newer source changes (%s)", b, tip.Short(), diag.Enumerate(names, 3))
}

// mustLook is look for a branch that has to hold sources.
func (s *sources) mustLook(ctx context.Context, b sourceBranch) (gitrepo.Commit, error) {
	tip, err := s.look(ctx, b)
	if err == nil && tip == "" {
		err = b.missing()
	}
	return tip, err
}

// fork returns the last commit that head and tip share, or the zero Commit if
// the clone shows none.
func (s *sources) fork(tip gitrepo.Commit) (gitrepo.Commit, error) {
	base, err := s.repo.MergeBase(s.head, tip)
	if errors.Is(err, gitrepo.ErrHistoryCut) {
		return "", nil
	}
	return base, err
}

func (s *sources) changedBetween(ctx context.Context, from, to gitrepo.Commit) (bearing, error) {
	differences, err := s.repo.Differences(ctx, from, to, tree.Dir)
	return s.inputs.bearingOf(differences), err
}

// overtaken says which source changes the tip of b has and head lacks, or returns "".
func (s *sources) overtaken(ctx context.Context, b sourceBranch, tip gitrepo.Commit, r rendering) (string, error) {
	base, err := s.fork(tip)
	if err != nil || base == tip {
		return "", err
	}
	if base != "" && base != s.head {
		// Both sides have commits of their own, and only the other side's count.
		if theirs, err := s.changedBetween(ctx, base, tip); err != nil || theirs.isEmpty() {
			return "", err
		}
	}
	changed, err := s.changedBetween(ctx, s.head, tip)
	if err != nil {
		return "", err
	}
	names := s.matter(ctx, changed, tip, r)
	if len(names) == 0 {
		return "", nil
	}
	return b.newer(tip, names), nil
}

// isNewer reports whether other is known to follow head, by more than published
// renders. Whatever changed, it may have been the version of platen or its flags.
func (s *sources) isNewer(ctx context.Context, other gitrepo.Commit) (bool, error) {
	if other == "" || other == s.head {
		return false, nil
	}
	if follows, err := s.repo.Contains(other, s.head); err != nil || !follows {
		return false, err
	}
	return s.repo.DiffersBeyond(ctx, s.head, other, tree.Dir)
}
