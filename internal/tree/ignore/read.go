package ignore

import (
	"errors"
	"io/fs"
	"path"

	"platen.dev/platen/internal/source"
)

// readIgnoreFile returns the contents of an ignore file, or nil if none applies. It
// never waits for a pipe, and no link in the work tree leads it out of the repository.
func readIgnoreFile(top fs.FS, name string) ([]byte, error) {
	stat := fs.Lstat
	// git follows a link among its own files, which no commit can change.
	if name == ".git/info/exclude" {
		stat = fs.Stat
	}
	info, err := stat(top, name)
	if err != nil {
		return nil, nil //nolint:nilerr // Most folders have no ignore file, and .git may be a file.
	}
	isLink := info.Mode()&fs.ModeSymlink != 0
	switch {
	case info.IsDir(), isLink && path.Base(name) == ".gitignore":
		// git passes over both.
		return nil, nil
	case isLink:
		// Flux does follow a link.
		data, err := source.New(top).ReadRaw(name)
		if err != nil {
			return nil, errors.New("a link that does not lead to a source file of the repository")
		}
		return data, nil
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > source.MaxFileSize:
		return nil, errors.New("too large")
	}
	data, err := fs.ReadFile(top, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	return data, err
}
