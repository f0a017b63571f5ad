package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// readTree reads a tree object, and fetches it if a partial clone lacks it.
func (f *commitFS) readTree(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	encoded, err := f.repo.objects.read(hash)
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		return encoded, err
	}
	if err := f.repo.fetchMissing(f.ctx, []plumbing.Hash{hash}); err != nil {
		return nil, err
	}
	return f.repo.objects.read(hash)
}

// readBlob reads the file at name. If a partial clone lacks it, every missing file
// of its top-level folder is fetched too, which saves a round trip for each.
func (f *commitFS) readBlob(name string, hash plumbing.Hash) ([]byte, error) {
	encoded, err := f.repo.objects.read(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		err = f.fetchWithTopFolder(name, hash)
		if err == nil {
			encoded, err = f.repo.objects.read(hash)
		}
	}
	if err != nil {
		return nil, err
	}
	return contents(encoded)
}

func (f *commitFS) fetchWithTopFolder(name string, hash plumbing.Hash) error {
	f.fetching.Lock()
	defer f.fetching.Unlock()
	if f.repo.objects.has(hash) {
		return nil
	}
	first, _, _ := strings.Cut(name, "/")
	top, _ := f.child(f.root, first)
	return f.repo.fetchMissing(f.ctx, f.appendBlobs([]plumbing.Hash{hash}, top))
}

func (f *commitFS) appendBlobs(blobs []plumbing.Hash, dir object.TreeEntry) []plumbing.Hash {
	entries, _ := f.list(dir)
	for _, entry := range entries {
		if entry.Mode == filemode.Dir {
			blobs = f.appendBlobs(blobs, entry)
		} else if entry.Mode != filemode.Submodule {
			blobs = append(blobs, entry.Hash)
		}
	}
	return blobs
}

// promisor returns the remote that has what a partial clone left out, or "".
func (r *Repo) promisor() string {
	for _, remote := range r.config.Section("remote").Subsections {
		if remote.Option("promisor") == "true" {
			return remote.Name
		}
	}
	return r.config.Section("extensions").Option("partialClone")
}

// fetchMissing has the system's git fetch objects, as any git command would in a partial clone.
func (r *Repo) fetchMissing(ctx context.Context, hashes []plumbing.Hash) error {
	r.objects.reset() // A `git gc` may have moved the objects to a new pack.
	var wanted strings.Builder
	for _, hash := range hashes {
		if !r.objects.has(hash) {
			wanted.WriteString(hash.String() + "\n")
		}
	}
	remote := r.promisor()
	switch {
	case wanted.Len() == 0:
		return nil
	case remote == "":
		return fmt.Errorf("the git repository lacks the object %s; see `git fsck`", hashes[0])
	case r.opts.Offline:
		return errors.New("this partial clone lacks the file, and --offline forbids fetching it")
	}
	cmd := exec.CommandContext(ctx, "git", "--git-dir", r.gitDir, "-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet",
		"--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", remote)
	cmd.Dir = r.top
	cmd.Env = r.opts.Env
	cmd.Stdin = strings.NewReader(wanted.String())
	// git's own words are left out, since they may hold a URL with a password.
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("this partial clone lacks the file, and `git fetch %s` failed: %w", remote, err)
	}
	r.objects.reset()
	return nil
}
