package spec

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// Component is a component as evaluated for one instance. Its paths are from
// the root.
type Component struct {
	// Dir is the component's folder.
	Dir string
	// Releases and Bases are sorted by their keys.
	Releases []Release
	Bases    []Base
	// Files are patterns.
	Files     []Text
	URLs      []Remote
	Resources []*manifest.Object

	Exclude []manifest.Target
	Patches []Patch
	// Kustomization has nil Fields where there is no such step.
	Kustomization Data

	Accept       []Acceptance
	AllowSecrets []string
	Unchecked    []manifest.Target
	Pre, Post    []manifest.Target
	AllowEmpty   bool
	Position     diag.Position
}

// Remotes returns the component's URLs and git bases. Its bases may name more.
func (c *Component) Remotes() []Remote {
	remotes := slices.Clone(c.URLs)
	for _, base := range c.Bases {
		if base.Git.IsGit() {
			remotes = append(remotes, base.Git)
		}
	}
	return remotes
}

// Base is an existing kustomization, in the repository (Path) or in git (Git).
type Base struct {
	Name            string
	Path            Text
	Git             Remote
	OptionalPatches bool
}

// Patch is a strategic merge patch or, where Merge has nil Fields, a JSON patch.
type Patch struct {
	Name string
	// Target is optional if the patch is.
	Target   manifest.Target
	Merge    Data
	JSON     []Operation
	Position diag.Position
}

// Operation is one step of an RFC 6902 patch.
type Operation struct {
	Op, Path, From string
	Value          any
	Position       diag.Position
}
