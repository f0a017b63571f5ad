package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// BranchRef returns the full name of a branch.
func BranchRef(branch string) string { return "refs/heads/" + branch }

// CheckBranchName refuses what git would not take as the name of a branch.
func CheckBranchName(name string) error {
	if name == "HEAD" || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/") || plumbing.NewBranchReferenceName(name).Validate() != nil {
		return diag.Errorf(code.Usage, diag.Position{}, "%q is not the name of a branch", name).WithHint("give a plain name, such as prod or deploy/prod")
	}
	return nil
}

// Branch returns the branch that is checked out, or "" if HEAD is detached.
func (r *Repo) Branch() string { return branchOf(r.gitDir) }

func branchOf(gitDir string) string {
	head, _ := os.ReadFile(filepath.Join(gitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); ok {
		return branch
	}
	return ""
}

// IsCheckedOut reports whether any work tree of the repository is on a branch,
// or is rebasing it.
func (r *Repo) IsCheckedOut(branch string) bool {
	var dirs []string
	if r.config.Section("core").Option("bare") != "true" {
		dirs = append(dirs, r.commonDir)
	}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, entry := range linked {
		dirs = append(dirs, filepath.Join(r.commonDir, "worktrees", entry.Name()))
	}
	for _, dir := range dirs {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			rebased, _ := os.ReadFile(filepath.Join(dir, state, "head-name"))
			if strings.TrimSpace(string(rebased)) == BranchRef(branch) {
				return true
			}
		}
		if branchOf(dir) == branch {
			return true
		}
	}
	return false
}

// Unfinished names the git command that waits for the user in this work tree, or is "".
func (r *Repo) Unfinished() string {
	states := []struct{ file, command string }{
		{"rebase-merge", "rebase"},
		{"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
	}
	for _, state := range states {
		if exists(filepath.Join(r.gitDir, state.file)) {
			return state.command
		}
	}
	return ""
}

// Tip returns the commit of a reference by its full name, or the zero Commit.
func (r *Repo) Tip(ref string) (Commit, error) {
	hash, found, err := r.lookup(ref)
	if !found {
		return "", err
	}
	return Commit(hash.String()), nil
}

// Move points a reference, or a detached HEAD, at the commit to. It fails if the
// reference is no longer at from.
func (r *Repo) Move(ctx context.Context, ref string, from, to Commit) (err error) {
	if hasSystemGit() {
		// git is preferred, because it also writes the reflog.
		_, err = r.git(ctx, "", "update-ref", "--no-deref", "-m", "platen publish", ref, string(to), string(from))
	} else {
		err = r.moveWithoutGit(ref, from, to)
	}
	if err != nil {
		return fmt.Errorf("cannot move %s: %w", ref, err)
	}
	return nil
}

// moveWithoutGit moves a reference under git's lock. go-git takes no lock, and
// rewrites the file in place.
func (r *Repo) moveWithoutGit(ref string, from, to Commit) error {
	dir := r.commonDir
	if ref == "HEAD" {
		dir = r.gitDir
	}
	return replaceLocked(filepath.Join(dir, filepath.FromSlash(ref)), func(file *os.File) error {
		current, err := r.Tip(ref)
		if err != nil || current != from {
			return errors.Join(err, errors.New("it has moved meanwhile"))
		}
		_, err = fmt.Fprintln(file, to)
		return err
	})
}

// replaceLocked replaces a file the way git does, through NAME.lock.
func replaceLocked(name string, write func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	lock, err := os.OpenFile(name+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	err = errors.Join(write(lock), lock.Close())
	if err == nil {
		err = os.Rename(lock.Name(), name)
	}
	if err != nil {
		_ = os.Remove(lock.Name())
	}
	return err
}

// Top returns the work tree, and the slash-separated path of the root within it.
func (r *Repo) Top() (dir, root string) { return r.top, r.prefix }

// MainBranch returns the branch that changes are merged into, as far as the
// clone shows it, or "".
func (r *Repo) MainBranch() string {
	ref, err := r.storage.Reference("refs/remotes/origin/HEAD")
	if err == nil && ref.Type() == plumbing.SymbolicReference {
		return strings.TrimPrefix(ref.Target().String(), "refs/remotes/origin/")
	}
	for _, name := range []string{"main", "master"} {
		tip, _ := r.Tip(BranchRef(name))
		if tip != "" || r.Branch() == name {
			return name
		}
	}
	return ""
}
