// Package source reads the sources of a render from a repository. It keeps reads
// inside the root, bounds their size, and evens out how editors save text. It records
// what was read, so that a cached result can be tied to its inputs, and so that an
// input that is not all there is reported whichever reader met it.
package source

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// FS is a view of the repository's sources, safe for concurrent use. A file is
// read once, so one FS serves one run; do not change the bytes it returns.
// Names are slash-separated paths from the root. rendered/ and .git are not
// sources and are hidden.
type FS struct {
	store *store
	log   *accessLog
}

// New returns the sources under the root of fsys: a folder, or a git commit.
func New(fsys fs.FS) *FS { return &FS{store: &store{fsys: fsys}} }

// FindRoot returns the nearest folder, from dir upwards, that holds cue.mod.
func FindRoot(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(start); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	for current := start; ; current = filepath.Dir(current) {
		if info, err := os.Stat(filepath.Join(current, "cue.mod")); err == nil && info.IsDir() {
			return current, nil
		}
		if current == filepath.Dir(current) {
			return "", diag.Errorf(code.NoRepository, diag.Position{}, "no cue.mod in %s or any folder above it", start).
				WithHint("start a repository with `platen init`, or name one with -C DIR")
		}
	}
}

// Join resolves a path that the user wrote relative to the folder dir.
func Join(dir, relative string) (string, error) {
	if strings.Contains(relative, `\`) {
		return "", diag.Errorf(code.InvalidPath, diag.Position{}, "the path %q has a backslash", relative).
			WithHint("write paths with / on every system")
	}
	joined := path.Join(dir, relative)
	hasDriveLetter := len(relative) > 1 && relative[1] == ':'
	if err := checkSameModule(dir, joined, relative); err != nil {
		return "", err
	}
	if path.IsAbs(relative) || hasDriveLetter || !fs.ValidPath(joined) {
		return "", diag.Errorf(code.InvalidPath, diag.Position{}, "the path %q leaves the repository", relative).
			WithHint("use a relative path that stays below the folder that holds cue.mod")
	}
	return joined, nil
}

// ReadFile returns a file's contents. Text comes without a byte-order mark and
// with LF line ends, so that every checkout renders the same bytes.
func (f *FS) ReadFile(name string) ([]byte, error) {
	file := f.store.file(name)
	f.log.add(opRead, name, file.err)
	return file.clean, file.err
}

// ReadRaw returns a file's contents byte for byte.
func (f *FS) ReadRaw(name string) ([]byte, error) {
	file := f.store.file(name)
	f.log.add(opRead, name, file.err)
	f.log.add(opRaw, name, nil)
	return file.raw, file.err
}

// Stat says whether name is a file or a folder, following links within the root.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	_, mode, err := f.store.resolve(name)
	f.log.add(opStat, name, err)
	if err != nil {
		return nil, err
	}
	return info{files: f, path: name, mode: mode}, nil
}

// ReadDir lists a folder, sorted by name. A link is listed with the type of its
// target. A link that is broken, leaves the root or forms a loop stays a link.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	listed, err := f.store.list(name)
	f.log.add(opList, name, err)
	entries := make([]fs.DirEntry, len(listed))
	for i, entry := range listed {
		entries[i] = fs.FileInfoToDirEntry(info{files: f, path: path.Join(name, entry.name), mode: entry.mode})
	}
	return entries, err
}

// TrimBOM returns data without the byte-order mark that some Windows editors
// put at the start of a UTF-8 file.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// cleanText undoes what Windows editors and core.autocrlf do to text. As in git,
// data with a NUL byte is binary, and data with a lone CR keeps its line ends.
func cleanText(data []byte) []byte {
	text := TrimBOM(data)
	hadBOM := len(text) < len(data)
	carriageReturns := bytes.Count(text, []byte("\r"))
	if !hadBOM && carriageReturns == 0 {
		return data
	}
	isBinary := bytes.IndexByte(text, 0) >= 0
	if isBinary {
		return data
	}
	hasLoneCR := carriageReturns != bytes.Count(text, []byte("\r\n"))
	if hasLoneCR {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}
