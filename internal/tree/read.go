package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

// stagingName is the folder in rendered/ where new files wait until all are whole.
const stagingName = ".platen-staging"

// Read reads rendered/ below the root of fsys, which must be safe for
// concurrent use. It follows no link.
func Read(ctx context.Context, fsys fs.FS) (*Tree, error) {
	t := &Tree{Files: Files{}, Foreign: map[string]Foreign{}, Dirs: map[string]bool{}}
	info, err := fs.Lstat(fsys, Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, diag.Errorf(diag.Position{File: Dir}, "not a folder").
			WithHint("platen writes only into a real folder, never through a link")
	}
	for level := []string{""}; len(level) > 0; {
		folders := make([]folder, len(level))
		err := parallel.Each(ctx, 0, len(level), func(i int) (err error) {
			folders[i], err = readFolder(fsys, level[i])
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
	}
	return t, nil
}

type folder struct {
	subfolders []string
	files      []file
	staging    bool
}

type file struct {
	path   string
	data   []byte
	isLink bool
	owned  bool
	listed bool
}

func (t *Tree) add(f folder) {
	t.Interrupted = t.Interrupted || f.staging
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

func readFolder(fsys fs.FS, dir string) (folder, error) {
	entries, err := fs.ReadDir(fsys, path.Join(Dir, dir))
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
			f.staging = true
		case entry.IsDir() && entry.Name() != ".git":
			f.subfolders = append(f.subfolders, name)
		default:
			found := file{path: name, isLink: entry.Type()&fs.ModeSymlink != 0}
			if place, ok := PlaceOf(name); (ok || isFluxIndex(name)) && entry.Type().IsRegular() {
				if found.data, err = fs.ReadFile(fsys, Dir+"/"+name); err != nil {
					return folder{}, err
				}
				if found.owned = ok && IsGenerated(found.data); found.owned && place.IsIndex {
					index = found.data
				}
			}
			f.files = append(f.files, found)
		}
	}
	f.claimListed(index)
	return f, nil
}

// claimListed marks the files that the folder's own index lists. That is how
// platen knows a SOPS file of its own, which cannot have a header.
func (f *folder) claimListed(index []byte) {
	var listed map[string]bool
	for i, file := range f.files {
		if file.owned || file.data == nil || index == nil {
			continue
		}
		if listed == nil {
			listed = map[string]bool{}
			for _, name := range Listed(index) {
				listed[name] = true
			}
		}
		if f.files[i].listed = listed[path.Base(file.path)]; f.files[i].listed {
			objects, _ := manifest.Decode(file.path, file.data)
			f.files[i].owned = slices.ContainsFunc(objects, (*manifest.Object).HasSOPS)
		}
	}
}

// Listed returns the file names in an index.
func Listed(index []byte) []string {
	documents, _ := manifest.Parse(IndexName, index)
	var names []string
	for _, document := range documents {
		resources, _ := manifest.Dig(document.Value, "resources").([]any)
		for _, resource := range resources {
			if name, ok := resource.(string); ok {
				names = append(names, name)
			}
		}
	}
	return names
}
