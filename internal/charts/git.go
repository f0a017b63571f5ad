package charts

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

// git reads a chart in a git repository. Its file:// dependencies are read from the same commit.
func (a *assembly) git(remote spec.Remote) *node {
	// All references to the chart share this load, so none of their positions may enter it.
	remote.Position = atVersion()
	place := a.source(spec.Reference{remote})
	if a.problems.HasErrors() {
		return nil
	}
	a.folders = place.Files
	a.keepsPayloads = true
	root := a.local(place.Path, 0)
	// To the user, the chart is like an archive: it has no lines that they could edit.
	a.problems = place.Claim(a.problems, diag.Position{})
	for i, n := range a.needs {
		if place.Holds(n.at.File) {
			a.needs[i].at = diag.Position{}
		}
	}
	if root != nil {
		root.dir = ""
	}
	return root
}
