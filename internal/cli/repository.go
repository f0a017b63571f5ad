package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// repository is the user's working copy: its sources and its rendered/.
type repository struct {
	*render.Workspace
	existing *tree.Tree
}

// lock waits until no other platen works on the rendered/ of root.
func (a *app) lock(ctx context.Context, root string) (unlock func(), err error) {
	return tree.Lock(ctx, root, func() { fmt.Fprintln(a.Stderr, "waiting for another platen to finish with this repository") })
}

// lockedRoot finds the root and takes its lock.
func (a *app) lockedRoot(ctx context.Context) (root string, unlock func(), err error) {
	root, err = a.root()
	if err != nil {
		return "", nil, err
	}
	unlock, err = a.lock(ctx, root)
	return root, unlock, err
}

// openSources loads the platform from disk, which reads the folder root. Git's index
// says what the checkout lacks, so that a render does not take that for deleted.
func openSources(ctx context.Context, root string, disk fs.FS, opts render.Options) (*render.Workspace, diag.List) {
	return render.Open(ctx, gitrepo.WorkTree(ctx, root, disk, opts.Env), opts)
}

// loadRepository reads the sources in fsys and the rendered/ of root, both at once.
// The caller holds the lock. The result is nil if there are errors.
func loadRepository(ctx context.Context, root string, fsys fs.FS, opts render.Options) (*repository, diag.List) {
	return loadClusters(ctx, root, fsys, opts, spec.Selection{})
}

// loadClusters is loadRepository with only that part of rendered/ which a selection can touch.
func loadClusters(ctx context.Context, root string, fsys fs.FS, opts render.Options, selection spec.Selection) (*repository, diag.List) {
	var (
		repo    = &repository{}
		reading parallel.Group
		err     error
	)
	reading.Go(func() { repo.existing, err = tree.ReadPart(ctx, source.Disk(root), tree.OfClusters(selection)) })
	workspace, problems := openSources(ctx, root, fsys, opts)
	reading.Wait()
	// After Ctrl-C, render.Open has reported the interruption already.
	if ctx.Err() == nil {
		problems.Add(diag.From(err, diag.Position{})...)
	}
	if workspace == nil || err != nil {
		return nil, problems
	}
	repo.Workspace = workspace
	return repo, problems
}

// openRepository loads the working copy for a command that does not write rendered/.
func (a *app) openRepository(ctx context.Context, opts render.Options) (*repository, diag.List) {
	root, unlock, err := a.lockedRoot(ctx)
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	defer unlock()
	return loadRepository(ctx, root, os.DirFS(root), opts)
}

// openWorkspace loads the sources alone, and prints their warnings.
func (a *app) openWorkspace(ctx context.Context, opts render.Options) (*render.Workspace, error) {
	root, err := a.root()
	if err != nil {
		return nil, err
	}
	workspace, problems := openSources(ctx, root, os.DirFS(root), opts)
	return workspace, a.report(problems, false)
}

// preview renders in memory, and prints the warnings.
func (a *app) preview(ctx context.Context, opts render.Options, selection spec.Selection, strict bool) (*render.Result, error) {
	repo, problems := a.openRepository(ctx, opts)
	if repo == nil {
		return nil, problems
	}
	result, more := repo.Render(ctx, render.Request{Selection: selection, Existing: repo.existing, Preview: true})
	problems.Add(more...)
	return result, a.report(problems, strict)
}
