package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// StagedAgainst returns the paths at which an edit would overwrite staged work.
// Staged work is a blob in the index that is neither in head nor in the edit.
func (r *Repo) StagedAgainst(ctx context.Context, head Commit, edits []Edit) ([]string, error) {
	staged, err := r.staged(ctx, r.pathsFromTop(edits))
	if err != nil {
		return nil, fmt.Errorf("cannot read git's index: %w", err)
	}
	committed, err := r.filesFromRoot(ctx, head)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, edit := range edits {
		entry, _ := committed.find("lstat", edit.Path, false)
		for _, hash := range staged[r.fromTop(edit.Path)] {
			isCommitted := hash == entry.Hash
			isEmpty := hash == blobHash(nil) // As after `git add --intent-to-add`.
			isTheEdit := !edit.Remove && hash == blobHash(edit.Data)
			if !isCommitted && !isEmpty && !isTheEdit {
				names = append(names, edit.Path)
			}
		}
	}
	return slices.Compact(names), nil
}

// pathsFromTop returns the paths of the edits, as the index has them.
func (r *Repo) pathsFromTop(edits []Edit) map[string]bool {
	paths := make(map[string]bool, len(edits))
	for _, edit := range edits {
		paths[r.fromTop(edit.Path)] = true
	}
	return paths
}

// staged returns the blobs in the index at the wanted paths: several for a conflict.
func (r *Repo) staged(ctx context.Context, wanted map[string]bool) (map[string][]plumbing.Hash, error) {
	staged := map[string][]plumbing.Hash{}
	if !hasSystemGit() {
		decoded, err := r.readIndex()
		for _, entry := range decoded.Entries {
			if wanted[entry.Name] {
				staged[entry.Name] = append(staged[entry.Name], entry.Hash)
			}
		}
		return staged, err
	}
	listing, err := r.git(ctx, "", "ls-files", "--stage", "-z")
	for _, line := range splitAtNUL(listing) {
		details, name, _ := strings.Cut(line, "\t")
		if !wanted[name] {
			continue
		}
		if fields := strings.Fields(details); len(fields) == 3 {
			staged[name] = append(staged[name], plumbing.NewHash(fields[1]))
		}
	}
	return staged, err
}

func (r *Repo) readIndex() (*index.Index, error) {
	decoded := &index.Index{Version: 2}
	file, err := os.Open(filepath.Join(r.gitDir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return decoded, nil
	} else if err != nil {
		return decoded, err
	}
	defer file.Close()
	return decoded, index.NewDecoder(file).Decode(decoded)
}

// Stage makes the edits in the index, and keeps whatever else is staged. The edits'
// blobs must be stored already, as NewCommit does.
func (r *Repo) Stage(ctx context.Context, edits []Edit) error {
	var err error
	if hasSystemGit() {
		// git is preferred, because go-git cannot write a split or sparse index.
		err = r.stageWithGit(ctx, edits)
	} else {
		err = r.stageWithoutGit(edits)
	}
	if err != nil {
		return fmt.Errorf("cannot update git's index: %w", err)
	}
	return nil
}

func (r *Repo) stageWithGit(ctx context.Context, edits []Edit) error {
	var lines strings.Builder
	for _, edit := range edits {
		mode := "100644"
		if edit.Remove {
			mode = "0"
		}
		fmt.Fprintf(&lines, "%s %s\t%s\x00", mode, blobHash(edit.Data), r.fromTop(edit.Path))
	}
	if _, err := r.git(ctx, lines.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	// The refresh records the files' times. Without them, `git diff-index` would list the files as changed.
	_, _ = r.git(ctx, "", "update-index", "-q", "--unmerged", "--refresh")
	return nil
}

func (r *Repo) stageWithoutGit(edits []Edit) error {
	return replaceLocked(filepath.Join(r.gitDir, "index"), func(file *os.File) error {
		decoded, err := r.readIndex()
		if err != nil {
			return err
		}
		edited := r.pathsFromTop(edits)
		decoded.Entries = slices.DeleteFunc(decoded.Entries, func(entry *index.Entry) bool { return edited[entry.Name] })
		for _, edit := range edits {
			if !edit.Remove {
				decoded.Entries = append(decoded.Entries, &index.Entry{Name: r.fromTop(edit.Path), Mode: filemode.Regular, Hash: blobHash(edit.Data)})
			}
		}
		decoded.Cache = nil
		return index.NewEncoder(file).Encode(decoded)
	})
}
