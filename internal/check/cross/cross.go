// Package cross checks the objects of a cluster against each other.
//
// # How a check plugs in
//
// A check is a Check value, listed in clusterChecks in package render. Its Run
// function gets the whole Cluster and returns a Finding for each thing that is
// wrong, which it makes with Object.Warnf. It runs once for each cluster, and only
// if no instance of that cluster has an error.
//
// The check does not know whether an instance was rendered just now, came from the
// cache or was read from rendered/. So all three give the same findings. Package
// render looks up the user's line of each finding, and applies the edition and the
// accept of the instance that holds the object.
//
// # How a check stays cheap
//
// An object's ID, stage and instance cost nothing. Cluster finds objects by ID, by
// kind and by namespace in constant time. Object.Load parses the object's file,
// which a render with nothing changed must not do. There are two ways around it:
//
//   - A check in this package adds what it needs to Facts. Those are gathered while
//     the object is in memory anyway, and are cached with its instance.
//   - Any check can wrap its work in Remember, under the Digest of every object that
//     the work loads. An edit then repeats only the work whose objects it changed.
//
// This is the usual form of the second way:
//
//	for _, instance := range c.Instances {
//		rules := rulesFor(c, instance) // by ID and kind, without Load
//		key := []string{"rules", cross.Digest(rules...), cross.Digest(instance.Objects...)}
//		findings = append(findings, cross.Remember(c, key, func() []cross.Finding {
//			return apply(rules, instance) // may Load these objects, and no others
//		})...)
//	}
//
// Cluster, Object and Remember are safe for concurrent use. InParallel spreads such a
// loop over the cores.
package cross

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Check is one check of a whole cluster.
type Check struct {
	// Codes are those that its findings can have.
	Codes []code.Code
	Run   func(*Cluster) []Finding
}

// Finding is a problem whose line has not been looked up yet. It is plain data,
// so Remember can store it.
type Finding struct {
	// Problem has the object at fault as its subject. Its message names no cluster.
	Problem diag.Problem
	// Path leads to the field at fault. It is empty for the object as a whole.
	Path manifest.Path
}

// WithHint returns the finding with a hint. The line that accepts it is added later.
func (f Finding) WithHint(format string, args ...any) Finding {
	f.Problem = f.Problem.WithHint(format, args...)
	return f
}
