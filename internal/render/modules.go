package render

import "platen.dev/platen/internal/load"

// VendorModules returns the changes that vendor the CUE modules in use. Component
// must have been called for every instance, or its modules would look unused.
func (w *Workspace) VendorModules() (load.VendoredModules, error) { return w.loader.VendorModules() }
