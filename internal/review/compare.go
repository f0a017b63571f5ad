// Package review gathers the two sides of a diff from git commits and the work
// tree. Package diff compares the sides, and package report formats the result.
package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// WorkTree is what a report calls the side that is rendered from the files on disk.
const WorkTree = "work tree"

// Request says what to compare.
type Request struct {
	// Root is the folder that holds cue.mod.
	Root string
	// Base names the old commit. Head names the new one, and is empty for the work tree.
	Base, Head string
	// RenderSources renders each commit's sources, in place of reading its rendered/.
	RenderSources bool
	// NoMergeBase compares with Base itself, even where there is a merge base.
	NoMergeBase bool
	Selection   spec.Selection
	Options     render.Options
	// OpenWorkTree loads the sources and the rendered/ on disk. It returns a nil
	// workspace if there are errors. The caller provides it, because the caller
	// owns the repository's lock.
	OpenWorkTree func(context.Context) (*render.Workspace, *tree.Tree, diag.List)
	// AfterRender, if set, is called when a commit has been rendered, so that a
	// progress bar can start again from zero.
	AfterRender func()
}

// Comparison holds the two sides of a diff.
type Comparison struct {
	Input      diff.Input
	Base, Head diff.Side
	// Picks, if set, says which instances belong in the report.
	Picks func(spec.Address) bool
	// Held are the frozen instances whose files the work tree's render kept.
	Held []spec.Address
	// Holds say what they hold back.
	Holds []diff.Hold
	// Causes are the differences in the sources of the instances that change.
	Causes []diff.Cause
	// Clusters is how many clusters the two sides have.
	Clusters int
	// Warnings were found while the sides were gathered.
	Warnings diag.List
}

// Report compares the two sides. If all is set, the report folds nothing.
func (c Comparison) Report(all bool) *diff.Report {
	report := diff.Compare(c.Input, diff.Options{All: all, Picks: c.Picks})
	report.Base = c.Base
	report.Head = c.Head
	report.Clusters = c.Clusters
	report.Held = append(report.Held, c.Holds...)
	report.Explain(c.Causes)
	return report
}

// comparer is the state of one call of AgainstCommit.
type comparer struct {
	Request
	git    *gitrepo.Repo
	result Comparison
	// notes go to the top of the report.
	notes []diff.Note
}

// AgainstCommit gathers a diff whose old side is a commit. Beside an error, the
// result still has the Held and Warnings that were found up to then.
func AgainstCommit(ctx context.Context, request Request) (Comparison, error) {
	git, err := gitrepo.Open(request.Root, gitrepo.Options{Env: request.Options.Env, Offline: request.Options.Offline})
	if errors.Is(err, gitrepo.ErrNoRepository) {
		return Comparison{}, diag.Errorf(code.UnknownRevision, diag.Position{}, "there is no commit to compare with: this is not a git repository").
			WithHint("run `git init`, or compare with the files on disk by `platen render --check`")
	}
	if err != nil {
		return Comparison{}, err
	}
	defer git.Close()

	c := &comparer{Request: request, git: git}
	err = c.gather(ctx)
	c.result.Input.Notes = append(c.notes, c.result.Input.Notes...)
	return c.result, err
}

func (c *comparer) gather(ctx context.Context) error {
	head, err := c.git.Resolve(cmp.Or(c.Head, "HEAD"))
	if err != nil {
		return err
	}
	base, err := c.openBase(ctx, head)
	if err != nil {
		return err
	}
	c.result.Base = base.Side
	if c.Head == "" {
		return c.gatherWorkTree(ctx, base)
	}
	return c.gatherCommit(ctx, base, head)
}

// gatherWorkTree renders the sources on disk as the new side.
func (c *comparer) gatherWorkTree(ctx context.Context, base *revision) error {
	workspace, onDisk, problems := c.OpenWorkTree(ctx)
	if workspace == nil {
		return problems
	}
	existing := base.withFrozenEdits(onDisk.Files, c.selectedFrozen(workspace.Platform))
	rendered, more := workspace.Render(ctx, render.Request{Selection: c.Selection, Existing: &tree.Tree{Files: existing}, Preview: true})
	problems.Add(more...)
	if rendered == nil {
		return problems
	}
	c.result.Warnings.Add(problems...)
	c.result.Held = rendered.Held
	c.result.Head = diff.Side{Name: WorkTree}

	c.result.Holds = findHolds(ctx, workspace, rendered)
	return c.compare(ctx, base, &revision{files: rendered.Files, workspace: workspace}, rendered)
}

// compare fills in what differs between the two sides, and why. rendered is the
// head's render, or nil if its files were read from a commit.
func (c *comparer) compare(ctx context.Context, base, head *revision, rendered *render.Result) error {
	input, err := diff.Trees(ctx, base.files, head.files)
	if err != nil {
		return err
	}
	input.CRDs = CRDs(rendered)
	c.result.Input = input
	c.result.Clusters = countClusters(base.files, head.files)

	changed := c.changedInstances(base.files, head.files)
	if len(changed) > 0 {
		c.result.Causes = c.findCauses(ctx, base, head, changed)
	}
	return ctx.Err()
}

func countClusters(sides ...tree.Files) int {
	clusters := map[string]bool{}
	for _, files := range sides {
		for name := range files {
			cluster, _, _ := strings.Cut(name, "/")
			clusters[cluster] = true
		}
	}
	return len(clusters)
}

// changedInstances returns the picked instances that have a file which differs, in order.
func (c *comparer) changedInstances(before, after tree.Files) []spec.Address {
	var changed []spec.Address
	for _, change := range tree.Compare(before, after) {
		address := addressOf(change.Path)
		if c.result.Picks == nil || c.result.Picks(address) {
			changed = append(changed, address)
		}
	}
	slices.SortFunc(changed, spec.Address.Compare)
	return slices.Compact(changed)
}

// gatherCommit takes the new side from a commit.
func (c *comparer) gatherCommit(ctx context.Context, base *revision, commit gitrepo.Commit) error {
	head, err := c.openRevision(ctx, c.Head, commit)
	if err != nil {
		return err
	}
	c.result.Head = head.Side

	var rendered *render.Result
	if c.RenderSources {
		var problems diag.List
		rendered, problems = c.renderRevision(ctx, head, base)
		if problems.HasErrors() {
			return head.errorsIn(problems)
		}
		if rendered != nil {
			head.files = rendered.Files
			c.result.Holds = findHolds(ctx, head.workspace, rendered)
		}
	}
	if base.isMergeBase && base.Commit == head.Commit {
		c.notes = append(c.notes, diff.Note{Message: "the head is an ancestor of the base, and so is its own merge base; `--no-merge-base` compares the two"})
	}
	c.result.Picks, err = c.picks(ctx, base, head)
	if err != nil {
		return err
	}
	return c.compare(ctx, base, head, rendered)
}

// warn records message twice: as a warning for the terminal and as a note in the report.
func (c *comparer) warn(message, hint string, named ...diag.Position) {
	c.notes = append(c.notes, diff.Note{Message: message})
	c.result.Warnings.Add(diag.Warnf(code.IncompleteDiff, diag.Position{}, "%s", message).WithHint("%s", hint).Naming(named...))
}

// CRDs returns the CRDs of a render by the name of their cluster. result may be nil.
func CRDs(result *render.Result) map[string][]manifest.CRD {
	crds := map[string][]manifest.CRD{}
	if result == nil {
		return crds
	}
	for _, cluster := range result.Clusters {
		crds[cluster.Name] = cluster.CRDs()
	}
	return crds
}
