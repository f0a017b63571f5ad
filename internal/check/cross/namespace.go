package cross

// namespaceUse is an object's reference to the Namespace that it is in.
type namespaceUse struct {
	object    *Object
	reference reference
}

// namespaceUses returns one use of each Namespace that an instance has objects in.
func namespaceUses(instance *Instance) []namespaceUse {
	var uses []namespaceUse
	// Flux itself runs in the namespace of its Kustomizations.
	seen := map[string]bool{"": true, instance.Flux.Namespace: true}
	for _, o := range instance.Objects {
		if name := o.ID.Namespace; !seen[name] && !isUnknown(name) {
			seen[name] = true
			uses = append(uses, namespaceUse{object: o, reference: reference{To: coreID("Namespace", "", name), Path: "metadata.namespace"}})
		}
	}
	return uses
}
