package publish

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// overlay is the work tree, except that some paths are read from a commit. The
// commit alone would not do, since it lacks the files of submodules and of Git LFS.
type overlay struct {
	workTree, commit fs.FS
	paths            map[string]bool
}

func newOverlay(workTree, commit fs.FS, paths []string) overlay {
	o := overlay{workTree: workTree, commit: commit, paths: map[string]bool{}}
	for _, name := range paths {
		o.paths[name] = true
	}
	return o
}

func (o overlay) isFromCommit(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if o.paths[name] {
			return true
		}
	}
	return false
}

func (o overlay) holder(name string) fs.FS {
	if o.isFromCommit(name) {
		return o.commit
	}
	return o.workTree
}

func (o overlay) Open(name string) (fs.File, error)      { return o.holder(name).Open(name) }
func (o overlay) ReadLink(name string) (string, error)   { return fs.ReadLink(o.holder(name), name) }
func (o overlay) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(o.holder(name), name) }

func (o overlay) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(o.holder(dir), dir)
	if err != nil || o.isFromCommit(dir) {
		return entries, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return o.paths[path.Join(dir, entry.Name())] })
	committed, _ := fs.ReadDir(o.commit, dir) // The folder may be new, or a submodule.
	for _, entry := range committed {
		if o.paths[path.Join(dir, entry.Name())] {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}
