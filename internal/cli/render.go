package cli

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
	"platen.dev/platen/internal/tree/ignore"
)

// renderJob is one `platen render`.
type renderJob struct {
	*app
	flags                 *renderFlags
	format                *choice
	request               render.Request
	check, watch, timings bool
}

func (a *app) renderCommand() *cobra.Command {
	job := &renderJob{app: a}
	cmd := &cobra.Command{
		Use:   "render [SELECTOR...]",
		Short: "Write rendered/",
		Long: `Render the selected instances, or all, and bring rendered/ in line with them.
Nothing is written unless everything renders and passes its checks.`,
		Example: `  platen render
  platen render prod/web 'dev/*'
  platen render --check --strict`,
	}
	selectFlags := a.addSelectFlags(cmd)
	job.flags = a.addRenderFlags(cmd)
	job.format = addFormatFlag(cmd, "text", "json", "github")
	cmd.Flags().BoolVar(&job.check, "check", false, "write nothing; list what is stale, and exit with 1 if anything is")
	cmd.Flags().BoolVar(&job.watch, "watch", false, "render again whenever a source is saved")
	cmd.Flags().BoolVar(&job.timings, "timings", false, "say which instances and steps are slow")
	cmd.Flags().StringSliceVar(&job.request.RemoveClusters, "remove-cluster", nil, "allow emptying the folder of the cluster `NAME`")
	cmd.MarkFlagsMutuallyExclusive("check", "watch")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selectFlags.selection(args)
		if err != nil {
			return job.print(outcome{problems: diag.From(err, diag.Position{})})
		}
		job.request.Selection = selection
		root, err := a.root()
		if err != nil {
			return job.print(outcome{problems: diag.From(err, diag.Position{})})
		}
		if job.watch {
			return job.runOnSave(cmd.Context(), root)
		}
		return job.print(job.run(cmd.Context(), root, source.Disk(root)))
	}
	return cmd
}

// outcome is what a render did, or under --check would do.
type outcome struct {
	root     string
	problems diag.List
	// result is nil if there are errors.
	result   *render.Result
	existing *tree.Tree
	changes  []tree.Change
	// heldBack are the instances that wait for a promotion.
	heldBack    []spec.Address
	writingTime time.Duration
}

// isStale reports whether the files on disk differed from the render. It needs a result.
func (o outcome) isStale() bool {
	return len(o.changes) > 0 || o.result.LockChanged || o.existing.Interrupted
}

func (j *renderJob) run(ctx context.Context, root string, fsys fs.FS) outcome {
	unlock, err := j.lock(ctx, root)
	if err != nil {
		return outcome{root: root, problems: diag.From(err, diag.Position{})}
	}
	defer unlock()
	o := j.findChanges(ctx, root, fsys)
	if o.result == nil || j.check {
		return o
	}
	start := time.Now()
	if err := o.write(ctx); err != nil {
		return outcome{root: root, problems: append(o.problems, diag.From(err, diag.Position{})...)}
	}
	o.writingTime = time.Since(start)
	return o
}

// findChanges renders in memory and compares the result with the rendered/ of
// root. It also checks that the files can be written there, and that neither git
// nor Flux would ignore them. The caller holds the lock.
func (j *renderJob) findChanges(ctx context.Context, root string, fsys fs.FS) outcome {
	opts := j.renderOptions(j.flags)
	opts.Locked = j.check
	repo, problems := loadClusters(ctx, root, fsys, opts, j.request.Selection)
	var result *render.Result
	if repo != nil {
		var more diag.List
		request := j.request
		request.Existing = repo.existing
		request.FilesOnly = true
		result, more = repo.Render(ctx, request)
		problems.Add(more...)
	}
	var heldBack []spec.Address
	if result != nil {
		var err error
		heldBack, err = j.heldBack(ctx, repo.Workspace, j.request.Selection)
		problems.Add(diag.From(err, diag.Position{})...)
		problems.Add(repo.existing.Obstacles(result.Files)...)
		problems.Add(ignore.Check(root, repo.existing, result.Files)...)
	}
	if j.flags.strict {
		problems = problems.Strict()
	}
	o := outcome{root: root, problems: problems.Merged()}
	if result != nil && !problems.HasErrors() {
		o.result = result
		o.heldBack = heldBack
		o.existing = repo.existing
		o.changes = tree.Compare(repo.existing.Files, result.Files)
	}
	return o
}

// write applies the changes. It replaces platen.lock before rendered/, so that a
// crash in between leaves no rendered chart that the lock lacks.
func (o outcome) write(ctx context.Context) error {
	staged, err := tree.Stage(ctx, o.root, o.existing, o.changes)
	if err != nil {
		return err
	}
	if o.result.LockChanged {
		if err := tree.ReplaceFile(filepath.Join(o.root, charts.LockFile), o.result.Lock); err != nil {
			staged.Discard()
			return fmt.Errorf("cannot write %s: %w", charts.LockFile, err)
		}
	}
	return staged.Commit()
}

func (j *renderJob) runOnSave(ctx context.Context, root string) error {
	return j.repeatOnSave(ctx, root, func(fsys fs.FS) round {
		o := j.run(ctx, root, fsys)
		return round{
			problems: o.problems.Error(),
			changed:  o.result != nil && o.isStale(),
			print:    func() error { return j.print(o) },
		}
	})
}
