package fluxtree

import (
	"context"
	"io/fs"
	"path"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Repository is the git repository that Flux follows. Its paths are from the top.
type Repository struct {
	FS fs.FS
	// IsUntracked reports whether git ignores a file, which Flux therefore never sees.
	IsUntracked func(name string) bool
	// URL, Branch and Commit are those of the checkout. Each may be "".
	URL, Branch, Commit string
	// Charts fetches charts, and what a kustomization names by a URL.
	Charts *charts.Store
}

// OpenRepository asks git about the folder root, whose files are fsys. The folder need not be a checkout.
func OpenRepository(ctx context.Context, root string, fsys fs.FS, env []string, store *charts.Store) (Repository, error) {
	isUntracked, err := gitrepo.Ignored(ctx, root, env)
	repo := Repository{FS: fsys, IsUntracked: isUntracked, Charts: store}
	checkout, notCheckout := gitrepo.Open(root, gitrepo.Options{Env: env})
	if err != nil || notCheckout != nil {
		return repo, err
	}
	defer checkout.Close()
	if _, below := checkout.Top(); CleanPath(below) != "." {
		return repo, diag.Errorf(code.Usage, diag.Position{}, "this is the folder %s of a git repository, but Flux's paths start at the top", below).
			WithHint("run this in the top folder")
	}
	repo.URL = checkout.RemoteURL("origin")
	repo.Branch = checkout.Branch()
	if head, err := checkout.Resolve("HEAD"); err == nil {
		repo.Commit = string(head)
	}
	return repo, nil
}

// Read follows dir and renders its releases, for the cluster with this name and version.
// If that cluster was imported before, all stays that stayed then.
func Read(ctx context.Context, repo Repository, dir, cluster string, version spec.KubeVersion) (*Tree, error) {
	files := source.New(repo.FS)
	if PhaseOf(files, dir) != Untouched {
		return nil, diag.Errorf(code.NotImportable, diag.Position{File: path.Join(dir, componentDir)}, "the cut-over of %s has begun, so there is nothing left to compare with", dir).
			WithHint("run `platen import cutover`, or `platen diff --live`")
	}
	record, err := ReadRecord(files, cluster)
	if err != nil {
		return nil, err
	}
	t, err := Follow(ctx, repo, dir)
	if err != nil {
		return nil, err
	}
	t.cluster = cluster
	if record != nil {
		t.leaveAsRecorded(record)
	}
	return t, t.renderReleases(ctx, version)
}
