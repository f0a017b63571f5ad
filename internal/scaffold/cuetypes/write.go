package cuetypes

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/tree"
)

// Changes returns what turns the types in a repository into the wanted ones,
// with paths from the root. With prune, it also removes what platen wrote earlier
// and no longer wants. A file that platen did not write, or a link, is never
// changed: if one is in the way, that is an error.
func Changes(root fs.FS, wanted Files, prune bool) ([]tree.Change, diag.List) {
	var problems diag.List
	existing, foreign := tree.Files{}, map[string]bool{}
	err := fs.WalkDir(root, "cue.mod", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !onTheWay(name, Dir) && !onTheWay(name, platen.SchemaDir):
			return fs.SkipDir
		case entry.IsDir():
			foreign[name] = wanted[name] != nil
		case !entry.Type().IsRegular() || path.Ext(name) != ".cue":
			foreign[name] = true
		case name == "cue.mod/module.cue":
		default:
			data, err := fs.ReadFile(root, name)
			data = cleanText(data)
			if foreign[name] = !isOwn(name, data, wanted); !foreign[name] && (prune || wanted[name] != nil) {
				existing[name] = data
			}
			return err
		}
		return nil
	})
	problems.Add(diag.From(err, diag.Position{})...)
	for name := range wanted {
		for ; name != "."; name = path.Dir(name) {
			if foreign[name] {
				problems.Add(diag.Errorf(code.FileInTheWay, diag.Position{File: name}, "platen did not write this, and types need its place").WithHint("move it away"))
			}
		}
	}
	return tree.Compare(existing, tree.Files(wanted)), problems.Merged()
}

// isOwn knows a file of the schema by its name and package too, since `platen
// init` copies those as they are.
func isOwn(name string, data []byte, wanted Files) bool {
	return bytes.HasPrefix(data, []byte(header)) ||
		path.Dir(name) == platen.SchemaDir && wanted[name] != nil && slices.Contains(strings.Split(string(data), "\n"), "package platen")
}

func cleanText(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

// onTheWay reports whether name is dir, or lies above or below it.
func onTheWay(name, dir string) bool {
	return strings.HasPrefix(dir+"/", name+"/") || strings.HasPrefix(name, dir+"/")
}

// Apply carries out changes below the folder root. The caller holds tree.Lock.
func Apply(root string, changes []tree.Change) error {
	for _, change := range changes {
		if err := apply(root, change); err != nil {
			if inner, ok := errors.AsType[*fs.PathError](err); ok {
				err = inner.Err
			}
			return diag.Errorf(code.Failed, diag.Position{File: change.Path}, "cannot write: %v", err)
		}
	}
	return nil
}

func apply(root string, change tree.Change) error {
	local := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	if change.Action == tree.Removed {
		err := os.Remove(local(change.Path))
		// Removing a folder fails unless it is empty, which ends the climb.
		for dir := path.Dir(change.Path); strings.HasPrefix(dir, Dir+"/") && os.Remove(local(dir)) == nil; {
			dir = path.Dir(dir)
		}
		return err
	}
	if err := os.MkdirAll(local(path.Dir(change.Path)), 0o777); err != nil {
		return err
	}
	return tree.ReplaceFile(local(change.Path), change.Data)
}
