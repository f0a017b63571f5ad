package cross

import (
	"strings"

	"platen.dev/platen/internal/manifest"
)

// reference is a field that names another object.
type reference struct {
	To manifest.ID
	// Path leads to the name.
	Path string
	Need need `json:",omitempty"`
	// Keys are those that it asks of a ConfigMap or a Secret.
	Keys []part `json:",omitempty"`
	// Port is the one that it asks of a Service, by number or by name.
	Port part `json:",omitzero"`
}

// part is a key or a port that a reference asks for, and the path of the field that names it.
type part struct{ Name, Path string }

// need says how much an object depends on the target of a reference.
type need int

const (
	// required means that the object does not do its job without the target.
	required need = iota
	// neededToStart means that the object's Pods do not start without the target.
	neededToStart
	// expected means that a missing target often has a fallback, or is made on demand.
	// Only a plain mistake is reported, even in a cluster that lists what exists.
	expected
	// optional means that the object says that it can do without the target.
	optional
)

// refer adds a reference, unless its target has no name or one that is known only in the cluster.
func (f *Facts) refer(r reference) {
	if r.To.Name == "" || isUnknown(r.To.Name) || isUnknown(r.To.Namespace) {
		return
	}
	f.References = append(f.References, r)
}

// referenceAt returns a required reference to the object whose name is in the field.
func referenceAt(name field, kind manifest.GroupKind, namespace string) reference {
	return reference{To: manifest.ID{GroupKind: kind, Namespace: namespace, Name: name.text()}, Path: name.path.String(), Need: required}
}

// portAt returns a required reference to a port of a Service.
func portAt(name, port field, namespace string) reference {
	r := referenceAt(name, manifest.GroupKind{Kind: "Service"}, namespace)
	if !isUnknown(port.text()) {
		r.Port = part{Name: port.text(), Path: port.path.String()}
	}
	return r
}

// isUnknown reports whether Flux replaces the text, by decrypting it or filling in a variable.
func isUnknown(text string) bool { return manifest.IsCiphertext(text) || strings.Contains(text, "${") }
