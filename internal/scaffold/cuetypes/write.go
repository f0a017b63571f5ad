package cuetypes

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// Changes returns what turns the types in a repository into the wanted ones,
// with paths from the root. With prune, it also removes what platen wrote earlier
// and no longer wants. It never changes a link, or a file that platen did not
// write. If one of those is in the way, that is an error.
func Changes(root fs.FS, wanted Files, prune bool) ([]tree.Change, diag.List) {
	own, foreign, err := readExisting(root, wanted)
	problems := diag.From(err, diag.Position{})
	if !prune {
		maps.DeleteFunc(own, func(name string, _ []byte) bool { return wanted[name] == nil })
	}
	for file := range wanted {
		for name := file; name != "."; name = path.Dir(name) {
			if foreign[name] {
				at := diag.Position{File: name}
				problems.Add(diag.Errorf(code.FileInTheWay, at, "platen did not write this, and types need its place").
					WithHint("move it away"))
			}
		}
	}
	return tree.Compare(own, tree.Files(wanted)), problems.Merged()
}

// readExisting looks at the folders that hold types and the schema. It returns
// the files that platen wrote there, and the paths that platen must not replace.
func readExisting(root fs.FS, wanted Files) (own tree.Files, foreign map[string]bool, err error) {
	own = tree.Files{}
	foreign = map[string]bool{}
	err = fs.WalkDir(root, "cue.mod", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !overlaps(name, Dir) && !overlaps(name, platen.SchemaDir):
			return fs.SkipDir
		case entry.IsDir():
			// A folder is only in the way where a file is wanted.
			foreign[name] = wanted[name] != nil
			return nil
		case !entry.Type().IsRegular() || path.Ext(name) != ".cue":
			foreign[name] = true
			return nil
		case name == "cue.mod/module.cue":
			return nil
		}
		data, err := fs.ReadFile(root, name)
		data = cleanText(data)
		if isOwn(name, data, wanted) {
			own[name] = data
		} else {
			foreign[name] = true
		}
		return err
	})
	return own, foreign, err
}

// isOwn reports whether platen wrote a file. `platen init` copies the schema's
// files without a header, so those are known by their name and package.
func isOwn(name string, data []byte, wanted Files) bool {
	if bytes.HasPrefix(data, []byte(header)) {
		return true
	}
	hasSchemaName := path.Dir(name) == platen.SchemaDir && wanted[name] != nil
	return hasSchemaName && slices.Contains(strings.Split(string(data), "\n"), "package platen")
}

// cleanText undoes what Windows editors and core.autocrlf do to a generated file.
func cleanText(data []byte) []byte {
	return bytes.ReplaceAll(source.TrimBOM(data), []byte("\r\n"), []byte("\n"))
}

// overlaps reports whether name is dir, or lies above or below it.
func overlaps(name, dir string) bool {
	return strings.HasPrefix(dir+"/", name+"/") || strings.HasPrefix(name, dir+"/")
}

// Apply carries out changes below the folder root. The caller holds tree.Lock.
func Apply(root string, changes []tree.Change) error {
	for _, change := range changes {
		err := applyChange(root, change)
		if err == nil {
			continue
		}
		// The problem's position names the file, so the message need not.
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return diag.Errorf(code.Failed, diag.Position{File: change.Path}, "cannot write: %v", err)
	}
	return nil
}

func applyChange(root string, change tree.Change) error {
	file := filepath.Join(root, filepath.FromSlash(change.Path))
	if change.Action == tree.Removed {
		err := os.Remove(file)
		removeEmptyParents(root, change.Path)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return tree.ReplaceFile(file, change.Data)
}

// removeEmptyParents removes the empty folders above name, as far as they lie below Dir.
func removeEmptyParents(root, name string) {
	for dir := path.Dir(name); strings.HasPrefix(dir, Dir+"/"); dir = path.Dir(dir) {
		// Removing a folder fails unless it is empty.
		if err := os.Remove(filepath.Join(root, filepath.FromSlash(dir))); err != nil {
			return
		}
	}
}
