package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
)

// Staged is a set of changes whose new files are whole but not yet in place.
// Staging is the part that a full disk or Ctrl-C can stop; committing only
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

func (s *Staged) final(name string) string  { return filepath.Join(s.dir, filepath.FromSlash(name)) }
func (s *Staged) staged(name string) string { return s.final(stagingName + "/" + name) }

func (s *Staged) stage(ctx context.Context) error {
	if err := os.RemoveAll(s.staged("")); err != nil {
		return err
	}
	if err := os.Mkdir(s.staged(""), 0o777); err != nil {
		return err
	}
	// After a kill, this keeps `git add` from picking up what is left here.
	if err := os.WriteFile(s.staged(".gitignore"), []byte("*\n"), 0o666); err != nil {
		return err
	}
	var dirs []string
	byDir := map[string][]Change{}
	for _, change := range s.changes {
		if dir := path.Dir(change.Path); change.Action != Removed {
			if byDir[dir] == nil {
				dirs = append(dirs, dir)
			}
			byDir[dir] = append(byDir[dir], change)
		}
	}
	return parallel.Each(ctx, 0, len(dirs), func(i int) error {
		if err := os.MkdirAll(s.staged(dirs[i]), 0o777); err != nil {
			return err
		}
		for _, change := range byDir[dirs[i]] {
			if err := os.WriteFile(s.staged(change.Path), change.Data, 0o666); err != nil {
				return err
			}
		}
		return nil
	})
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
		var err error
		if change.Action == Removed {
			err = os.Remove(s.final(change.Path))
		} else if unit := s.newest(change.Path); !moved[unit] {
			moved[unit] = true
			err = os.Rename(s.staged(unit), s.final(unit))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func inTurns(changes []Change) []Change {
	var turns [6][]Change
	for _, change := range changes {
		i := turn(change)
		turns[i] = append(turns[i], change)
	}
	return slices.Concat(turns[:]...)
}

// turn orders changes so that, wherever a kill falls, platen still knows its
// own files and no Flux Kustomization points at a folder that is missing.
func turn(change Change) int {
	place, _ := PlaceOf(change.Path)
	removed := change.Action == Removed
	switch {
	case removed && !IsGenerated(change.Data): // Only the old index marks it as platen's.
		return 0
	case !removed && place.IsIndex:
		return 1
	case !removed && !place.IsFlux:
		return 2
	case place.IsFlux:
		return 3
	case !place.IsIndex:
		return 4
	}
	return 5
}

// newest returns the highest folder above a file that does not exist yet, so
// that it can be moved in whole, or else the file itself.
func (s *Staged) newest(name string) string {
	for dir := path.Dir(name); dir != "." && !s.existing.Dirs[dir]; dir = path.Dir(dir) {
		name = dir
	}
	return name
}

func (s *Staged) removeEmptyDirs() {
	var dirs []string
	for dir := range s.existing.Dirs {
		if s.existing.Interrupted {
			dirs = append(dirs, dir)
		}
	}
	for _, change := range s.changes {
		if change.Action == Removed {
			dirs = append(dirs, path.Dir(change.Path))
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		// Remove refuses a folder that still holds something.
		for dir != "." && os.Remove(s.final(dir)) == nil {
			dir = path.Dir(dir)
		}
	}
}

// failure names the file by its final path from the root.
func (s *Staged) failure(outcome string, err error) error {
	name := s.dir
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		name, err = pathErr.Path, pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		name, err = linkErr.New, linkErr.Err
	}
	name = strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(name, s.dir)), "/"+stagingName)
	return fmt.Errorf("cannot write %s%s: %w; %s", Dir, name, err, outcome)
}

// ReplaceFile writes a file so that readers see either all of the old contents
// or all of the new. Writers of one file must hold the Lock.
func ReplaceFile(name string, data []byte) error {
	temporary := filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".tmp")
	_ = os.Remove(temporary) // What a killed writer left, or a link.
	err := os.WriteFile(temporary, data, 0o666)
	if err == nil {
		err = os.Rename(temporary, name)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
