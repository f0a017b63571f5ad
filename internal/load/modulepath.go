package load

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
)

// ImportPrefix returns what imports within the repository start with: its
// module's path, without the version.
func ImportPrefix(files *source.FS) (string, diag.List) {
	o, problems := newOverlay(files, nil)
	return o.module, problems
}
