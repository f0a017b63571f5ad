package gitrepo

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrHistoryCut means that two commits meet nowhere in the history that a
// shallow clone has, though they may beyond it.
var ErrHistoryCut = errors.New("the shallow clone lacks the history that leads to a merge base")

// reach says from where a commit was reached.
type reach uint8

const (
	fromFirst reach = 1 << iota
	fromSecond
	// fromCommon marks the ancestors of a common commit. They cannot be the merge base.
	fromCommon
)

// historyWalk visits commits newest first. go-git's MergeBase is not used, because
// it fails at the end of a shallow history and reads all of a long one.
type historyWalk struct {
	repo    *Repo
	reached map[plumbing.Hash]reach
	queue   []*object.Commit // oldest first
	isCut   bool
}

// MergeBase returns the best common ancestor of two commits. Where their
// histories are unrelated, it returns the zero Commit.
func (r *Repo) MergeBase(first, second Commit) (Commit, error) {
	if first == "" || second == "" {
		return "", nil
	}
	w := &historyWalk{repo: r, reached: map[plumbing.Hash]reach{}}
	if err := errors.Join(w.visit(first.hash(), fromFirst), w.visit(second.hash(), fromSecond)); err != nil {
		return "", err
	}
	var common []plumbing.Hash
	for w.canImprove(common) {
		commit := w.queue[len(w.queue)-1]
		w.queue = w.queue[:len(w.queue)-1]
		from := w.reached[commit.Hash]
		if from == fromFirst|fromSecond {
			common = append(common, commit.Hash)
			from |= fromCommon
		}
		for _, parent := range commit.ParentHashes {
			if err := w.visit(parent, from); err != nil {
				return "", err
			}
		}
		common = slices.DeleteFunc(common, func(h plumbing.Hash) bool { return w.reached[h]&fromCommon != 0 })
	}
	switch {
	case len(common) > 0:
		return Commit(common[0].String()), nil
	case w.isCut:
		return "", ErrHistoryCut
	}
	return "", nil
}

// canImprove reports whether walking on could change the candidates for the merge base.
func (w *historyWalk) canImprove(candidates []plumbing.Hash) bool {
	if len(w.queue) > 0 && len(candidates) > 1 {
		// If a commit's clock was wrong, one candidate may be an ancestor of another.
		return true
	}
	return slices.ContainsFunc(w.queue, func(c *object.Commit) bool { return w.reached[c.Hash]&fromCommon == 0 })
}

// visit queues a commit, unless it was reached from the same sides before.
func (w *historyWalk) visit(hash plumbing.Hash, from reach) error {
	if w.reached[hash]&from == from {
		return nil
	}
	w.reached[hash] |= from
	commit, err := w.repo.commit(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) && w.repo.IsShallow() {
		w.isCut = true
		return nil
	}
	if err != nil {
		return err
	}
	at, _ := slices.BinarySearchFunc(w.queue, commit, func(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) })
	w.queue = slices.Insert(w.queue, at, commit)
	return nil
}
