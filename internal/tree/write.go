package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// Staged is a set of changes whose new files are written but not yet in place.
// A full disk or Ctrl-C can stop the staging without harm. Commit then only
// renames and removes.
type Staged struct {
	dir      string
	existing *Tree
	changes  []Change
	// created is set if rendered/ did not exist before.
	created bool
}

// Stage writes the new files of changes into a folder of their own within the
// rendered/ of root. The caller holds the Lock, under which it read existing,
// and has seen that there are no Obstacles. If Stage fails, nothing has changed.
func Stage(ctx context.Context, root string, existing *Tree, changes []Change) (*Staged, error) {
	s := &Staged{dir: filepath.Join(root, Dir), existing: existing, changes: changes}
	if len(changes) == 0 {
		return s, nil
	}
	s.created = os.Mkdir(s.dir, 0o777) == nil
	if err := s.stage(ctx); err != nil {
		s.Discard()
		return nil, s.failure("nothing was changed", err)
	}
	return s, nil
}

// final returns where a path of the tree is on disk after Commit.
func (s *Staged) final(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// staged returns where a path of the tree waits on disk before Commit.
func (s *Staged) staged(name string) string { return s.final(stagingName + "/" + name) }

func (s *Staged) stage(ctx context.Context) error {
	if err := os.RemoveAll(s.staged("")); err != nil {
		return err
	}
	if err := os.Mkdir(s.staged(""), 0o777); err != nil {
		return err
	}
	// If the process is killed, this file keeps `git add` away from the staged files.
	if err := os.WriteFile(s.staged(".gitignore"), []byte("*\n"), 0o666); err != nil {
		return err
	}
	var dirs []string
	byDir := map[string][]Change{}
	for _, change := range s.changes {
		if change.Action == Removed {
			continue
		}
		dir := path.Dir(change.Path)
		if byDir[dir] == nil {
			dirs = append(dirs, dir)
		}
		byDir[dir] = append(byDir[dir], change)
	}
	return parallel.Each(ctx, 0, len(dirs), func(i int) error {
		if err := os.MkdirAll(s.staged(dirs[i]), 0o777); err != nil {
			return err
		}
		for _, change := range byDir[dirs[i]] {
			if err := writeNew(s.staged(change.Path), change.Data); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeNew(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|source.Unpolled, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// Discard drops the staged files.
func (s *Staged) Discard() {
	_ = os.RemoveAll(s.staged(""))
	if s.created {
		_ = os.Remove(s.dir)
	}
}

// Commit puts the changes in place. If it is stopped, the staging folder
// stays behind as a sign that the tree is between two renders.
func (s *Staged) Commit() error {
	if len(s.changes) == 0 && !s.existing.Interrupted {
		return nil
	}
	err := s.apply(inTurns(s.changes))
	if err == nil {
		s.removeEmptyDirs()
		err = os.RemoveAll(s.staged(""))
	}
	if err != nil {
		return s.failure("render again to repair it", err)
	}
	return nil
}

func (s *Staged) apply(changes []Change) error {
	moved := map[string]bool{}
	for _, change := range changes {
		if change.Action == Removed {
			if err := os.Remove(s.final(change.Path)); err != nil {
				return err
			}
			continue
		}
		name := s.pathToMove(change.Path)
		if moved[name] {
			continue // The file arrived with its new folder.
		}
		if err := os.Rename(s.staged(name), s.final(name)); err != nil {
			return err
		}
		moved[name] = true
	}
	return nil
}

// Commit makes its changes in these turns. If the process is killed at any point,
// platen still knows its own files, and no Flux Kustomization points at a missing folder.
const (
	// Only the old index marks an encrypted file as platen's, so such a file is
	// removed before the index changes, and written after the index lists it.
	removeEncrypted = iota
	writeIndexes
	writeObjects
	changeFluxFiles
	removeObjects
	removeIndexes
	turnCount
)

// inTurns sorts changes by turn, and keeps their order within a turn.
func inTurns(changes []Change) []Change {
	var turns [turnCount][]Change
	for _, change := range changes {
		i := turn(change)
		turns[i] = append(turns[i], change)
	}
	return slices.Concat(turns[:]...)
}

// turn returns the turn in which a change is made.
func turn(change Change) int {
	place, _ := PlaceOf(change.Path)
	removed := change.Action == Removed
	switch {
	case removed && !IsGenerated(change.Data):
		return removeEncrypted
	case !removed && place.IsIndex:
		return writeIndexes
	case !removed && !place.IsFlux:
		return writeObjects
	case place.IsFlux:
		return changeFluxFiles
	case !place.IsIndex:
		return removeObjects
	}
	return removeIndexes
}

// pathToMove returns the path whose rename puts a file in place. That is the
// highest new folder above the file or, if no folder is new, the file itself.
func (s *Staged) pathToMove(name string) string {
	for dir := path.Dir(name); dir != "." && !s.existing.Dirs[dir]; dir = path.Dir(dir) {
		name = dir
	}
	return name
}

// removeEmptyDirs removes the folders that the changes have emptied. An
// interrupted writer may have emptied any folder, so then all are tried.
func (s *Staged) removeEmptyDirs() {
	var dirs []string
	if s.existing.Interrupted {
		dirs = slices.Collect(maps.Keys(s.existing.Dirs))
	}
	for _, change := range s.changes {
		if change.Action == Removed {
			dirs = append(dirs, path.Dir(change.Path))
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for dir != "." {
			if err := os.Remove(s.final(dir)); err != nil {
				break // The folder still holds something.
			}
			dir = path.Dir(dir)
		}
	}
}

// failure words an error of the file system. It names the file by its final path
// from the root, because the staged path means nothing to the user.
func (s *Staged) failure(outcome string, err error) error {
	name := s.dir
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		name = pathErr.Path
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		name = linkErr.New
		err = linkErr.Err
	}
	name = filepath.ToSlash(strings.TrimPrefix(name, s.dir))
	name = strings.TrimPrefix(name, "/"+stagingName)
	return fmt.Errorf("cannot write %s%s: %w; %s", Dir, name, err, outcome)
}

// ReplaceFile writes a file so that readers see either all of the old contents
// or all of the new. Writers of one file must hold the Lock.
func ReplaceFile(name string, data []byte) error {
	temporary := filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".tmp")
	_ = os.Remove(temporary) // WriteFile would follow a link left at this path.
	err := os.WriteFile(temporary, data, 0o666)
	if err == nil {
		err = os.Rename(temporary, name)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
