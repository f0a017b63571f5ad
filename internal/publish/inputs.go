package publish

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/source"
)

// inputs is a file system that records what a render reads and lists. Being read
// makes a file a source: a README is none, and a file in a chart's folder is one.
type inputs struct {
	fs.FS
	mu   sync.Mutex
	read map[string]bool
	// listed holds the sorted names in each folder.
	listed map[string][]string
}

func newInputs(fsys fs.FS) *inputs {
	return &inputs{FS: fsys, read: map[string]bool{}, listed: map[string][]string{}}
}

// note records a read, whose outcome was err. A gap in the checkout is no edit of the
// user's, and the render itself reports the gaps that matter.
func (in *inputs) note(name string, err error) {
	if source.IsGap(err) {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.read[name] = true
}

func (in *inputs) Open(name string) (fs.File, error) {
	file, err := in.FS.Open(name)
	in.note(name, err)
	return file, err
}

func (in *inputs) ReadLink(name string) (string, error) {
	target, err := fs.ReadLink(in.FS, name)
	in.note(name, err)
	return target, err
}

func (in *inputs) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(in.FS, name) }

func (in *inputs) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(in.FS, dir)
	if source.IsGap(err) {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.listed[dir] = names
	return entries, err
}

// snapshot returns what was noted so far. An interrupted render may still be reading.
func (in *inputs) snapshot() (read []string, listed map[string][]string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Sorted(maps.Keys(in.read)), maps.Clone(in.listed)
}

// changedPaths sorts changed paths by how sure it is that they are sources.
type changedPaths struct {
	// certain are sources.
	certain []string
	// possible were opened or listed, perhaps without effect. Only a second render can tell.
	possible []string
}

func (c changedPaths) isEmpty() bool { return len(c.certain)+len(c.possible) == 0 }

// isStrayAtRoot reports whether a file at the root probably belongs to another tool
// or to the CI job. CUE opens every file there, whether or not it uses it.
func isStrayAtRoot(name string) bool {
	return path.Dir(name) == "." && path.Ext(name) != ".cue" && name != charts.LockFile
}

// classify keeps the differences that the render could have noticed.
func (in *inputs) classify(differences []gitrepo.Difference) changedPaths {
	in.mu.Lock()
	defer in.mu.Unlock()
	var changed changedPaths
	for _, d := range differences {
		wasRead := in.read[d.Path]
		_, wasListed := in.listed[d.Path]
		_, isInListedFolder := in.listed[path.Dir(d.Path)]
		changesListing := isInListedFolder && !d.InPlace
		switch {
		case wasRead && !isStrayAtRoot(d.Path), wasListed, changesListing && path.Ext(d.Path) == ".cue":
			changed.certain = append(changed.certain, d.Path)
		case wasRead, changesListing:
			changed.possible = append(changed.possible, d.Path)
		}
	}
	return changed
}
