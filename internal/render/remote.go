package render

import (
	"context"
	"path"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// prefetch downloads the git bases and the URLs of a draft's component. The job gives up
// its core meanwhile. It cannot do so for what a base names: other jobs may be waiting for
// that base with all the cores.
func (r *run) prefetch(ctx context.Context, d *draft) {
	remotes := d.component.Remotes()
	if len(remotes) == 0 {
		return
	}
	<-r.cores
	defer func() { r.cores <- struct{}{} }()
	// The store keeps each result for the step that needs it, failures too.
	_ = parallel.Each(ctx, downloaders, len(remotes), func(i int) error {
		_, _, _ = r.Charts.Source(ctx, d.files, spec.Reference{remotes[i]})
		return nil
	})
}

// fetchFor returns a function that fetches a source, and notes its pin in the draft.
func (r *run) fetchFor(ctx context.Context, d *draft) kustomize.Fetch {
	return func(reference spec.Reference) (source.Place, diag.List) {
		place, pin, problems := r.Charts.Source(ctx, d.files, reference)
		if !problems.HasErrors() && !slices.Contains(d.pins, pin) {
			d.pins = append(d.pins, pin)
		}
		return place, problems
	}
}

// readURLs reads the objects of a component's urls, each URL once.
func readURLs(fetch kustomize.Fetch, component *spec.Component) (objects []*manifest.Object, problems diag.List) {
	seen := map[string]bool{}
	for _, remote := range component.URLs {
		if seen[remote.URL] {
			continue
		}
		seen[remote.URL] = true
		place, more := fetch(spec.Reference{remote})
		problems.Add(more...)
		if more.HasErrors() {
			continue
		}
		found, more := readFile(place.Files, spec.Text{Value: place.Path, Position: remote.Position})
		objects = append(objects, found...)
		problems.Add(place.Claim(more, remote.Position)...)
	}
	return objects, problems
}

// readRemoteCRDs reads an entry of a cluster's crds that is a URL.
func (r *run) readRemoteCRDs(ctx context.Context, reference spec.Reference) crdFile {
	fetch := func(reference spec.Reference) (source.Place, diag.List) {
		place, _, problems := r.Charts.Source(ctx, r.Files, reference)
		return place, problems
	}
	place, problems := fetch(reference)
	if problems.HasErrors() {
		return crdFile{problems: problems}
	}
	file := r.remoteCRDs.Do(place, func() crdFile {
		objects, problems := r.objectsAt(fetch, place, reference)
		return newCRDFile(place.Path, objects, place.Claim(problems, diag.Position{}))
	})
	file.problems = append(problems, file.problems...)
	return file
}

// objectsAt returns the objects of a fetched file, kustomization or folder of YAML files.
func (r *run) objectsAt(fetch kustomize.Fetch, place source.Place, reference spec.Reference) ([]*manifest.Object, diag.List) {
	if base, isBase := asBase(place, reference); isBase {
		return r.kustomize.WithFetch(fetch).Base(r.Files, base, spec.FirstEdition)
	}
	pattern := source.QuotePattern(place.Path)
	if info, err := place.Files.Stat(place.Path); err == nil && info.IsDir() {
		pattern = path.Join(pattern, "**/*.yaml")
	}
	return readObjects(place.Files, []spec.Text{{Value: pattern}})
}

// asBase returns the base at a place that reference has led to, if there is one.
func asBase(place source.Place, reference spec.Reference) (base spec.Base, isBase bool) {
	i := slices.IndexFunc(reference, spec.Remote.IsGit)
	if i < 0 || !kustomize.IsKustomization(place) {
		return spec.Base{}, false
	}
	return spec.Base{Git: reference[i], OptionalPatches: true}, true
}

// Uses returns all that the platform and the given components take from elsewhere.
func (w *Workspace) Uses(components []*spec.Component) charts.Uses {
	uses := charts.Uses{
		VisitSources: func(fetch kustomize.Fetch) diag.List {
			problems := slices.Concat(w.visitCRDs(fetch), w.visitComponents(fetch, components))
			// A base's warnings are a matter for a render, where they can be accepted.
			return slices.DeleteFunc(problems, func(p diag.Problem) bool { return p.Severity != diag.Error })
		},
	}
	for _, component := range components {
		for _, release := range component.Releases {
			uses.Charts = append(uses.Charts, release.Chart)
		}
	}
	return uses
}

func (w *Workspace) visitCRDs(fetch kustomize.Fetch) (problems diag.List) {
	for _, cluster := range w.Platform.Clusters {
		for _, reference := range cluster.RemoteCRDs {
			place, more := fetch(reference)
			problems.Add(more...)
			if more.HasErrors() {
				continue
			}
			if base, isBase := asBase(place, reference); isBase {
				problems.Add(w.kustomize.WithFetch(fetch).VisitBase(w.Files, base)...)
			}
		}
	}
	return problems
}

func (w *Workspace) visitComponents(fetch kustomize.Fetch, components []*spec.Component) (problems diag.List) {
	builder := w.kustomize.WithFetch(fetch)
	visited := map[spec.Base]bool{}
	for _, component := range components {
		for _, remote := range component.URLs {
			_, more := fetch(spec.Reference{remote})
			problems.Add(more...)
		}
		for _, base := range component.Bases {
			if !visited[base] {
				visited[base] = true
				problems.Add(builder.VisitBase(w.Files, base)...)
			}
		}
		problems.Add(builder.VisitLastStep(w.Files, component.Dir, component.Kustomization)...)
	}
	return problems
}

// SourceVersions returns the git repositories and URLs that an instance uses, as platen.lock
// has them. It downloads nothing, so it misses what a base names that is not at hand.
func (w *Workspace) SourceVersions(ctx context.Context, instance *spec.Instance) []charts.SourceVersion {
	own := w.Of(instance)
	if !own.Charts.LocksSources() {
		return nil
	}
	component, _ := w.Component(ctx, instance)
	if component == nil {
		return nil
	}
	var versions []charts.SourceVersion
	note := func(remote spec.Remote) {
		version, isLocked := own.Charts.IdentifySource(remote)
		if isLocked && !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	for _, release := range component.Releases {
		note(release.Chart.Git)
	}
	fetch := func(reference spec.Reference) (source.Place, diag.List) {
		for _, remote := range reference {
			note(remote)
		}
		place, _, problems := own.Charts.Offline().Source(ctx, own.Files, reference)
		return place, problems
	}
	// What cannot be read has been reported by the render, if it matters.
	_ = own.visitComponents(fetch, []*spec.Component{component})
	return versions
}
