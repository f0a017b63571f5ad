package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"
)

// Open implements fs.FS, for libraries. A file holds what ReadFile returns.
func (f *FS) Open(name string) (fs.File, error) {
	stat, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	if stat.IsDir() {
		entries, err := f.ReadDir(name)
		return &openFolder{stat: stat, entries: entries}, err
	}
	data, err := f.ReadFile(name)
	return &openFile{stat: stat, Reader: bytes.NewReader(data)}, err
}

// info implements fs.FileInfo. It has no time or permissions, because those
// differ between checkouts.
type info struct {
	files *FS
	path  string
	mode  fs.FileMode
}

func (i info) Name() string       { return path.Base(i.path) }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return nil }

func (i info) Size() int64 {
	data, _ := i.files.ReadFile(i.path)
	return int64(len(data))
}

type openFile struct {
	*bytes.Reader
	stat fs.FileInfo
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.stat, nil }
func (f *openFile) Close() error               { return nil }

type openFolder struct {
	stat    fs.FileInfo
	entries []fs.DirEntry
}

func (f *openFolder) Stat() (fs.FileInfo, error) { return f.stat, nil }
func (f *openFolder) Close() error               { return nil }
func (f *openFolder) Read([]byte) (int, error)   { return 0, errors.New("is a folder") }

// ReadDir implements fs.ReadDirFile: it returns the next n entries, or all if n <= 0.
func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.entries) {
		n = len(f.entries)
	}
	batch := f.entries[:n]
	f.entries = f.entries[n:]
	return batch, nil
}
