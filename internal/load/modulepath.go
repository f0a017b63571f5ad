package load

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
)

// ImportPrefix returns what imports within the repository start with: its
// module's path, without the version.
func ImportPrefix(files *source.FS) (string, diag.List) {
	o, problems := newOverlay(files, &modules{})
	return o.module, problems
}

// Dependencies returns the modules that the repository depends on, as PATH@VERSION.
// There are none if its cue.mod/module.cue cannot be read.
func (l *Loader) Dependencies(files *source.FS) []string {
	o, problems := newOverlay(files, l.modules)
	if problems.HasErrors() {
		return nil
	}
	var names []string
	for _, version := range o.moduleFile.DepVersions() {
		names = append(names, version.String())
	}
	return names
}
