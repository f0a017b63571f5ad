package publish

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/gitrepo"
)

// inputs is a file system that notes what a render takes from it. That is what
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

func (in *inputs) note(name string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.read[name] = true
}

func (in *inputs) Open(name string) (fs.File, error) {
	in.note(name)
	return in.FS.Open(name)
}

func (in *inputs) ReadLink(name string) (string, error) {
	in.note(name)
	return fs.ReadLink(in.FS, name)
}

func (in *inputs) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(in.FS, name) }

func (in *inputs) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(in.FS, dir)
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

// bearing sorts paths by what they mean to the render.
type bearing struct {
	// certain are sources.
	certain []string
	// possible were seen, perhaps only in passing. It takes a render to tell whether they are sources.
	possible []string
}

func (b bearing) isEmpty() bool { return len(b.certain)+len(b.possible) == 0 }

// isLoose reports whether a file lies at the root, among those of other tools
// and of the CI job. CUE opens these whether or not it uses them.
func isLoose(name string) bool {
	return path.Dir(name) == "." && path.Ext(name) != ".cue" && name != charts.LockFile
}

func (in *inputs) bearingOf(differences []gitrepo.Difference) (b bearing) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, d := range differences {
		_, isListed := in.listed[d.Path]
		_, isInListed := in.listed[path.Dir(d.Path)]
		cameOrWent := isInListed && !d.InPlace
		switch {
		case in.read[d.Path] && !isLoose(d.Path) || isListed || cameOrWent && path.Ext(d.Path) == ".cue":
			b.certain = append(b.certain, d.Path)
		case in.read[d.Path] || cameOrWent:
			b.possible = append(b.possible, d.Path)
		}
	}
	return b
}
