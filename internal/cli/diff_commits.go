package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

const workTree = "work tree"

// revision is one commit's view of the root.
type revision struct {
	diff.Side
	fsys fs.FS
	// committed is its rendered/. files are that, or with --render-base what its sources give.
	committed, files tree.Files
	// isAncestor is set for a base that the head descends from.
	isAncestor bool
}

func (r *revision) hasSources() bool {
	_, err := fs.Stat(r.fsys, "platform")
	return err == nil
}

// commitDiff is a diff whose old side is a commit.
type commitDiff struct {
	*diffJob
	git   *gitrepo.Repo
	notes []diff.Note
	// warnings are printed together, before the report.
	warnings diag.List
}

func (j *diffJob) againstCommit(ctx context.Context) (*comparison, error) {
	root, err := j.root()
	if err != nil {
		return nil, err
	}
	git, err := gitrepo.Open(root, gitrepo.Options{Env: j.Env, Offline: j.flags.offline})
	if errors.Is(err, gitrepo.ErrNoRepository) {
		return nil, diag.Errorf(diag.Position{}, "there is no commit to compare with: this is not a git repository").
			WithHint("run `git init`, or compare with the files on disk by `platen render --check`")
	} else if err != nil {
		return nil, err
	}
	defer git.Close()
	d := &commitDiff{diffJob: j, git: git}
	c, err := d.compare(ctx)
	if err != nil {
		return nil, append(d.warnings, diag.From(err, diag.Position{})...)
	}
	c.Notes = append(d.notes, c.Notes...)
	return c, j.report(d.warnings, j.flags.strict)
}

func (d *commitDiff) compare(ctx context.Context) (*comparison, error) {
	head, err := d.git.Resolve(cmp.Or(d.head, "HEAD"))
	if err != nil {
		return nil, err
	}
	base, err := d.openBase(ctx, head)
	if err != nil {
		return nil, err
	}
	if d.head != "" {
		return d.compareCommits(ctx, base, head)
	}
	repo, problems := d.openRepository(ctx, d.renderOptions(d.flags, true))
	if repo == nil {
		return nil, problems
	}
	existing := base.withEdits(repo.existing.Files, d.frozenIn(repo.Platform))
	result, more := repo.Render(ctx, render.Request{Selection: d.selection, Existing: &tree.Tree{Files: existing}, Preview: true})
	if problems.Add(more...); result == nil {
		return nil, problems
	}
	d.warnings.Add(problems...)
	if d.progress.stop(); len(result.Held) > 0 {
		fmt.Fprintf(d.Stderr, "holding the files of %s: %s\n", diag.Count(len(result.Held), "frozen instance"), diag.Enumerate(addressTexts(result.Held), 10))
	}
	c := &comparison{base: base.Side, head: diff.Side{Name: workTree}}
	c.Input, err = diff.Trees(ctx, base.files, result.Files)
	c.CRDs = crdsOf(result)
	return c, err
}

func (d *commitDiff) open(ctx context.Context, name string, commit gitrepo.Commit) (*revision, error) {
	fsys, err := d.git.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	existing, err := tree.Read(ctx, fsys)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", name, err)
	}
	return &revision{Side: diff.Side{Name: name, Commit: string(commit)}, fsys: fsys, committed: existing.Files, files: existing.Files}, nil
}

// openBase prefers the merge base, so that other people's merges do not show.
func (d *commitDiff) openBase(ctx context.Context, head gitrepo.Commit) (*revision, error) {
	tip, err := d.git.Resolve(d.base)
	if err != nil {
		return nil, err
	}
	var common gitrepo.Commit
	if !d.noMergeBase {
		common, err = d.git.MergeBase(tip, head)
	}
	isCut := errors.Is(err, gitrepo.ErrHistoryCut)
	if err != nil && !isCut {
		return nil, err
	}
	name := d.base
	if common != "" && common != tip {
		name = "merge base with " + name
	}
	base, err := d.open(ctx, name, cmp.Or(common, tip))
	if err != nil {
		return nil, err
	}
	// A branch without sources is one that platen publishes to, and has no merge base.
	isCut = isCut && base.hasSources()
	if base.isAncestor = common != "" || isCut; isCut {
		d.warn("this shallow clone has no merge base, so the report also shows, in reverse, what others have merged",
			"run `git fetch --unshallow`, or pass --no-merge-base")
	}
	if d.renderBase {
		err = d.renderOldSide(ctx, base)
	}
	return base, err
}

// warn speaks to whoever runs the command, and to whoever reads the report.
func (d *commitDiff) warn(message, hint string) {
	d.notes = append(d.notes, diff.Note{Message: message})
	d.warnings.Add(diag.Warnf(diag.Position{}, "%s", message).WithHint("%s", hint))
}

// renderOldSide renders all of the base, in which a selector may well match
// nothing yet. Its warnings are no longer anyone's to mend.
func (d *commitDiff) renderOldSide(ctx context.Context, base *revision) error {
	result, problems := d.renderRevision(ctx, base, base)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case result != nil:
		base.files = result.Files
	case !problems.HasErrors():
	case len(base.files) == 0:
		return base.blame(problems)
	default:
		// The change may be the repair, and must still get its review.
		d.warn("the base's sources do not render, so its committed "+tree.Dir+"/ stands in for them", base.blame(problems)[0].Error())
	}
	return nil
}

