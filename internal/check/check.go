// Package check finds what is wrong with final objects, without a cluster: what
// the API server would refuse, what Flux would silently drop, and what must not
// be committed.
package check

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// Checker checks the objects of one run. It is safe for concurrent use.
type Checker struct {
	// schemas holds each version of a CRD, compiled on first use.
	schemas parallel.Once[schemaKey, *customSchema]
	// soundFlux remembers whether a schema accepts a Kustomization's settings.
	soundFlux parallel.Once[fluxKey, bool]
	// fluxCRDs holds Flux's own CRD for a kind, or nil for any other kind.
	fluxCRDs parallel.Once[manifest.GroupKind, *manifest.CRD]
	// sizes holds what storedSize returned.
	sizes manifest.CRDMemo[int]
	// soundCRDs remembers whether a CRD passes the check of its schemas.
	soundCRDs manifest.CRDMemo[bool]
}

// New returns a Checker.
func New() *Checker { return &Checker{} }

// Subject is an instance with its final objects.
type Subject struct {
	Instance *spec.Instance
	// Component is nil for an instance that platen makes itself.
	Component *spec.Component
	// Objects have their namespace filled in, ClusterScoped set, and a name.
	Objects []*manifest.Object
	// CRD returns what the cluster knows of a kind. The Checker never calls it
	// for a built-in kind.
	CRD func(manifest.GroupKind) (manifest.CRD, bool)
	// SecretAdvice says how to keep a Secret's source from rendering it, or returns "".
	// It is slow, and may be nil.
	SecretAdvice func(*manifest.Object) string
}

// Instance checks an instance's objects. The problems have no addresses.
func (c *Checker) Instance(s Subject) diag.List {
	if s.Component == nil {
		s.Component = &spec.Component{}
	}
	r := newReport(s.Instance.Cluster)
	r.soundCRDs = &c.soundCRDs
	r.kubeVersion()
	for _, o := range s.Objects {
		r.begin(o, "")
		r.droppedByFlux()
		r.size(&c.sizes)
		r.statefulSetName()
		r.secrets(s)
		r.confinement(s.Instance)
		if matchesAny(s.Component.Unchecked, o) {
			r.labelTypes()
		} else {
			c.schema(r, s)
		}
	}
	for _, target := range s.Component.Unchecked {
		if !target.Optional && !slices.ContainsFunc(s.Objects, target.Matches) {
			problem := target.Unmatched("unchecked", s.Objects)
			problem.Severity = diag.Warning
			r.general.Add(problem)
		}
	}
	return r.problems()
}

// schema checks the current object against whatever describes its kind.
func (c *Checker) schema(r *report, s Subject) {
	gk := r.object.GroupKind()
	if versions := kube.Versions(gk); versions != nil {
		r.builtin(versions)
		return
	}
	r.metadata()
	crd, known := s.CRD(gk)
	switch {
	case !known:
		isFluxKind := c.fluxKind(r)
		if !isFluxKind {
			r.unknownKind()
		}
	case crd.Digest != "": // Without a digest, only the kind's scope is known.
		c.custom(r, crd)
	}
}

func matchesAny(targets []manifest.Target, o *manifest.Object) bool {
	return slices.ContainsFunc(targets, func(t manifest.Target) bool { return t.Matches(o) })
}
