package charts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"platen.dev/platen/internal/charts/patch"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// loaded is the result of loading a chart. All references to the chart share it,
// so its problems cannot point into any one reference. They hold stand-in
// positions instead, which place replaces for each caller.
type loaded struct {
	chart    *Chart
	problems diag.List
	needs    []need
}

// need is a remote chart that a load asked for, with or without success.
type need struct {
	request
	// at is where the chart's version is written.
	at  diag.Position
	pin Pin
}

// inReference is the File of a stand-in position. No path from the root starts
// with a slash, so no real file has this name. The zero position is a stand-in
// too, for the reference as a whole.
const inReference = "/reference"

// atVersion stands in for the position of a reference's version.
func atVersion() diag.Position { return diag.Position{File: inReference} }

// atPatch stands in for the position of a reference's patch at index i.
func atPatch(i int) diag.Position { return diag.Position{File: inReference, Line: i + 1} }

// isPlaced reports whether a position is in a file of the repository.
func isPlaced(at diag.Position) bool { return at.IsValid() && at.File != inReference }

// place turns a stand-in into the position in ref that it stands for.
func place(at diag.Position, ref spec.Chart) diag.Position {
	switch {
	case isPlaced(at):
		return at
	case at == diag.Position{}:
		return ref.Path.Position.Or(ref.Position)
	case at == atVersion():
		return ref.Git.Position.Or(ref.Version.Position).Or(ref.Position)
	}
	return ref.Patches[at.Line-1].Position.Or(ref.Position)
}

// placeAll returns a copy of problems in which the stand-ins point into ref.
func placeAll(problems diag.List, ref spec.Chart) diag.List {
	placed := slices.Clone(problems)
	for i := range placed {
		placed[i].Position = place(placed[i].Position, ref)
	}
	return placed
}

// Load returns the chart that ref names, or nil and at least one error. Each
// chart is loaded once, but its reads are recorded in every caller's files, because
// the render cache depends on them.
func (s *Store) Load(ctx context.Context, files *source.FS, ref spec.Chart) (*Chart, diag.List) {
	result := s.load(ctx, files, ref)
	return result.chart, placeAll(result.problems, ref)
}

// Prefetch loads charts in parallel. The work mostly waits for the network, so the
// limit is that on requests, not the number of cores. The charts' problems are kept for Load.
func (s *Store) Prefetch(ctx context.Context, refs []spec.Chart) {
	seen := map[string]bool{}
	var distinct []spec.Chart
	for _, ref := range refs {
		key := identity(ref)
		if !seen[key] {
			seen[key] = true
			distinct = append(distinct, ref)
		}
	}
	_ = parallel.Each(ctx, registry.MaxRequests, len(distinct), func(i int) error {
		s.load(ctx, s.opts.Files, distinct[i])
		return nil
	})
}

// identity is equal for references that load the same chart, wherever they are written.
func identity(ref spec.Chart) string {
	parts := []string{ref.Path.Value, ref.Repo, ref.Name, ref.Version.Value, ref.Git.URL, ref.Git.Ref, ref.Git.Path}
	for _, p := range ref.Patches {
		parts = append(parts, p.Value)
	}
	// A remote chart is an archive, whose files always keep their bytes.
	keepsPayloads := ref.KeepsPayloads && ref.Path.Value != ""
	return fmt.Sprintf("%q %#v %t", parts, ref.Access, keepsPayloads)
}

func (s *Store) load(ctx context.Context, files *source.FS, ref spec.Chart) loaded {
	return s.charts.Do(files, identity(ref), func(files *source.FS) (result loaded) {
		// Prefetch loads on goroutines of its own, where a panic would end the process.
		defer func() {
			if cause := recover(); cause != nil {
				result = loaded{problems: diag.List{diag.Internal(diag.Position{}, cause)}}
			}
		}()
		a := &assembly{ctx: ctx, store: s, files: files, folders: files, keepsPayloads: ref.KeepsPayloads}
		root := a.reference(ref)
		if len(ref.Patches) > 0 && !a.problems.HasErrors() {
			root = a.patch(root, ref.Patches)
		}
		result = loaded{problems: a.problems.Merged(), needs: a.needs}
		if !a.problems.HasErrors() {
			all := root.flatten()
			result.chart = &Chart{Files: all, Dir: root.dir, Digest: digestFiles(all), Pins: pins(a.needs)}
			if ref.Git.IsGit() {
				result.chart.Fetched = a.folders
			}
		}
		return result
	})
}

// reference reads the local chart or pulls the remote chart that ref names.
func (a *assembly) reference(ref spec.Chart) *node {
	if ref.Path.Value != "" {
		return a.local(ref.Path.Value, 0)
	}
	if ref.Git.IsGit() {
		return a.git(ref.Git)
	}
	wanted, err := a.store.newRequest(ref.Repo, ref.Name, ref.Version.Value, ref.Access)
	if err != nil {
		a.report(err)
		return nil
	}
	return a.remote(wanted, atVersion(), 0)
}

// patch returns root with the patches applied. It stops at the first patch that
// fails, because later patches build on earlier ones.
func (a *assembly) patch(root *node, patches []spec.Text) *node {
	files := map[string][]byte{}
	for _, f := range root.flatten() {
		files[f.Name] = f.Data
	}
	for i, p := range patches {
		text, err := a.files.ReadFile(p.Value)
		if err != nil {
			a.report(diag.Errorf(code.MissingFile, atPatch(i), "cannot read the patch: %v", err))
			return nil
		}
		if problems := patch.Apply(files, root.label, p.Value, text); len(problems) > 0 {
			a.report(problems)
			return nil
		}
	}
	patched := make([]File, 0, len(files))
	for name, data := range files {
		patched = append(patched, File{name, data})
	}
	slices.SortFunc(patched, compareFiles)
	// A patch may have added a dependency. The subcharts are no longer the
	// folders on disk, so they are read as if from an archive.
	rebuilt := a.tree(&node{label: root.label, origin: root.origin}, patched, 0)
	if rebuilt == nil {
		return nil
	}
	rebuilt.dir = root.dir
	rebuilt.isEditable = root.isEditable
	for _, sub := range rebuilt.subcharts {
		if root.lists(sub) && !rebuilt.lists(sub) {
			a.report(diag.Warnf(code.ChartDependency, diag.Position{}, "the patches leave %s %s in charts/ with no dependency that matches it, and Helm renders it all the same", sub.metadata.Name, sub.metadata.Version).
				WithHint("a patch cannot change the version of a dependency; to leave one out, use its condition or `exclude`"))
		}
	}
	return a.complete(rebuilt, 0)
}

// pins returns the entries of platen.lock that needs used, sorted and without repeats.
func pins(needs []need) []Pin {
	var all []Pin
	for _, n := range needs {
		all = append(all, n.pin)
	}
	slices.SortFunc(all, lockfile.Compare)
	return slices.Compact(all)
}

// digestFiles hashes names and contents. The lengths are hashed too, so that two
// different lists of files cannot give the same stream of bytes.
func digestFiles(files []File) string {
	hash := sha256.New()
	for _, f := range files {
		fmt.Fprintf(hash, "%d %s %d ", len(f.Name), f.Name, len(f.Data))
		hash.Write(f.Data)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

func digestArchive(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
