package kustomize

import (
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Fetch returns the file or folder that a reference names, or at least one error.
type Fetch = func(spec.Reference) (source.Place, diag.List)

// fetched is a remote file or folder that a plan uses.
type fetched struct {
	reference spec.Reference
	// place is zero if hasFailed.
	place     source.Place
	hasFailed bool
	// entry is the user's own line that leads to it, through any number of remote
	// kustomizations. It is zero if that line names the base itself.
	entry diag.Position
}

// WithFetch returns a Builder that shares b's results, and reads remote resources through fetch.
func (b *Builder) WithFetch(fetch Fetch) *Builder {
	return &Builder{bases: b.bases, traits: b.traits, fetch: fetch}
}

// fetchNothing is the Fetch of a Builder that was given none.
func fetchNothing(spec.Reference) (source.Place, diag.List) {
	return source.Place{}, diag.List{diag.Errorf(code.UnsupportedKustomization, diag.Position{}, "this is remote, and nothing is fetched here")}
}

// VisitBase fetches the remote resources of a base, at any depth, and builds nothing.
func (b *Builder) VisitBase(files *source.FS, base spec.Base) diag.List {
	dir, problems := b.locate(files, base)
	if problems.HasErrors() {
		return problems
	}
	p := &plan{fetch: b.fetch, optionalPatches: true}
	p.folder(dir, site{}, nil)
	return append(problems, atBase(p.claimed(), dir, base)...)
}

// VisitLastStep is VisitBase for the kustomization step of the component in dir.
func (b *Builder) VisitLastStep(files *source.FS, dir string, kustomization spec.Data) diag.List {
	if len(kustomization.Fields) == 0 {
		return nil
	}
	p := &plan{fetch: b.fetch, optionalPatches: true, lastStep: true}
	p.root = p.newLayer(source.Place{Files: files, Path: dir}, "", site{locate: kustomization.Locate}, nil)
	p.read(p.root, kustomization.Fields)
	return p.claimed()
}

// locate returns the folder of a base.
func (b *Builder) locate(files *source.FS, base spec.Base) (source.Place, diag.List) {
	if !base.Git.IsGit() {
		return source.Place{Files: files, Path: base.Path.Value}, nil
	}
	return b.fetch(spec.Reference{base.Git})
}

// resolveRemote fetches what a kustomization names by a URL.
func (p *plan) resolveRemote(l *layer, text string, at site) (source.Place, bool) {
	entry := at.position()
	// The user cannot edit a fetched kustomization, so its lines are no place for an upgrade.
	editable := entry
	if l.dir.IsFetched() {
		entry = p.entryOf(l.dir)
		editable = diag.Position{}
	}
	reference, err := spec.ParseReference(text, editable)
	if err != nil {
		p.problems.Add(diag.From(err, at.position())...)
		return source.Place{}, false
	}
	place, problems := p.fetch(reference)
	for _, problem := range problems {
		problem.Position = problem.Position.Or(at.position())
		p.problems.Add(problem)
	}
	hasFailed := problems.HasErrors()
	p.fetched = append(p.fetched, fetched{reference: reference, place: place, hasFailed: hasFailed, entry: entry})
	return place, !hasFailed
}

// entryOf returns the user's line that leads to a fetched folder.
func (p *plan) entryOf(dir source.Place) diag.Position {
	for _, f := range slices.Backward(p.fetched) {
		if f.place.Files == dir.Files {
			return f.entry
		}
	}
	return diag.Position{}
}

// claimed returns the plan's problems, with those in fetched files at the user's own lines.
func (p *plan) claimed() diag.List {
	problems := p.problems
	for _, f := range p.fetched {
		problems = f.place.Claim(problems, f.entry)
	}
	return problems
}

// looksRemote reports whether Kustomize might take a reference for a URL or a
// git repository.
func looksRemote(reference string) bool {
	host, rest, _ := strings.Cut(strings.ToLower(reference), "/")
	startsWithDomain := rest != "" && slices.Contains([]string{".com", ".org", ".io", ".net"}, path.Ext(host))
	return spec.IsReference(reference) || strings.Contains(reference, "?ref=") || startsWithDomain
}
