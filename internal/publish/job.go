// Package publish renders a commit's sources to where Flux reads: a git branch
// or an OCI artifact.
package publish

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/tree"
)

// Job is what every kind of publishing starts from.
type Job struct {
	// Root is the folder that holds cue.mod, and Files reads it. The caller holds its tree.Lock.
	Root  string
	Files fs.FS
	// Options and Request are those of the render. Charts are always locked, and
	// Request.Existing is what was published before.
	Options render.Options
	Request render.Request
	// Strict makes the render's warnings errors.
	Strict bool
	// AllowDirty publishes sources that are not committed.
	AllowDirty bool
	// AllowOlder publishes although newer sources exist.
	AllowOlder bool
	// DryRun finds out what would happen, and stops there.
	DryRun bool
	// SourceRemote and SourceBranch say where newer sources would appear.
	SourceRemote, SourceBranch string
}

// Status is how a publish ended.
type Status string

// A publish changes what Flux sees, finds nothing to change, or gives way to newer sources.
const (
	Published  Status = "published"
	Unchanged  Status = "unchanged"
	Superseded Status = "superseded"
)

// Outcome is what a publish did, or in a dry run would do.
type Outcome struct {
	Status Status
	// Source is the commit whose sources were rendered.
	Source gitrepo.Commit
	// Reason says why the publish is superseded.
	Reason string
	// Warnings are set even if the publish fails.
	Warnings diag.List
}

// sources is the platform in the work tree, and the commit (HEAD) that it should match.
type sources struct {
	Job
	// repo is nil outside a git repository.
	repo      *gitrepo.Repo
	head      gitrepo.Commit
	inputs    *inputs
	workspace *render.Workspace
	// loadProblems are the warnings from loading the platform.
	loadProblems diag.List
}

// rendering is one render of the sources.
type rendering struct {
	existing *tree.Tree
	// result is nil if problems has errors.
	result   *render.Result
	problems diag.List
}

func (s *sources) load(ctx context.Context) error {
	s.Options.Locked = true
	s.Files = gitrepo.WorkTree(ctx, s.Root, s.Files, s.Options.Env)
	s.inputs = newInputs(s.Files)
	s.workspace, s.loadProblems = render.Open(ctx, s.inputs, s.Options)
	return s.loadProblems.Err()
}

func (s *sources) openRepo(offline bool) (err error) {
	s.repo, err = gitrepo.Open(s.Root, gitrepo.Options{Env: s.Options.Env, Offline: offline})
	if err != nil {
		return err
	}
	s.head, err = s.repo.Resolve("HEAD")
	if err != nil {
		s.repo.Close()
	}
	return err
}

// renderedAt returns rendered/ as a commit has it.
func (s *sources) renderedAt(ctx context.Context, commit gitrepo.Commit) (*tree.Tree, error) {
	fsys, err := s.repo.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	return tree.Read(ctx, fsys)
}

// render renders on top of existing, and then runs the checks on the result.
func (s *sources) render(ctx context.Context, existing *tree.Tree, checks ...func(*render.Result) diag.List) rendering {
	request := s.Request
	request.Existing = existing
	result, problems := s.workspace.Render(ctx, request)
	problems.Add(s.loadProblems...)
	if result != nil {
		problems.Add(existing.Obstacles(result.Files)...)
		for _, check := range checks {
			problems.Add(check(result)...)
		}
	}
	// What is published is not reviewed first, so an emptied file would go straight to Flux.
	for i, problem := range problems {
		if problem.Code == code.EmptyFile {
			problems[i].Severity = diag.Error
		}
	}
	if s.Strict {
		problems = problems.Strict()
	}
	if problems.HasErrors() {
		result = nil
	}
	return rendering{existing: existing, result: result, problems: problems}
}

// sourceChanges returns those of the changed paths that are sources. If none is
// certain to be one, a second render with the commit's files decides.
func (s *sources) sourceChanges(ctx context.Context, changed changedPaths, commit gitrepo.Commit, r rendering) []string {
	if len(changed.certain) > 0 || changed.isEmpty() {
		return changed.certain
	}
	if r.result != nil && s.rendersTheSame(ctx, commit, changed.possible, r) {
		return nil
	}
	likely := slices.DeleteFunc(slices.Clone(changed.possible), isStrayAtRoot)
	if len(likely) > 0 {
		return likely
	}
	return changed.possible
}

// rendersTheSame reports whether the output stays the same when the paths are
// read from the commit instead of the work tree.
func (s *sources) rendersTheSame(ctx context.Context, commit gitrepo.Commit, paths []string, r rendering) bool {
	fsys, err := s.repo.FS(ctx, commit)
	if err != nil {
		return false
	}
	workspace, _ := render.Open(ctx, newOverlay(s.Files, fsys, paths), s.Options)
	if workspace == nil {
		return false
	}
	request := s.Request
	request.Existing = r.existing
	other, _ := workspace.Render(ctx, request)
	return other != nil && len(tree.Compare(other.Files, r.result.Files)) == 0
}

// isDirty reports whether the render used a file that differs from HEAD. That is an
// error without AllowDirty. known lists such files that the caller has found itself.
func (s *sources) isDirty(ctx context.Context, r rendering, known ...string) (bool, error) {
	names, err := s.uncommitted(ctx, r)
	names = append(names, known...)
	slices.Sort(names)
	names = slices.Compact(names)
	if err != nil || len(names) == 0 || s.AllowDirty {
		return len(names) > 0, err
	}
	return true, diag.Errorf(code.UncommittedChanges, diag.Position{}, "sources have uncommitted changes: %s", diag.Enumerate(names, 5)).
		WithHint("commit them, so that what is published can be traced to a commit, or pass --allow-dirty")
}

// uncommitted returns the sources that the work tree has changed, added or deleted.
func (s *sources) uncommitted(ctx context.Context, r rendering) ([]string, error) {
	read, listed := s.inputs.snapshot()
	status, err := s.repo.Status(ctx, s.head, read)
	if err != nil {
		return nil, fmt.Errorf("cannot compare the sources with HEAD: %w", err)
	}
	committed, err := s.repo.FS(ctx, s.head)
	if err != nil {
		return nil, err
	}
	var differences []gitrepo.Difference
	for _, name := range status.Changed {
		differences = append(differences, gitrepo.Difference{Path: name})
	}
	for dir, names := range listed {
		entries, _ := fs.ReadDir(committed, dir) // The folder may be new, or a submodule.
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			_, isInWorkTree := slices.BinarySearch(names, entry.Name())
			if !isInWorkTree && name != tree.Dir {
				differences = append(differences, gitrepo.Difference{Path: name})
			}
		}
	}
	changed := s.inputs.classify(differences)
	// A submodule at another commit may lack the very files that a pattern looked for.
	submodules, err := s.repo.ChangedSubmodules(ctx, s.head, slices.Collect(maps.Keys(listed)))
	if err != nil {
		return nil, err
	}
	changed.possible = slices.Concat(changed.possible, status.Ignored, submodules)
	return s.sourceChanges(ctx, changed, s.head, r), nil
}
