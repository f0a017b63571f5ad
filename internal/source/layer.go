package source

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

// Loader returns the contents of a file when they are first needed.
type Loader func() ([]byte, error)

// Assemble returns a file system that holds the files, the folders above them, and
// the given folders.
func Assemble(files map[string]Loader, folders []string) fs.FS {
	l := newLayer(nil)
	for name, load := range files {
		l.add(name, 0)
		l.files[name] = load
	}
	for _, name := range folders {
		l.add(name, fs.ModeDir)
	}
	return l
}

// Overlay returns base as it would be with the files written. Nil contents remove a file.
func Overlay(base fs.FS, files map[string][]byte) fs.FS {
	l := newLayer(base)
	for name, data := range files {
		if data == nil {
			l.removed[name] = true
			continue
		}
		l.add(name, 0)
		l.files[name] = func() ([]byte, error) { return data, nil }
	}
	return l
}

// layer holds files on top of a base, which may be nil. It serves what New needs: it
// opens files, lists folders and reads links.
type layer struct {
	base  fs.FS
	files map[string]Loader
	// folders holds the type of each entry of each folder.
	folders map[string]map[string]fs.FileMode
	removed map[string]bool
}

func newLayer(base fs.FS) *layer {
	return &layer{base: base, files: map[string]Loader{}, folders: map[string]map[string]fs.FileMode{".": {}}, removed: map[string]bool{}}
}

// add enters a file or a folder in its parent, and the parent in its own.
func (l *layer) add(name string, mode fs.FileMode) {
	if l.folders[name] != nil {
		return
	}
	if mode.IsDir() {
		l.folders[name] = map[string]fs.FileMode{}
	}
	l.add(path.Dir(name), fs.ModeDir)
	l.folders[path.Dir(name)][path.Base(name)] = mode
}

// Open implements fs.FS.
func (l *layer) Open(name string) (fs.File, error) {
	if load := l.files[name]; load != nil {
		data, err := load()
		if err != nil {
			return nil, err
		}
		return &openFile{Reader: bytes.NewReader(data), stat: layerInfo{name: path.Base(name), size: int64(len(data))}}, nil
	}
	if l.base == nil || l.removed[name] {
		return nil, fs.ErrNotExist
	}
	return l.base.Open(name)
}

// ReadDir implements fs.ReadDirFS.
func (l *layer) ReadDir(dir string) ([]fs.DirEntry, error) {
	var below []fs.DirEntry
	err := fs.ErrNotExist
	if l.base != nil {
		below, err = fs.ReadDir(l.base, dir)
	}
	isOnlyInLayer := errors.Is(err, fs.ErrNotExist) && l.folders[dir] != nil
	if err != nil && !isOnlyInLayer {
		return nil, err
	}
	byName := map[string]fs.DirEntry{}
	for _, entry := range below {
		if !l.removed[path.Join(dir, entry.Name())] {
			byName[entry.Name()] = entry
		}
	}
	for name, mode := range l.folders[dir] {
		byName[name] = fs.FileInfoToDirEntry(layerInfo{name: name, mode: mode})
	}
	var entries []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries = append(entries, byName[name])
	}
	return entries, nil
}

// ReadLink implements fs.ReadLinkFS. Only the base has links.
func (l *layer) ReadLink(name string) (string, error) { return fs.ReadLink(l.base, name) }

// Lstat implements fs.ReadLinkFS.
func (l *layer) Lstat(name string) (fs.FileInfo, error) {
	if l.base == nil || l.files[name] != nil || l.removed[name] {
		return fs.Stat(l, name)
	}
	return fs.Lstat(l.base, name)
}

// layerInfo implements fs.FileInfo.
type layerInfo struct {
	name string
	mode fs.FileMode
	size int64
}

func (i layerInfo) Name() string       { return i.name }
func (i layerInfo) Mode() fs.FileMode  { return i.mode }
func (i layerInfo) IsDir() bool        { return i.mode.IsDir() }
func (i layerInfo) Size() int64        { return i.size }
func (i layerInfo) ModTime() time.Time { return time.Time{} }
func (i layerInfo) Sys() any           { return nil }
