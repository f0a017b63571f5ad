package gitrepo

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// filesFromRoot is FS with its concrete type.
func (r *Repo) filesFromRoot(ctx context.Context, commit Commit) (*commitFS, error) {
	fsys, err := r.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	return fsys.(*commitFS), nil
}

// filesFromTop returns a commit's files from the top of the repository, and not from the root.
func (r *Repo) filesFromTop(ctx context.Context, commit Commit) (*commitFS, error) {
	f := &commitFS{ctx: ctx, repo: r, root: object.TreeEntry{Mode: filemode.Dir}}
	if commit == "" {
		return f, nil
	}
	decoded, err := r.commit(commit.hash())
	if err != nil {
		return nil, err
	}
	// The empty tree stays the zero hash. git never stores or fetches that object.
	if decoded.TreeHash != plumbing.ComputeHash(plumbing.TreeObject, nil) {
		f.root.Hash = decoded.TreeHash
	}
	return f, nil
}

// TopFS is FS from the top of the repository.
func (r *Repo) TopFS(ctx context.Context, commit Commit) (fs.FS, error) {
	return r.filesFromTop(ctx, commit)
}

// Has reports whether the clone has a commit.
func (r *Repo) Has(commit Commit) bool {
	_, err := r.commit(commit.hash())
	return err == nil
}

// Contains reports whether ancestor is commit or is before it, as far as the
// clone's history shows.
func (r *Repo) Contains(commit, ancestor Commit) (bool, error) {
	if ancestor == "" || ancestor == commit {
		return true, nil
	}
	if commit == "" || !r.Has(commit) || !r.Has(ancestor) {
		return false, nil
	}
	base, err := r.MergeBase(commit, ancestor)
	if errors.Is(err, ErrHistoryCut) {
		return false, nil
	}
	return base == ancestor, err
}

// Time returns when a commit was made.
func (r *Repo) Time(commit Commit) (time.Time, error) {
	decoded, err := r.commit(commit.hash())
	if err != nil {
		return time.Time{}, err
	}
	return decoded.Committer.When, nil
}

// Messages yields the message of a commit and those of its first parents, as
// far as the clone has them.
func (r *Repo) Messages(commit Commit) iter.Seq[string] {
	return func(yield func(string) bool) {
		next := commit.hash()
		for {
			decoded, err := r.commit(next)
			if err != nil {
				return
			}
			if !yield(decoded.Message) || len(decoded.ParentHashes) == 0 {
				return
			}
			next = decoded.ParentHashes[0]
		}
	}
}

// Difference is a file that differs between two commits, or a folder that only
// one of them has.
type Difference struct {
	// Path is from the root.
	Path string
	// InPlace is set if both commits have something of the same kind there.
	InPlace bool
}

// Differences compares the root in two commits, apart from its entry named
// except. It reads no file.
func (r *Repo) Differences(ctx context.Context, from, to Commit, except string) ([]Difference, error) {
	before, err := r.filesFromRoot(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := r.filesFromRoot(ctx, to)
	if err != nil {
		return nil, err
	}
	return before.differences(".", before.root, after.root, except)
}

// DiffersBeyond reports whether two commits differ anywhere in the repository
// but in the root's entry named except.
func (r *Repo) DiffersBeyond(ctx context.Context, from, to Commit, except string) (bool, error) {
	before, err := r.filesFromTop(ctx, from)
	if err != nil {
		return false, err
	}
	after, err := r.filesFromTop(ctx, to)
	if err != nil {
		return false, err
	}
	found, err := before.differences(".", before.root, after.root, r.fromTop(except))
	return len(found) > 0, err
}

// SameExcept reports whether two commits differ in nothing but the edited
// files, in the whole repository.
func (r *Repo) SameExcept(ctx context.Context, from, to Commit, edits []Edit) (bool, error) {
	target, err := r.commit(to.hash())
	if err != nil {
		return false, err
	}
	edited, err := r.storeEdits(ctx, from, edits)
	return edited == target.TreeHash, err
}

func (f *commitFS) differences(dir string, before, after object.TreeEntry, except string) ([]Difference, error) {
	pairs := map[string][2]object.TreeEntry{}
	for side, folder := range []object.TreeEntry{before, after} {
		entries, err := f.list(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			pair := pairs[entry.Name]
			pair[side] = entry
			pairs[entry.Name] = pair
		}
	}
	var found []Difference
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		a, b := pairs[name][0], pairs[name][1]
		switch {
		case a == b || path.Join(dir, name) == except:
		case a.Mode == filemode.Dir && b.Mode == filemode.Dir:
			below, err := f.differences(path.Join(dir, name), a, b, except)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		default:
			found = append(found, Difference{Path: path.Join(dir, name), InPlace: a.Mode == b.Mode})
		}
	}
	return found, nil
}
