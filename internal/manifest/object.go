// Package manifest holds Kubernetes objects as plain data, and reads and writes
// them as YAML.
//
// Manifest data is made of map[string]any, []any, string, int64, float64, bool
// and nil. It is never changed in place: a change copies the maps on the way to
// it, so objects and their earlier versions can share the rest.
package manifest

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Object is a Kubernetes object, with its source and the changes made to it.
type Object struct {
	Fields map[string]any
	// Source names what produced the object, for the header of its file: a path
	// from the root, or one within a chart. It holds no version or line number.
	Source string
	// Origin finds a field in that source.
	Origin Locator
	// Steps are the changes made since, oldest first.
	Steps []Step
	// Hook is set for a Helm hook that takes part in an install or upgrade.
	Hook *Hook
	// Generated is set for an object that a Kustomize generator made.
	Generated *Generated
	// IsNamedByRevision is set for a Job to which each Helm upgrade gives a new name.
	IsNamedByRevision bool
	// Encrypted is the SOPS file that holds the object. It is written as it is.
	Encrypted *EncryptedFile
	// ClusterScoped is set once the kind is known to have no namespace.
	ClusterScoped bool
}

// Locator finds the line that set the field at a path, or the nearest line
// above it. It may be slow: call it only to report something.
type Locator func(Path) diag.Position

// Fixed returns a Locator that answers pos for every field.
func Fixed(pos diag.Position) Locator { return func(Path) diag.Position { return pos } }

// Step is one change to an object.
type Step struct {
	// Name says what made the change, such as `patch "memory"`.
	Name string
	// Locate is nil for a change that platen makes by itself.
	Locate Locator
	// Before holds the fields as they were.
	Before map[string]any
}

// Hook says when Helm would have applied an object.
type Hook struct {
	PreInstall, PostInstall, PreUpgrade, PostUpgrade bool
	Weight                                           int
	// Inline keeps the object in the main stage.
	Inline bool
}

// Generated says how a Kustomize generator named an object.
type Generated struct {
	// Name is the name in the generator, before any prefix, suffix or hash.
	Name string
	// Hash is the hash of the content within the object's name, or "" if it has none.
	Hash string
}

// EncryptedFile is a SOPS file. All of its objects point to the same one.
type EncryptedFile struct {
	Data    []byte
	Objects int
}

// GroupKind names a kind whatever its version. The core group is "".
type GroupKind struct{ Group, Kind string }

// String gives Kind.group, or Kind alone in the core group.
func (gk GroupKind) String() string {
	if gk.Group == "" {
		return gk.Kind
	}
	return gk.Kind + "." + gk.Group
}

// ID tells an object from all others in a cluster.
type ID struct {
	GroupKind
	Namespace, Name string
}

// String gives "Kind namespace/name", or "Kind name" without a namespace.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Subject returns the ID in the form that a problem holds.
func (id ID) Subject() diag.Subject {
	return diag.Subject{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

// IDOf is the inverse of ID.Subject.
func IDOf(s diag.Subject) ID {
	return ID{GroupKind: GroupKind{Group: s.Group, Kind: s.Kind}, Namespace: s.Namespace, Name: s.Name}
}

// Warnf returns a warning about the object, at the line that set the field at path.
func (o *Object) Warnf(c code.Code, path Path, format string, args ...any) diag.Problem {
	return diag.Warnf(c, o.Locate(path), format, args...).About(o.ID().Subject())
}

// ID returns the object's identity. A namespace on a cluster-scoped object is
// no part of it, since the API server ignores that.
func (o *Object) ID() ID {
	id := ID{GroupKind: o.GroupKind(), Name: o.Name()}
	if !o.ClusterScoped {
		id.Namespace = o.Namespace()
	}
	return id
}

// String gives Kind/name, which is how messages name an object.
func (o *Object) String() string {
	if o.Name() == "" {
		return o.Kind()
	}
	return o.Kind() + "/" + o.Name()
}

// APIVersion returns the apiVersion field.
func (o *Object) APIVersion() string { return o.Text("apiVersion") }

// Kind returns the kind field.
func (o *Object) Kind() string { return o.Text("kind") }

// Name returns metadata.name.
func (o *Object) Name() string { return o.Text("metadata", "name") }

// Namespace returns metadata.namespace.
func (o *Object) Namespace() string { return o.Text("metadata", "namespace") }

// Annotation returns the annotation's value, or "".
func (o *Object) Annotation(key string) string { return o.Text("metadata", "annotations", key) }

// Label returns the label's value, or "".
func (o *Object) Label(key string) string { return o.Text("metadata", "labels", key) }

// GroupKind returns the object's group and kind.
func (o *Object) GroupKind() GroupKind {
	group, _ := SplitAPIVersion(o.APIVersion())
	return GroupKind{Group: group, Kind: o.Kind()}
}

// Version returns the part of apiVersion after the group.
func (o *Object) Version() string {
	_, version := SplitAPIVersion(o.APIVersion())
	return version
}

// SplitAPIVersion splits "apps/v1", or "v1" for the core group.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

// Text returns the string under the keys, or "" if there is none.
func (o *Object) Text(keys ...string) string { return TextAt(o.Fields, keys...) }

// Changed returns a copy of the object with other fields, and records the step.
func (o *Object) Changed(fields map[string]any, name string, locate Locator) *Object {
	changed := *o
	changed.Fields = fields
	changed.Steps = append(slices.Clip(o.Steps), Step{Name: name, Locate: locate, Before: o.Fields})
	return &changed
}

// Position returns where the object is defined.
func (o *Object) Position() diag.Position { return o.origin(nil) }

// Locate returns the line that gave the field at path its final value: in the
// last step that changed it, or else in the object's source.
func (o *Object) Locate(path Path) diag.Position {
	after := o.Fields
	for _, step := range slices.Backward(o.Steps) {
		earlier := path.Follow(after, step.Before)
		was, _ := earlier.Get(step.Before)
		is, _ := path.Get(after)
		if len(path) > 0 && step.Locate != nil && !Equal(was, is) {
			return step.Locate(path)
		}
		after = step.Before
		path = earlier
	}
	return o.origin(path)
}

func (o *Object) origin(path Path) diag.Position {
	if o.Origin == nil {
		return diag.Position{File: o.Source}
	}
	return o.Origin(path)
}
