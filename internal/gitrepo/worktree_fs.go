package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// workTreeFS is the root folder on disk, corrected by what git knows of it.
type workTreeFS struct {
	// ctx bounds the runs of git, since fs.FS has no place for it.
	ctx  context.Context
	root string
	disk fs.FS
	opts Options
	// checkouts holds, for each folder, the checkout that has its entries.
	checkouts parallel.Once[string, *checkoutState]
}

// WorkTree returns disk, which reads the folder root, as git sees it. env is the
// environment of the system's git. A checkout can lack files that the repository
// has, and the disk alone does not show that.
//
//   - A submodule that is not checked out cannot be listed.
//   - A file outside a sparse checkout is listed, but cannot be read.
//   - A file whose filter is not set up in this clone cannot be read.
//   - A link that was checked out as a text file is a link.
//
// Each of these failures is a source.Gap. The result is safe for concurrent use,
// and serves one run. It implements fs.ReadDirFS and fs.ReadLinkFS.
func WorkTree(ctx context.Context, root string, disk fs.FS, env []string) fs.FS {
	return &workTreeFS{ctx: ctx, root: root, disk: disk, opts: Options{Env: env}}
}

// checkoutOf returns the checkout that has the entries of a folder.
func (w *workTreeFS) checkoutOf(dir string) *checkoutState {
	return w.checkouts.Do(dir, func() *checkoutState {
		if dir == "." {
			return w.readCheckout(dir)
		}
		outer := w.checkoutOf(path.Dir(dir))
		switch {
		case outer.gap != nil:
			return outer
		case outer.submodules[dir]:
			return w.readSubmodule(dir, outer)
		case outer.skipped[dir]:
			// A sparse index has one entry for a whole folder, and does not name its files.
			return &checkoutState{gap: sparseGap()}
		}
		return outer
	})
}

func sparseGap() *source.Gap {
	return &source.Gap{Reason: "left out by the sparse checkout", Hint: "add it with `git sparse-checkout add`, or run `git sparse-checkout disable`"}
}

func (w *workTreeFS) ReadDir(dir string) ([]fs.DirEntry, error) {
	c := w.checkoutOf(dir)
	// The disk is asked even about a gap, so that --watch sees the gap being filled.
	entries, err := fs.ReadDir(w.disk, dir)
	if c.gap != nil {
		return nil, c.gap
	}
	expected := c.expected[dir]
	onlyGitHasIt := errors.Is(err, fs.ErrNotExist) && len(expected) > 0
	if err != nil && !onlyGitHasIt {
		return nil, err
	}
	isOnDisk := map[string]bool{}
	for i, entry := range entries {
		isOnDisk[entry.Name()] = true
		if _, ok := w.linkInText(path.Join(dir, entry.Name()), c); ok {
			entries[i] = knownEntry{name: entry.Name(), mode: fs.ModeSymlink}
		}
	}
	for name, mode := range expected {
		if !isOnDisk[name] {
			entries = append(entries, knownEntry{name: name, mode: mode})
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// linkInText returns the target of a link that git checked out as a file which holds
// the target. Git does that under core.symlinks=false, its default on Windows.
func (w *workTreeFS) linkInText(name string, c *checkoutState) (string, bool) {
	blob, isLink := c.links[name]
	if !isLink {
		return "", false
	}
	data := readRegularFile(w.onDisk(name))
	if data == nil {
		return "", false
	}
	// Where git can make links, other contents mean that the user has replaced the link.
	return string(data), c.linksAreText || blobHash(data).String() == blob
}

func (w *workTreeFS) ReadLink(name string) (string, error) {
	c := w.checkoutOf(path.Dir(name))
	if target, ok := w.linkInText(name, c); ok {
		return target, nil
	}
	target, err := fs.ReadLink(w.disk, name)
	if errors.Is(err, fs.ErrNotExist) && c.skipped[name] {
		return "", sparseGap()
	}
	return target, err
}

func (w *workTreeFS) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(w.disk, name) }

func (w *workTreeFS) Open(name string) (fs.File, error) {
	c := w.checkoutOf(path.Dir(name))
	if gap := w.checkFilter(name, c); gap != nil {
		return nil, gap
	}
	file, err := w.disk.Open(name)
	if errors.Is(err, fs.ErrNotExist) && c.skipped[name] {
		return nil, sparseGap()
	}
	return file, err
}

// checkFilter returns a gap for a file whose filter this clone does not know. Git
// then checks out the bytes that it stores, such as ciphertext, without a word.
func (w *workTreeFS) checkFilter(name string, c *checkoutState) *source.Gap {
	if c.attributes == nil {
		return nil
	}
	filter := c.attributes.filter(c.fromTop(name))
	// Package source knows an LFS pointer by its contents.
	if filter == "" || filter == "lfs" || c.filters()[filter] {
		return nil
	}
	// Some teams run SOPS as a filter. Its ciphertext is just what Flux needs.
	if bytes.Contains(readRegularFile(w.onDisk(name)), []byte("ENC[AES256_GCM,")) {
		return nil
	}
	return &source.Gap{
		Reason: "stored through the git filter " + filter + ", which is not set up in this clone",
		Hint:   "set the filter up and check the file out again; if the file is right as it is, run `git config filter." + filter + ".smudge cat`",
	}
}

// knownEntry is a folder's entry as git knows it, where the disk differs.
type knownEntry struct {
	name string
	mode fs.FileMode
}

func (e knownEntry) Name() string               { return e.name }
func (e knownEntry) IsDir() bool                { return e.mode.IsDir() }
func (e knownEntry) Type() fs.FileMode          { return e.mode }
func (e knownEntry) Info() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
