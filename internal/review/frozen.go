package review

import (
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// selectedFrozen returns the frozen instances that the selection picks.
func (c *comparer) selectedFrozen(platform *spec.Platform) map[spec.Address]bool {
	picker := spec.NewPicker(c.Selection)
	frozen := map[spec.Address]bool{}
	for _, cluster := range platform.Clusters {
		for _, instance := range cluster.Instances {
			if instance.Frozen && picker.Picks(instance) {
				frozen[instance.Address] = true
			}
		}
	}
	return frozen
}

// withFrozenEdits returns the files that a render of the new side starts from.
// These are the files of the base r, except for each frozen instance whose files
// the change itself edited: that instance's files come from head. A change may
// render an instance before freezing it, or delete the instance's folder to have
// it rendered once more, and the report must show both.
func (r *revision) withFrozenEdits(head tree.Files, frozen map[spec.Address]bool) tree.Files {
	if !r.isAncestor || len(frozen) == 0 {
		return r.files
	}
	// A cluster without any file was not deleted. It is outside a sparse
	// checkout, or is published elsewhere.
	hasFiles := map[string]bool{}
	for name := range head {
		hasFiles[addressOf(name).Cluster] = true
	}
	isEdited := map[spec.Address]bool{}
	for _, change := range tree.Compare(r.committed, head) {
		address := addressOf(change.Path)
		isEdited[address] = frozen[address] && hasFiles[address.Cluster]
	}

	files := tree.Files{}
	for name, data := range r.files {
		if !isEdited[addressOf(name)] {
			files[name] = data
		}
	}
	for name, data := range head {
		if isEdited[addressOf(name)] {
			files[name] = data
		}
	}
	return files
}

// addressOf returns the instance that a file in rendered/ belongs to.
func addressOf(name string) spec.Address {
	place, _ := tree.PlaceOf(name)
	return place.Address
}
