// Package platen holds the files of this repository that the command carries
// with it, so that each of them exists only once.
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

// Files returns the embedded files, by their paths from the root.
func Files() fs.FS { return files }
