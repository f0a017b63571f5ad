package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/tree"
)

// revision is the root folder as one commit has it.
type revision struct {
	diff.Side
	fsys fs.FS
	// committed is the commit's rendered/.
	committed tree.Files
	// files are what is compared: committed, or with RenderSources a render of the commit.
	files tree.Files
	// workspace is set once the commit's sources have been rendered.
	workspace *render.Workspace
	// isAncestor is set for a base that the head descends from.
	isAncestor bool
	// isMergeBase is set for a base that stands in for the commit that the user named.
	isMergeBase bool
}

func (r *revision) hasSources() bool {
	_, err := fs.Stat(r.fsys, "platform")
	return err == nil
}

// errorsIn drops the warnings, and makes each error name the commit. Positions
// become COMMIT:FILE, the form that `git show` takes.
func (r *revision) errorsIn(problems diag.List) diag.List {
	commit := gitrepo.Commit(r.Commit).Short()
	var named diag.List
	for _, problem := range problems.Merged() {
		if problem.Severity != diag.Error {
			continue
		}
		if problem.Position.IsValid() {
			problem.Position.File = commit + ":" + problem.Position.File
		} else {
			problem.Message = "in " + commit + ": " + problem.Message
		}
		named.Add(problem)
	}
	return named
}

// openRevision reads a commit. name is what the report calls the commit.
func (c *comparer) openRevision(ctx context.Context, name string, commit gitrepo.Commit) (*revision, error) {
	fsys, err := c.git.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	existing, err := tree.Read(ctx, fsys)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", name, err)
	}
	return &revision{
		Side:      diff.Side{Name: name, Commit: string(commit)},
		fsys:      fsys,
		committed: existing.Files,
		files:     existing.Files,
	}, nil
}

// openBase opens the old side. It prefers the merge base to the named commit,
// so that what other people have merged since does not show in the report.
func (c *comparer) openBase(ctx context.Context, head gitrepo.Commit) (*revision, error) {
	tip, err := c.git.Resolve(c.Base)
	if err != nil {
		return nil, err
	}
	var mergeBase gitrepo.Commit
	if !c.NoMergeBase {
		mergeBase, err = c.git.MergeBase(tip, head)
	}
	isShallow := errors.Is(err, gitrepo.ErrHistoryCut)
	if err != nil && !isShallow {
		return nil, err
	}

	name := c.Base
	isMergeBase := mergeBase != "" && mergeBase != tip
	if isMergeBase {
		name = "merge base with " + name
	}
	base, err := c.openRevision(ctx, name, cmp.Or(mergeBase, tip))
	if err != nil {
		return nil, err
	}
	base.isMergeBase = isMergeBase

	// A branch without sources is a publish branch, which has no merge base in a
	// full clone either. Any other branch is assumed to have one that was not fetched.
	missesMergeBase := isShallow && base.hasSources()
	base.isAncestor = mergeBase != "" || missesMergeBase
	if missesMergeBase {
		c.warn("this shallow clone has no merge base, so the report also shows, in reverse, what others have merged",
			"run `git fetch --unshallow`, or pass --no-merge-base")
	}
	if c.RenderSources {
		return base, c.renderBase(ctx, base)
	}
	return base, nil
}

// renderBase replaces the base's files with a render of its sources. The
// render's warnings are dropped, because nobody can mend an old commit.
func (c *comparer) renderBase(ctx context.Context, base *revision) error {
	result, problems := c.renderRevision(ctx, base, base)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if result != nil {
		base.files = result.Files
		return nil
	}
	if !problems.HasErrors() {
		return nil // The commit has no sources, so its rendered/ is all there is.
	}
	failures := base.errorsIn(problems)
	if len(base.files) == 0 {
		return failures
	}
	// The change under review may be what repairs the base, so it must still get a report.
	first := failures[0]
	c.warn("the base's sources do not render, so its committed "+tree.Dir+"/ stands in for them", first.Error(), first.Position)
	return nil
}

// renderRevision renders every instance of r. It ignores the selection, because
// a selector may name an instance that only the other side has. For a commit
// without sources, it returns neither a result nor problems.
func (c *comparer) renderRevision(ctx context.Context, r, base *revision) (*render.Result, diag.List) {
	if !r.hasSources() {
		return nil, nil
	}
	workspace, problems := render.Open(ctx, r.fsys, c.Options)
	if workspace == nil {
		return nil, problems
	}
	r.workspace = workspace
	existing := base.withFrozenEdits(r.committed, c.selectedFrozen(workspace.Platform))
	result, more := workspace.Render(ctx, render.Request{Existing: &tree.Tree{Files: existing}, Preview: true})
	problems.Add(more...)
	if c.AfterRender != nil {
		c.AfterRender()
	}
	return result, problems
}
