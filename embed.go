// Package platen embeds the CUE schema, the starter platform and the catalogue
// in the binary. It lies at the root so that it can embed the very files that
// this repository renders, and needs no copies.
package platen

import (
	"embed"
	"io/fs"
)

// SchemaDir is where the CUE schema lives, here and in a user's repository.
const SchemaDir = "cue.mod/pkg/platen.dev/platen"

//go:embed cue.mod/module.cue cue.mod/pkg/platen.dev/platen
//go:embed platform/platform.cue all:components
var files embed.FS

// Files returns the embedded files, by their paths from the repository's root.
func Files() fs.FS { return files }
