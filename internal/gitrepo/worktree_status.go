package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Status says how some files of the work tree differ from a commit.
type Status struct {
	// Changed are modified or new, or are submodules with changes.
	Changed []string
	// Ignored are new, but hidden by a .gitignore.
	Ignored []string
}

// Status compares the named files, by their paths from the root, with a commit.
// It looks at no other file, and does not trust the index.
func (r *Repo) Status(ctx context.Context, commit Commit, names []string) (Status, error) {
	committed, err := r.filesFromRoot(ctx, commit)
	if err != nil {
		return Status{}, err
	}
	var added []string
	modified := map[string]plumbing.Hash{}
	submodules := map[string]bool{}
	for _, name := range names {
		entry, err := committed.find("lstat", name, false)
		submodule := committed.submoduleAbove(name)
		switch {
		case submodule != "":
			submodules[submodule] = true
		case errors.Is(err, fs.ErrNotExist):
			added = append(added, name)
		case err != nil:
			return Status{}, err
		case !r.matchesBlob(name, entry.Hash):
			modified[name] = entry.Hash
		}
	}
	status := Status{Changed: slices.Concat(added, slices.Collect(maps.Keys(modified)), slices.Collect(maps.Keys(submodules)))}
	if len(status.Changed) > 0 && hasSystemGit() {
		// Only git knows its filters, all of its ignore rules, and submodules.
		status.Ignored, err = r.ignored(ctx, added)
		excused := slices.Concat(status.Ignored, r.sameOnceFiltered(ctx, modified), r.cleanSubmodules(ctx, submodules))
		status.Changed = slices.DeleteFunc(status.Changed, func(name string) bool { return slices.Contains(excused, name) })
	}
	slices.Sort(status.Changed)
	return status, err
}

// ChangedSubmodules returns those of the folders that are submodules in commit, and
// that have changes or another commit checked out. Without git, all count as changed.
func (r *Repo) ChangedSubmodules(ctx context.Context, commit Commit, dirs []string) ([]string, error) {
	committed, err := r.filesFromRoot(ctx, commit)
	if err != nil {
		return nil, err
	}
	submodules := map[string]bool{}
	for _, dir := range dirs {
		entry, err := committed.find("lstat", dir, false)
		if err == nil && entry.Mode == filemode.Submodule {
			submodules[dir] = true
		}
	}
	for _, dir := range r.cleanSubmodules(ctx, submodules) {
		delete(submodules, dir)
	}
	return slices.Sorted(maps.Keys(submodules)), nil
}

// submoduleAbove returns the submodule that holds a path, or "".
func (f *commitFS) submoduleAbove(name string) string {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		entry, err := f.find("lstat", dir, false)
		if err != nil {
			continue
		}
		if entry.Mode == filemode.Submodule {
			return dir
		}
		return ""
	}
	return ""
}

// matchesBlob reports whether a file or link in the work tree has a blob's contents.
// CRLF counts as LF, since git may have converted line ends on checkout.
func (r *Repo) matchesBlob(name string, blob plumbing.Hash) bool {
	file := filepath.Join(r.top, filepath.FromSlash(r.fromTop(name)))
	if target, err := os.Readlink(file); err == nil {
		return blobHash([]byte(filepath.ToSlash(target))) == blob
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	withLF := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return blobHash(data) == blob || blobHash(withLF) == blob
}

func (r *Repo) ignored(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	byTop := map[string]string{}
	for _, name := range names {
		byTop["./"+r.fromTop(name)] = name
	}
	listing, err := r.git(ctx, nulSeparated(slices.Sorted(maps.Keys(byTop))), "check-ignore", "-z", "--stdin")
	failure, hasFailed := errors.AsType[*gitFailure](err)
	isNoneIgnored := hasFailed && failure.status == 1
	if err != nil && !isNoneIgnored {
		return nil, fmt.Errorf("cannot read git's ignore rules: %w", err)
	}
	var ignored []string
	for _, name := range splitAtNUL(listing) {
		ignored = append(ignored, byTop[name])
	}
	return ignored, nil
}

// sameOnceFiltered returns the files that equal their blobs once git's filters,
// such as Git LFS, have run.
func (r *Repo) sameOnceFiltered(ctx context.Context, blobs map[string]plumbing.Hash) (same []string) {
	names := slices.Sorted(maps.Keys(blobs))
	var paths strings.Builder
	for _, name := range names {
		paths.WriteString(strconv.Quote(r.fromTop(name)) + "\n")
	}
	// What git cannot hash stays changed.
	listing, _ := r.git(ctx, paths.String(), "hash-object", "--stdin-paths")
	for i, hash := range strings.Fields(listing) {
		if i < len(names) && blobs[names[i]].String() == hash {
			same = append(same, names[i])
		}
	}
	return same
}

func (r *Repo) cleanSubmodules(ctx context.Context, names map[string]bool) (clean []string) {
	for name := range names {
		listing, err := r.git(ctx, "", "--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "--ignore-submodules=none", "--", r.fromTop(name))
		if err == nil && listing == "" {
			clean = append(clean, name)
		}
	}
	return clean
}
