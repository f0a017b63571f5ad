package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// stagingName is the folder in rendered/ where new files wait until all are whole.
const stagingName = ".platen-staging"

// Read reads rendered/ below the root of fsys, which must be safe for
// concurrent use. It follows no link.
func Read(ctx context.Context, fsys fs.FS) (*Tree, error) {
	return ReadPart(ctx, fsys, func(string) bool { return true })
}

// ReadPart is Read for the folders that enters picks, by their paths below rendered/.
// Of any other folder, the result knows only that it exists. If a writer was
// interrupted, all folders are read, because the next one must clean them all up.
func ReadPart(ctx context.Context, fsys fs.FS, enters func(dir string) bool) (*Tree, error) {
	t := &Tree{Files: Files{}, Foreign: map[string]Foreign{}, Dirs: map[string]bool{}}
	info, err := fs.Lstat(fsys, Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, diag.Errorf(code.FileInTheWay, diag.Position{File: Dir}, "not a folder").
			WithHint("platen writes only into a real folder, never through a link")
	}
	reader := newContentReader(fsys)
	// The folders of one depth are read in parallel.
	level := []string{""}
	for len(level) > 0 {
		folders := make([]folder, len(level))
		err := parallel.Each(ctx, 0, len(level), func(i int) (err error) {
			folders[i], err = readFolder(reader, level[i])
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("cannot read %s/: %w", Dir, err)
		}
		level = nil
		for _, f := range folders {
			t.add(f)
			level = append(level, f.subfolders...)
		}
		if !t.Interrupted {
			level = slices.DeleteFunc(level, func(dir string) bool { return !enters(dir) })
		}
	}
	return t, nil
}

// OfClusters picks, for ReadPart, the folders of the clusters that a selection can touch.
func OfClusters(selection spec.Selection) func(dir string) bool {
	clusters := selection.Clusters()
	return func(dir string) bool {
		return strings.Contains(dir, "/") || clusters.Matches(spec.Address{Cluster: dir}, nil)
	}
}

// Above picks, for ReadPart, the folders on the way to the changes. That is all that
// Stage needs, and all that InTheWay needs.
func Above(changes []Change) func(dir string) bool {
	dirs := map[string]bool{}
	for _, change := range changes {
		for dir := path.Dir(change.Path); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return func(dir string) bool { return dirs[dir] }
}

// folder is the listing of one folder of rendered/.
type folder struct {
	subfolders []string
	files      []file
	// hasStaging is set if an interrupted writer left its staging folder here.
	hasStaging bool
}

type file struct {
	path string
	// data is nil unless the path is one at which platen looks at contents.
	data   []byte
	isLink bool
	// owned marks a file that platen wrote, and listed one that platen's index lists.
	owned  bool
	listed bool
}

func (t *Tree) add(f folder) {
	t.Interrupted = t.Interrupted || f.hasStaging
	for _, dir := range f.subfolders {
		t.Dirs[dir] = true
	}
	for _, file := range f.files {
		if file.owned {
			t.Files[file.path] = file.data
		} else {
			t.Foreign[file.path] = Foreign{IsLink: file.isLink, IsListed: file.listed, Data: file.data}
		}
	}
}

func readFolder(reader *contentReader, dir string) (folder, error) {
	entries, err := fs.ReadDir(reader.fsys, path.Join(Dir, dir))
	if err != nil {
		return folder{}, err
	}
	var (
		f     folder
		index []byte
	)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case name == stagingName:
			f.hasStaging = true
		case entry.IsDir() && entry.Name() != ".git":
			f.subfolders = append(f.subfolders, name)
		default:
			found, err := readFile(reader, name, entry.Type())
			if err != nil {
				return folder{}, err
			}
			if found.owned && entry.Name() == IndexName {
				index = found.data
			}
			f.files = append(f.files, found)
		}
	}
	f.claimListed(index)
	return f, nil
}

// readFile describes a file or link. It reads the contents only of a file that
// platen could have written, and of a user's kustomization in flux/.
func readFile(reader *contentReader, name string, mode fs.FileMode) (file, error) {
	found := file{path: name, isLink: mode&fs.ModeSymlink != 0}
	_, inLayout := PlaceOf(name)
	needsContents := inLayout || isFluxIndex(name)
	if !needsContents || !mode.IsRegular() {
		return found, nil
	}
	data, err := reader.read(Dir + "/" + name)
	if err != nil {
		return file{}, err
	}
	found.data = data
	found.owned = inLayout && IsGenerated(data)
	return found, nil
}

// claimListed marks the files without a header that the folder's index lists. An
// encrypted file cannot have a header, so a listed SOPS file counts as platen's own.
func (f *folder) claimListed(index []byte) {
	if index == nil {
		return
	}
	// Most folders have no file without a header, so the index is parsed only on demand.
	var listed map[string]bool
	for i, file := range f.files {
		if file.owned || file.data == nil {
			continue
		}
		if listed == nil {
			listed = map[string]bool{}
			for _, name := range Listed(index) {
				listed[name] = true
			}
		}
		if listed[path.Base(file.path)] {
			objects, _ := manifest.Decode(file.path, file.data)
			f.files[i].listed = true
			f.files[i].owned = slices.ContainsFunc(objects, (*manifest.Object).HasSOPS)
		}
	}
}

// Listed returns the file names in an index.
func Listed(index []byte) []string {
	documents, _ := manifest.Parse(IndexName, source.TrimBOM(index))
	var names []string
	for _, document := range documents {
		names = append(names, manifest.TextsAt(document.Value, "resources")...)
	}
	return names
}
