package plan

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// NamespaceID returns the identity of a Namespace.
func NamespaceID(name string) manifest.ID {
	return manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: name}
}

// UnprovidedNamespaces returns the namespaces of units that come from elsewhere, which a render
// must not generate. isCreated says where Helm creates one: the generated instance takes that over.
func (p *Plan) UnprovidedNamespaces(isCreated func(namespace string) bool) []manifest.ID {
	isProvided := map[string]bool{"": true}
	for _, name := range spec.StandardNamespaces() {
		isProvided[name] = true
	}
	for _, unit := range p.Units {
		for _, o := range unit.Objects() {
			if o.IsNamespace() {
				isProvided[o.Name()] = true
			}
		}
	}
	var ids []manifest.ID
	for _, unit := range p.Units {
		if !isProvided[unit.Namespace] && !isCreated(unit.Namespace) {
			ids = append(ids, NamespaceID(unit.Namespace))
		}
		isProvided[unit.Namespace] = true
	}
	return ids
}
