package gitrepo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/parallel"
)

// Edit writes or removes a file, by its path from the root.
type Edit struct {
	Path   string
	Data   []byte
	Remove bool
}

func blobHash(data []byte) plumbing.Hash { return plumbing.ComputeHash(plumbing.BlobObject, data) }

// NewCommit stores a commit that is parent with the edits, and signs it if git
// is set to. No reference moves, and neither work tree nor index is used.
func (r *Repo) NewCommit(ctx context.Context, parent Commit, edits []Edit, message string) (Commit, error) {
	settings, err := r.settings(ctx)
	if err != nil {
		return "", err
	}
	commit := &object.Commit{Author: settings.author, Committer: settings.committer, Message: message}
	commit.TreeHash, err = r.storeEdits(ctx, parent, edits)
	if err != nil {
		return "", err
	}
	if parent != "" {
		commit.ParentHashes = []plumbing.Hash{parent.hash()}
	}
	if settings.sign {
		return r.storeSigned(ctx, commit)
	}
	hash, err := r.storeEncoded(commit)
	return Commit(hash.String()), err
}

// storeEdits stores the tree of parent with the edits, and returns its hash. Blobs
// are stored before the trees that name them, so that a kill leaves no broken link.
func (r *Repo) storeEdits(ctx context.Context, parent Commit, edits []Edit) (plumbing.Hash, error) {
	if err := r.refuseFilters(ctx, edits); err != nil {
		return plumbing.ZeroHash, err
	}
	blobs := make([]plumbing.Hash, len(edits))
	err := parallel.Each(ctx, 0, len(edits), func(i int) (err error) {
		if !edits[i].Remove {
			blobs[i], err = r.store(plumbing.BlobObject, edits[i].Data)
		}
		return err
	})
	if err != nil {
		return plumbing.ZeroHash, err
	}
	wanted := make(map[string]plumbing.Hash, len(edits))
	for i, edit := range edits {
		wanted[r.fromTop(edit.Path)] = blobs[i]
	}
	top, err := r.filesFromTop(ctx, parent)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	hash, err := top.editTree(top.root, wanted)
	if err == nil && hash.IsZero() {
		return r.storeEncoded(&object.Tree{})
	}
	return hash, err
}

func (r *Repo) fromTop(name string) string { return path.Join(r.prefix, name) }

// editTree stores dir with the wanted blobs, by their paths from it. The zero
// hash stands for a file to remove, and for a result that is empty.
func (f *commitFS) editTree(dir object.TreeEntry, wanted map[string]plumbing.Hash) (plumbing.Hash, error) {
	if dir.Mode != filemode.Dir {
		return plumbing.ZeroHash, fmt.Errorf("the branch has a file named %s where platen needs a folder", dir.Name)
	}
	listed, err := f.list(dir)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	entries := map[string]object.TreeEntry{}
	for _, entry := range listed {
		entries[entry.Name] = entry
	}
	// below holds the wanted blobs of each subfolder.
	below := map[string]map[string]plumbing.Hash{}
	for name, hash := range wanted {
		folder, rest, isInFolder := strings.Cut(name, "/")
		if !isInFolder {
			entries[name] = object.TreeEntry{Name: name, Mode: filemode.Regular, Hash: hash}
			continue
		}
		if below[folder] == nil {
			below[folder] = map[string]plumbing.Hash{}
		}
		below[folder][rest] = hash
	}
	for name, wanted := range below {
		entry, found := entries[name]
		if !found {
			entry = object.TreeEntry{Name: name, Mode: filemode.Dir}
		}
		entry.Hash, err = f.editTree(entry, wanted)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		entries[name] = entry
	}
	maps.DeleteFunc(entries, func(_ string, entry object.TreeEntry) bool { return entry.Hash.IsZero() })
	if len(entries) == 0 {
		return plumbing.ZeroHash, nil
	}
	return f.repo.storeEncoded(&object.Tree{Entries: slices.SortedFunc(maps.Values(entries), inGitOrder)})
}

func inGitOrder(a, b object.TreeEntry) int {
	key := func(entry object.TreeEntry) string {
		if entry.Mode == filemode.Dir {
			return entry.Name + "/"
		}
		return entry.Name
	}
	return strings.Compare(key(a), key(b))
}

func (r *Repo) storeEncoded(value object.Object) (plumbing.Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := value.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	data, err := contents(encoded)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return r.store(encoded.Type(), data)
}

// store writes a loose object. go-git's writer is not used, because it renames the
// object into place even after a failed write, as on a full disk.
func (r *Repo) store(kind plumbing.ObjectType, data []byte) (plumbing.Hash, error) {
	hash := plumbing.ComputeHash(kind, data)
	if r.objects.has(hash) {
		return hash, nil
	}
	if err := writeLoose(loosePath(r.objects.dir, hash), kind, data); err != nil {
		return hash, fmt.Errorf("cannot store a git object: %w", err)
	}
	return hash, nil
}

func writeLoose(name string, kind plumbing.ObjectType, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// git ignores files with this prefix, and `git gc` removes those that a kill left.
	file, err := os.CreateTemp(filepath.Dir(name), "tmp_obj_")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	buffer := bufio.NewWriter(file)
	writer := objfile.NewWriter(buffer)
	err = writer.WriteHeader(kind, int64(len(data)))
	if err == nil {
		_, err = writer.Write(data)
	}
	err = errors.Join(err, writer.Close(), buffer.Flush(), file.Chmod(0o444), file.Close())
	if err != nil {
		return err
	}
	if err := os.Rename(file.Name(), name); err != nil && !exists(name) {
		return err
	}
	return nil
}

func (r *Repo) storeSigned(ctx context.Context, commit *object.Commit) (Commit, error) {
	args := []string{
		"-c", "author.name=" + commit.Author.Name, "-c", "author.email=" + commit.Author.Email,
		"-c", "committer.name=" + commit.Committer.Name, "-c", "committer.email=" + commit.Committer.Email,
		"commit-tree", "-S", commit.TreeHash.String(),
	}
	for _, parent := range commit.ParentHashes {
		args = append(args, "-p", parent.String())
	}
	hash, err := r.git(ctx, commit.Message, args...)
	if err != nil {
		return "", fmt.Errorf("commit.gpgSign is set, but git cannot sign: %w", err)
	}
	return Commit(strings.TrimSpace(hash)), nil
}

// refuseFilters refuses to commit a file that has a git filter. platen runs no
// filters, so a file that git would encrypt would be committed as plain text.
func (r *Repo) refuseFilters(ctx context.Context, edits []Edit) error {
	var names []string
	for _, edit := range edits {
		if !edit.Remove {
			names = append(names, edit.Path)
		}
	}
	filters, err := r.filtersOf(ctx, names)
	if err != nil {
		return fmt.Errorf("cannot read git's attributes: %w", err)
	}
	for i, filter := range filters {
		if filter != "" {
			return diag.Errorf(code.GitFilter, diag.Position{File: names[i]}, ".gitattributes gives this file the filter %s, which platen does not run", filter).
				WithHint("Flux does not run it either; take rendered/ out of that pattern")
		}
	}
	return nil
}
