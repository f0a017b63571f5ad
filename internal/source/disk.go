package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Unpolled is a flag for os.OpenFile that has no effect on a regular file. Without it,
// Go makes four more system calls to set the flag for its poller and to clear it again.
const Unpolled = syscall.O_NONBLOCK

// Disk is os.DirFS for reading many small files.
func Disk(root string) fs.FS {
	return disk{ReadLinkFS: os.DirFS(root).(fs.ReadLinkFS), root: root}
}

type disk struct {
	fs.ReadLinkFS
	root string
}

func (d disk) Open(name string) (fs.File, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	file, err := os.OpenFile(d.root+string(filepath.Separator)+local, os.O_RDONLY|Unpolled, 0)
	if err != nil {
		// Messages name a file by its path from the root.
		err.(*fs.PathError).Path = name //nolint:errorlint // OpenFile returns no other type.
		return nil, err
	}
	return file, nil
}

func (d disk) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(d.ReadLinkFS, name) }
