package gitrepo

import (
	"context"
	"fmt"
	"path"
)

// Ignored returns a test for the untracked files that git ignores, by their paths from
// root. Outside a repository, or without git, no file is ignored.
func Ignored(ctx context.Context, root string, env []string) (func(name string) bool, error) {
	r := &Repo{opts: Options{Env: env}}
	isInRepository := r.locate(root) == nil
	if !isInRepository || !hasSystemGit() {
		return func(string) bool { return false }, nil
	}
	listing, err := r.git(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, fmt.Errorf("cannot read git's ignore rules: %w", err)
	}
	ignored := map[string]bool{}
	for _, name := range splitAtNUL(listing) {
		ignored[path.Clean(name)] = true
	}
	return func(name string) bool {
		for name = r.fromTop(name); name != "."; name = path.Dir(name) {
			if ignored[name] {
				return true
			}
		}
		return false
	}, nil
}