// renderRevision returns neither a result nor problems for a commit without sources.
func (d *commitDiff) renderRevision(ctx context.Context, r, base *revision) (*render.Result, diag.List) {
	if !r.hasSources() {
		return nil, nil
	}
	workspace, problems := render.Open(ctx, r.fsys, d.renderOptions(d.flags, true))
	if workspace == nil {
		return nil, problems
	}
	existing := base.withEdits(r.committed, d.frozenIn(workspace.Platform))
	result, more := workspace.Render(ctx, render.Request{Existing: &tree.Tree{Files: existing}, Preview: true})
	d.progress.stop()
	return result, append(problems, more...)
}

// blame returns the errors, with positions in the form that `git show` takes.
func (r *revision) blame(problems diag.List) (blamed diag.List) {
	for _, problem := range problems.Merged() {
		if short := gitrepo.Commit(r.Commit).Short(); problem.Position.IsValid() {
			problem.Position.File = short + ":" + problem.Position.File
		} else {
			problem.Message = "in " + short + ": " + problem.Message
		}
		if problem.Severity != diag.Warning {
			blamed.Add(problem)
		}
	}
	return blamed
}

func (d *commitDiff) compareCommits(ctx context.Context, base *revision, commit gitrepo.Commit) (*comparison, error) {
	head, err := d.open(ctx, d.head, commit)
	if err != nil {
		return nil, err
	}
	c := &comparison{base: base.Side, head: head.Side}
	var result *render.Result
	if d.renderBase {
		var problems diag.List
		if result, problems = d.renderRevision(ctx, head, base); problems.HasErrors() {
			return nil, head.blame(problems)
		} else if result != nil {
			head.files = result.Files
		}
	}
	if base.Commit == head.Commit && base.Name != d.base {
		d.notes = append(d.notes, diff.Note{Message: "the head is an ancestor of the base, and so is its own merge base; `--no-merge-base` compares the two"})
	}
	if c.picks, err = d.picks(ctx, base, head); err != nil {
		return nil, err
	}
	c.Input, err = diff.Trees(ctx, base.files, head.files)
	c.CRDs = crdsOf(result)
	return c, err
}

// picks applies the selection to the instances of two commits. Only their sources know labels.
func (d *commitDiff) picks(ctx context.Context, revisions ...*revision) (func(spec.Address) bool, error) {
	if d.selection.IsAll() {
		return nil, nil
	}
	instances := map[spec.Address]*spec.Instance{}
	for _, r := range revisions {
		clusters := map[string]*spec.Cluster{}
		if d.selection.Labels.String() != "" && r.hasSources() {
			workspace, problems := render.Open(ctx, r.fsys, d.renderOptions(d.flags, true))
			if workspace == nil {
				return nil, r.blame(problems)
			}
			for _, cluster := range workspace.Platform.Clusters {
				clusters[cluster.Name] = cluster
				for _, instance := range cluster.Instances {
					instances[instance.Address] = instance
				}
			}
		}
		for name := range r.files {
			if place, _ := tree.PlaceOf(name); !place.IsFlux && instances[place.Address] == nil {
				cluster := cmp.Or(clusters[place.Address.Cluster], &spec.Cluster{Name: place.Address.Cluster})
				instances[place.Address] = &spec.Instance{Address: place.Address, Cluster: cluster}
			}
		}
	}
	picker, picked := spec.NewPicker(d.selection), map[spec.Address]bool{}
	for _, address := range slices.SortedFunc(maps.Keys(instances), spec.Address.Compare) {
		picked[address] = picker.Picks(instances[address])
	}
	return func(address spec.Address) bool { return picked[address] }, picker.Problems().Err()
}

// frozenIn returns the frozen instances that the selection picks.
func (d *commitDiff) frozenIn(platform *spec.Platform) map[spec.Address]bool {
	picker, frozen := spec.NewPicker(d.selection), map[spec.Address]bool{}
	for _, cluster := range platform.Clusters {
		for _, instance := range cluster.Instances {
			if instance.Frozen && picker.Picks(instance) {
				frozen[instance.Address] = true
			}
		}
	}
	return frozen
}

// withEdits returns the base's files, with what the change itself did to those
// of frozen instances: it may have rendered one before it froze it, or deleted
// its folder to have it rendered once more.
func (r *revision) withEdits(now tree.Files, frozen map[spec.Address]bool) tree.Files {
	if !r.isAncestor || len(frozen) == 0 {
		return r.files
	}
	// A cluster without any file is outside a sparse checkout, or is published elsewhere.
	hasFiles := map[string]bool{}
	for name := range now {
		place, _ := tree.PlaceOf(name)
		hasFiles[place.Address.Cluster] = true
	}
	isEdited := map[spec.Address]bool{}
	for _, change := range tree.Compare(r.committed, now) {
		place, _ := tree.PlaceOf(change.Path)
		isEdited[place.Address] = frozen[place.Address] && hasFiles[place.Address.Cluster]
	}
	files := tree.Files{}
	for wanted, from := range map[bool]tree.Files{false: r.files, true: now} {
		for name, data := range from {
			if place, _ := tree.PlaceOf(name); isEdited[place.Address] == wanted {
				files[name] = data
			}
		}
	}
	return files
}

func crdsOf(result *render.Result) map[string][]manifest.CRD {
	crds := map[string][]manifest.CRD{}
	if result != nil {
		for _, cluster := range result.Clusters {
			crds[cluster.Name] = cluster.CRDs()
		}
	}
	return crds
}
