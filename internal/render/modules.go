package render

import "platen.dev/platen/internal/load"

// VendorModules returns the changes that vendor the CUE modules in use, also those of
// current and previous releases. Component must have been called for every instance
// of the work tree, or its modules would look unused.
func (w *Workspace) VendorModules() (load.VendoredModules, error) {
	groups, problems := w.AllHeld()
	for _, group := range groups {
		held := w.Of(group[0])
		if len(held.loader.Dependencies(held.Files)) == 0 {
			continue
		}
		for _, instance := range group {
			problems.Add(held.loader.Compile(held.Files, instance).At(instance.Address.String())...)
		}
	}
	if problems.HasErrors() {
		return load.VendoredModules{}, problems
	}
	return w.loader.VendorModules()
}
