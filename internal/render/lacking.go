package render

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
)

// checkLackingFiles reports each file of a chart whose contents the checkout lacks, if
// the release depends on it. Such a file has a stand-in, so the release depends on the
// file if it renders otherwise without the stand-in.
func (r *run) checkLackingFiles(req helm.Request) diag.List {
	lacking := req.Chart.Lacking()
	if len(lacking) == 0 {
		return nil
	}
	with, problemsWith := r.helm.Render(req)
	dependsOn := func(names ...string) bool {
		if slices.ContainsFunc(names, req.Chart.MayParse) {
			return true
		}
		other := req
		other.Chart = req.Chart.Without(names...)
		without, problemsWithout := r.helm.Render(other)
		if with == nil || without == nil {
			return problemsWith.Merged().Error() != problemsWithout.Merged().Error()
		}
		return !slices.EqualFunc(with.Objects, without.Objects, func(a, b *manifest.Object) bool { return manifest.Equal(a.Fields, b.Fields) })
	}
	if !dependsOn(lacking...) {
		return nil
	}
	needed := slices.DeleteFunc(slices.Clone(lacking), func(name string) bool { return !dependsOn(name) })
	// The release may need any one of several files, and so none of them in particular.
	if len(needed) == 0 {
		needed = lacking
	}
	var problems diag.List
	for _, name := range needed {
		_, err := req.Files.ReadFile(name)
		problems.Add(diag.From(err, req.Release.Chart.Path.Position.Or(req.Release.Position))...)
	}
	return problems
}
