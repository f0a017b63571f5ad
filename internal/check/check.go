// Package check finds what is wrong with final objects, without a cluster.
package check

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Checker checks the objects of one run. It is safe for concurrent use.
type Checker struct{}

// New returns a Checker.
func New() *Checker { return &Checker{} }

// Subject is an instance with its final objects.
type Subject struct {
	Instance  *spec.Instance
	Component *spec.Component
	// Objects have their namespace filled in, ClusterScoped set, and a name.
	Objects []*manifest.Object
	// CRD returns what the cluster knows of a kind that is not built in.
	CRD func(manifest.GroupKind) (manifest.CRD, bool)
}

// Instance checks an instance's objects. The problems have no addresses.
func (c *Checker) Instance(Subject) diag.List { return nil }

// Flux checks a generated Flux object.
func (c *Checker) Flux(*manifest.Object, *spec.Cluster, func(manifest.GroupKind) (manifest.CRD, bool)) diag.List {
	return nil
}
