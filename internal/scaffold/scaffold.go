// Package scaffold adds files to a user's repository, and never overwrites one.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"

	"platen.dev/platen"
)

// File is a file to add, by its path from the root.
type File struct {
	Path string
	Data []byte
}

// DefaultModule is the CUE module path of a new repository.
const DefaultModule = "example.com/platform@v0"

// Embedded returns the embedded file at name, or all files below it.
func Embedded(name string) []File {
	var files []File
	// The only possible error is that name is not embedded, which gives no files.
	_ = fs.WalkDir(platen.Files(), name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(platen.Files(), name)
		files = append(files, File{Path: name, Data: data})
		return err
	})
	return files
}

// Starter returns the files of a new repository. It leaves out the example if
// the repository has a platform already, because more files would change what
// that platform renders.
func Starter(repository fs.FS, module string) []File {
	files := Embedded("cue.mod")
	placeholder := []byte(strconv.Quote(DefaultModule))
	for i, file := range files {
		if file.Path == "cue.mod/module.cue" {
			files[i].Data = bytes.Replace(file.Data, placeholder, []byte(strconv.Quote(module)), 1)
		}
	}
	// The example component is only of use to the example platform, so it comes second.
	for _, dir := range []string{"platform", "components/web"} {
		if existing, _ := fs.Glob(repository, dir+"/*.cue"); len(existing) > 0 {
			break
		}
		files = append(files, Embedded(dir)...)
	}
	return files
}

// Write creates the files below root. It returns the paths that it left alone
// because something was there already.
func Write(root string, files []File) (kept []string, err error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, err
	}
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	for _, file := range files {
		if _, err := dir.Lstat(file.Path); err == nil {
			kept = append(kept, file.Path)
			continue
		}
		if err := create(dir, file); err != nil {
			return kept, fmt.Errorf("cannot write %s: %w", file.Path, err)
		}
	}
	return kept, nil
}

func create(dir *os.Root, file File) error {
	if err := dir.MkdirAll(path.Dir(file.Path), 0o777); err != nil {
		return err
	}
	out, err := dir.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.Write(file.Data)
	err = errors.Join(err, out.Close())
	if err != nil {
		// The next attempt would take a half-written file for the user's own, and keep it.
		_ = dir.Remove(file.Path)
	}
	return err
}
