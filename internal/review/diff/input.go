// Package diff compares two sets of objects. Its result is a report that is
// plain data: what changes, what is risky about it, and what is only noise.
// No value of a Secret gets into a report.
package diff

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Object is an object and the part of the platform that applies it.
type Object struct {
	*manifest.Object
	// Address has only its Cluster set for a generated Flux Kustomization.
	Address spec.Address
	Stage   spec.Stage
}

// Input is what is compared. Objects match by cluster and identity, in any
// order. An object that is only in Before is removed. An object that is the
// same on both sides counts as unchanged.
//
// What Flux does with a removed object depends on the Kustomization that
// applied it. If Before lacks that Kustomization, Flux is assumed to prune.
type Input struct {
	Before, After []Object
	// IsLive says that Before comes from the cluster, and not from git.
	IsLive bool
	// Unchanged counts the objects that are the same and were left out of both lists.
	Unchanged int
	// CRDs are the custom kinds of each cluster, where they are known. They say
	// which kinds have no namespace, and which fields are immutable.
	CRDs map[string][]manifest.CRD
	// Answers are the refusals and warnings of a live API server.
	Answers []Answer
	// Notes go into the report as they are.
	Notes []Note
}

// Options shape a report.
type Options struct {
	// All folds nothing, and gives each object an entry of its own.
	All bool
	// Picks, if set, leaves out the changes of other instances. An object that
	// moves is kept if either of its instances is picked.
	Picks func(spec.Address) bool
}
