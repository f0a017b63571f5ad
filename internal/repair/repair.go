// Package repair corrects final objects whose intent is clear, but which Flux
// would not apply as their author meant. Each repair is one file and a pure function.
package repair

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Subject is an instance's objects, after its patches and before they are sorted into stages.
type Subject struct {
	Edition   spec.Edition
	Flux      spec.Flux
	Component *spec.Component
	// Namespace is the namespace of the instance.
	Namespace string
	// Objects have their namespace filled in, ClusterScoped set, and a name.
	Objects []*manifest.Object
	// IsExisting reports whether the cluster's existing gives an object by its very name.
	IsExisting func(manifest.ID) bool
	// CRD returns what the cluster knows of a kind. Do not call it for a built-in kind.
	CRD func(manifest.GroupKind) (manifest.CRD, bool)
	// HasNull, if set, remembers for all instances of a run whether a CRD holds a null.
	HasNull *manifest.CRDMemo[bool]
}

// A repair returns one of the subject's objects as it should be. If nothing is
// wrong with the object, that is the object itself.
type repair func(s Subject, o *manifest.Object) (*manifest.Object, diag.List)

// repairs returns every repair, in the order in which they run.
func repairs() []repair {
	return []repair{
		// Meaning that would change on the way to the cluster.
		settleNulls,

		// Fields that Flux and a controller would fight over.
		dropExportedMetadata,
		warnOfExportedOwner,
		dropAggregatedRules,
		dropAutoscaledReplicas,
		dropPlaceholderCABundles,
		warnOfPatchedFailurePolicy,
		createPlaceholderOnce,
	}
}

// Instance returns the subject's objects with every repair that its edition has,
// in the same order. Each repair sees what the earlier ones made of all objects.
func Instance(s Subject) ([]*manifest.Object, diag.List) {
	// References go first, because other repairs find objects by them.
	followed, problems := followReferences(s)
	s.Objects = followed
	for _, repair := range repairs() {
		for i, o := range s.Objects {
			repaired, found := repair(s, o)
			s.Objects[i] = repaired
			problems.Add(found...)
		}
	}
	return s.Objects, problems
}

// correction is a change that a repair wants to make to an object.
type correction struct {
	code code.Code
	// step names the change in the output of explain.
	step string
	// fields are the whole object, corrected.
	fields map[string]any
	// warn describes the fault. Finding its line is slow, so it is called only when needed.
	warn func() diag.Problem
}

// correct makes a correction. It returns the object unchanged, with the warning,
// if the edition lacks the correction or if the object is in a SOPS file.
func (s Subject) correct(o *manifest.Object, c correction) (*manifest.Object, diag.List) {
	if !s.Edition.Has(c.code) || o.Encrypted != nil {
		return o, diag.List{c.warn()}
	}
	return o.Changed(c.fields, c.step, nil), nil
}
