// Package cuetypes writes CUE definitions for Kubernetes' API, for custom kinds
// and for charts' values, so that editors and `cue vet` can complete and check them.
package cuetypes

import (
	"platen.dev/platen"
	"platen.dev/platen/internal/scaffold"
)

const (
	importRoot = "platen.dev/types"
	// Dir holds the generated packages.
	Dir = "cue.mod/gen/" + importRoot
	// header marks a file as platen's to replace or remove.
	header = "// Written by platen; `platen types` replaces this file.\n"
)

// Files holds contents by their path from the root.
type Files map[string][]byte

// Schema returns platen's own schema.
func Schema() Files {
	files := Files{}
	for _, file := range scaffold.Embedded(platen.SchemaDir) {
		files[file.Path] = file.Data
	}
	return files
}
