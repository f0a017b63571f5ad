package gitrepo

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// maxLinks bounds the links followed for one path, which also ends loops.
const maxLinks = 16

// commitFS is the root folder as a commit has it.
type commitFS struct {
	// ctx bounds the fetches of a partial clone, since fs.FS has no place for it.
	ctx      context.Context
	repo     *Repo
	root     object.TreeEntry
	trees    parallel.Once[plumbing.Hash, listing]
	fetching sync.Mutex
}

type listing struct {
	entries []object.TreeEntry // sorted by name
	err     error
}

// FS returns the root as it is in a commit: empty if the commit lacks that
// folder. The result is safe for concurrent use, and implements fs.ReadDirFS,
// fs.ReadFileFS and fs.ReadLinkFS.
func (r *Repo) FS(ctx context.Context, commit Commit) (fs.FS, error) {
	f := &commitFS{ctx: ctx, repo: r, root: object.TreeEntry{Name: ".", Mode: filemode.Dir}}
	if commit == "" {
		return f, nil
	}
	decoded, err := r.commit(commit.hash())
	if err != nil {
		return nil, err
	}
	f.root.Hash = decoded.TreeHash
	root, err := f.find("open", r.prefix, true)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f.root.Hash = root.Hash
	if root.Mode != filemode.Dir {
		f.root.Hash = plumbing.ZeroHash
	}
	return f, nil
}

func (f *commitFS) list(dir object.TreeEntry) ([]object.TreeEntry, error) {
	switch {
	case dir.Mode == filemode.Submodule:
		return nil, &source.Gap{Reason: "a git submodule, whose files the commit does not hold", Hint: "compare with the commit's rendered/, without --render-base"}
	case dir.Mode != filemode.Dir:
		return nil, fs.ErrNotExist
	case dir.Hash.IsZero():
		return nil, nil
	}
	found := f.trees.Do(dir.Hash, func() listing {
		encoded, err := f.readTree(dir.Hash)
		if err != nil {
			return listing{err: err}
		}
		var tree object.Tree
		err = tree.Decode(encoded)
		slices.SortFunc(tree.Entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
		return listing{entries: tree.Entries, err: err}
	})
	return found.entries, found.err
}

func (f *commitFS) child(dir object.TreeEntry, name string) (object.TreeEntry, error) {
	entries, err := f.list(dir)
	if err != nil {
		return object.TreeEntry{}, err
	}
	i, found := slices.BinarySearchFunc(entries, name, func(e object.TreeEntry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return object.TreeEntry{}, fs.ErrNotExist
	}
	return entries[i], nil
}

// find looks a path up. It follows every link on the way. A link at the end of the
// path is followed only if follow is set.
func (f *commitFS) find(op, name string, follow bool) (object.TreeEntry, error) {
	fail := func(err error) (object.TreeEntry, error) {
		return object.TreeEntry{}, &fs.PathError{Op: op, Path: name, Err: err}
	}
	if !fs.ValidPath(name) {
		return fail(fs.ErrInvalid)
	}
	// trail holds the folders entered so far, and pending the segments still to look up.
	trail := []object.TreeEntry{f.root}
	pending := strings.Split(name, "/")
	links := 0
	for len(pending) > 0 {
		segment := pending[0]
		pending = pending[1:]
		switch {
		case segment == "." || segment == "":
			continue
		case segment == ".." && len(trail) == 1:
			return fail(errors.New("a link leads out of the repository"))
		case segment == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		entry, err := f.child(trail[len(trail)-1], segment)
		if err != nil {
			return fail(err)
		}
		mustFollow := entry.Mode == filemode.Symlink && (follow || len(pending) > 0)
		if !mustFollow {
			trail = append(trail, entry)
			continue
		}
		target, err := f.readBlob(name, entry.Hash)
		if err != nil {
			return fail(err)
		}
		links++
		if links > maxLinks || path.IsAbs(string(target)) {
			return fail(errors.New("a link leads in a loop or out of the repository"))
		}
		pending = append(strings.Split(string(target), "/"), pending...)
	}
	found := trail[len(trail)-1]
	found.Name = path.Base(name)
	return found, nil
}

func (f *commitFS) ReadFile(name string) ([]byte, error) {
	entry, err := f.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if isFolder(entry) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errors.New("is a folder")}
	}
	data, err := f.readBlob(name, entry.Hash)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data, nil
}

func (f *commitFS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := f.find("open", name, true)
	if err != nil {
		return nil, err
	}
	entries, err := f.list(dir)
	if err != nil {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: err}
	}
	listed := make([]fs.DirEntry, len(entries))
	for i, entry := range entries {
		listed[i] = fs.FileInfoToDirEntry(fileInfo{fsys: f, path: path.Join(name, entry.Name), entry: entry})
	}
	return listed, nil
}

func (f *commitFS) ReadLink(name string) (string, error) {
	entry, err := f.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if entry.Mode != filemode.Symlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := f.readBlob(name, entry.Hash)
	return string(target), err
}

func (f *commitFS) Lstat(name string) (fs.FileInfo, error) {
	entry, err := f.find("lstat", name, false)
	if err != nil {
		return nil, err
	}
	return fileInfo{fsys: f, path: name, entry: entry}, nil
}

func (f *commitFS) Open(name string) (fs.File, error) {
	entry, err := f.find("open", name, true)
	if err != nil {
		return nil, err
	}
	file := &openFile{info: fileInfo{fsys: f, path: name, entry: entry}}
	if isFolder(entry) {
		file.entries, err = f.ReadDir(name)
	} else {
		file.info.data, err = f.ReadFile(name)
		file.Reset(file.info.data)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}
