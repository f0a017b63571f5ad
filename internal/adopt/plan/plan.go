// Package plan is what `platen import` has learned of a cluster from another tool's files:
// the instances to write, and for each the objects that the other tool applies today.
package plan

import (
	"context"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Origin is a tool's description of one cluster.
type Origin interface {
	// Plan returns the instances, in the form that is to be tried next.
	Plan(ctx context.Context) *Plan
	// Retreat says that a unit does not render what it must. Later plans give it a
	// plainer form or, if it has none, leave it to the other tool for this reason.
	Retreat(unit *Unit, reason string)
}

// Plan is one way to describe a cluster in CUE.
type Plan struct {
	// From is the folder or file that was imported.
	From  string
	Units []*Unit
	// Flux holds the settings that all units share.
	Flux map[string]any
	// Existing are objects that the cluster has and that no unit is to render.
	Existing []manifest.ID
	// AppliedFolders are folders in which Flux would apply any YAML file that is added.
	AppliedFolders []string
	// Files are further files to add, by their paths from the root.
	Files map[string][]byte

	// KeepsNoRecord is set if only the platform says which units an earlier import has left out.
	KeepsNoRecord bool

	// Left is what goes on as it is, and Replaced what the units make needless.
	Left, Replaced []Remark
	// Doubts say what the files alone cannot tell.
	Doubts []Remark
}

// Remark says something about one object or release.
type Remark struct {
	Subject  string
	Position diag.Position
	Text     string
}

// Unit becomes one instance. It has a release, plain objects, or both.
type Unit struct {
	// Key names what the unit stands for, and is the same in every plan.
	Key string
	// Name is the instance's name, and Namespace may be "" if it has only cluster-scoped objects.
	Name, Namespace string
	Release         *Release
	Plain           *Plain
	Substitute      map[string]string
	Flux            map[string]any
	After           []*Unit
}

// Release is a Helm release.
type Release struct {
	Name string
	// From is the file that defines the release.
	From string
	// Chart has an exact version, and paths from the root.
	Chart  spec.Chart
	Engine spec.HelmEngine
	Values Values
	// LastStep holds the post-renderers as fields of a kustomization.
	LastStep                        map[string]any
	SkipCRDs, SkipHooks, SkipSchema bool
	// SkipsFinalNewline is set if an object shows that helm-controller adds no newline to a document.
	SkipsFinalNewline bool
	// AsksFor are the cluster's custom APIs that the chart's templates name.
	AsksFor []string

	// Installed are the objects of a first install. Upgraded are those of an upgrade,
	// and nil unless they differ.
	Installed, Upgraded []*manifest.Object
}

// Plain is the part of a Flux Kustomization that is no release. Its paths are from the root.
type Plain struct {
	// From is the folder that Flux applies.
	From  string
	Bases []string
	// LooseBases are those of the bases that have a patch which matches nothing.
	LooseBases []string
	// Files are patterns.
	Files   []string
	Exclude []manifest.ID
	// LastStep holds fields of a kustomization.
	LastStep map[string]any
	// Edits come after the last step.
	Edits []Edit
	// Literal are objects to write out in CUE.
	Literal []*manifest.Object

	// Objects are what the unit must render for this part.
	Objects []*manifest.Object
}

// Edit gives a list in the spec of a Flux object other items, or removes it if there are none.
type Edit struct {
	Object manifest.ID
	Field  string
	Items  []any
}

// WaitsFor reports whether the unit is other, or comes after it however indirectly.
func (u *Unit) WaitsFor(other *Unit) bool {
	seen := map[*Unit]bool{}
	var reaches func(*Unit) bool
	reaches = func(from *Unit) bool {
		if from == other {
			return true
		}
		if seen[from] {
			return false
		}
		seen[from] = true
		for _, next := range from.After {
			if reaches(next) {
				return true
			}
		}
		return false
	}
	return reaches(u)
}

// Follow puts the unit after other, unless it is already. It reports false, and
// changes nothing, if the two would then wait for each other.
func (u *Unit) Follow(other *Unit) bool {
	if u.WaitsFor(other) {
		return true
	}
	if other.WaitsFor(u) {
		return false
	}
	u.After = append(u.After, other)
	return true
}

// Reason words the first error among problems, or else the first problem, as part of a sentence.
func Reason(problems diag.List) string {
	first := problems[max(0, slices.IndexFunc(problems, func(p diag.Problem) bool { return p.Severity == diag.Error }))]
	return diag.OneLine(first.Message)
}

// WithMetadata returns the object with the labels and annotations of Flux's commonMetadata.
func WithMetadata(o *manifest.Object, common map[string]any) *manifest.Object {
	if len(common) == 0 {
		return o
	}
	labelled := *o
	labelled.Fields = manifest.Merge(o.Fields, map[string]any{"metadata": common})
	return &labelled
}

// Objects returns what the unit must render, with its release as on a first install.
func (u *Unit) Objects() []*manifest.Object {
	var objects []*manifest.Object
	if u.Release != nil {
		objects = append(objects, u.Release.Installed...)
	}
	if u.Plain != nil {
		objects = append(objects, u.Plain.Objects...)
	}
	return objects
}
