package manifest

// CRD is what a cluster knows of a custom kind. Most of a render needs only
// these facts, so the large definition is read when a check asks for it.
type CRD struct {
	GroupKind
	ClusterScoped bool
	// Versions are the served versions.
	Versions []string
	// Digest changes whenever the definition does. It is "" for a kind of which
	// the platform declares only the scope; Definition is then nil.
	Digest string
	// Definition returns the CustomResourceDefinition.
	Definition func() (*Object, error)
}

// IsCRD reports whether the object is a CustomResourceDefinition.
func (o *Object) IsCRD() bool {
	return o.GroupKind() == GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}

// IsNamespace reports whether the object is a Namespace.
func (o *Object) IsNamespace() bool { return o.GroupKind() == GroupKind{Kind: "Namespace"} }

// Defines returns the kind, scope and versions that a CustomResourceDefinition defines.
func (o *Object) Defines() CRD {
	crd := CRD{
		GroupKind:     GroupKind{Group: o.Text("spec", "group"), Kind: o.Text("spec", "names", "kind")},
		ClusterScoped: o.Text("spec", "scope") == "Cluster",
	}
	for _, version := range ListAt(o.Fields, "spec", "versions") {
		if name, ok := Dig(version, "name").(string); ok && Dig(version, "served") == true {
			crd.Versions = append(crd.Versions, name)
		}
	}
	return crd
}
