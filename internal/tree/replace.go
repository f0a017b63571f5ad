package tree

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// ReplaceFiles gives the named files below root their contents, in order. Nil contents
// remove a file. If one change fails, those before it are undone. The caller holds the Lock.
func ReplaceFiles(ctx context.Context, root string, names []string, contents map[string][]byte) error {
	if err := checkFolders(root, names); err != nil {
		return err
	}
	before := map[string][]byte{}
	for i, name := range names {
		before[name], _ = os.ReadFile(filepath.Join(root, name)) // Nil stands for a file that is new.
		err := ctx.Err()
		if err == nil {
			err = replaceOrRemove(root, name, contents[name])
		}
		if err == nil {
			continue
		}
		for _, done := range slices.Backward(names[:i]) {
			_ = replaceOrRemove(root, done, before[done]) // The first error is the one to report.
		}
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

// checkFolders refuses to write through a link, which could lead out of the repository.
func checkFolders(root string, names []string) error {
	checked := map[string]bool{".": true}
	for _, name := range names {
		for dir := path.Dir(name); !checked[dir]; dir = path.Dir(dir) {
			checked[dir] = true
			if info, err := os.Lstat(filepath.Join(root, dir)); err == nil && !info.IsDir() {
				return diag.Errorf(code.FileInTheWay, diag.Position{File: dir}, "this is a link or a file, where platen needs a folder").WithHint("move it away")
			}
		}
	}
	return nil
}

// replaceOrRemove writes a file, or with nil data removes it and the folders that it leaves empty.
func replaceOrRemove(root, name string, data []byte) error {
	onDisk := filepath.Join(root, name)
	if data != nil {
		if err := os.MkdirAll(filepath.Dir(onDisk), 0o777); err != nil {
			return err
		}
		return ReplaceFile(onDisk, data)
	}
	if err := os.Remove(onDisk); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		_ = os.Remove(filepath.Join(root, dir)) // This fails for a folder that is not empty.
	}
	return nil
}
