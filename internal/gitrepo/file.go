package gitrepo

import (
	"bytes"
	"io"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

func isFolder(entry object.TreeEntry) bool {
	return entry.Mode == filemode.Dir || entry.Mode == filemode.Submodule
}

// fileInfo describes an entry of a commit.
type fileInfo struct {
	fsys  *commitFS
	path  string
	entry object.TreeEntry
	// data is nil until the file is opened: listing a folder reads no file.
	data []byte
}

func (i fileInfo) Name() string       { return i.entry.Name }
func (i fileInfo) IsDir() bool        { return isFolder(i.entry) }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) Sys() any           { return nil }

func (i fileInfo) Size() int64 {
	if i.data == nil && !i.IsDir() {
		i.data, _ = i.fsys.readBlob(i.path, i.entry.Hash)
	}
	return int64(len(i.data))
}

func (i fileInfo) Mode() fs.FileMode {
	switch {
	case i.IsDir():
		return fs.ModeDir | 0o755
	case i.entry.Mode == filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case i.entry.Mode == filemode.Executable:
		return 0o755
	}
	return 0o644
}

// openFile is a file or a folder of a commit.
type openFile struct {
	bytes.Reader
	info    fileInfo
	entries []fs.DirEntry
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFile) Close() error               { return nil }

func (f *openFile) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.entries) {
		count = len(f.entries)
	}
	next := f.entries[:count:count]
	f.entries = f.entries[count:]
	return next, nil
}
