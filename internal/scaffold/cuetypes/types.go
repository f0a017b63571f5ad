// Package cuetypes writes CUE definitions for Kubernetes' API, for custom kinds
// and for charts' values, so that editors and `cue vet` can complete and check them.
package cuetypes

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"platen.dev/platen"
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
	names, _ := fs.Glob(platen.Files(), platen.SchemaDir+"/*.cue")
	for _, name := range names {
		files[name], _ = fs.ReadFile(platen.Files(), name)
	}
	return files
}

// newFile starts a file of the package in dir. imports maps aliases to folders.
func newFile(dir string, imports map[string]string) *writer {
	w := &writer{}
	fmt.Fprintf(w, "%s\npackage %s\n", header, path.Base(dir))
	for i, alias := range slices.Sorted(maps.Keys(imports)) {
		if i == 0 {
			w.WriteByte('\n')
		}
		fmt.Fprintf(w, "import %s %q\n", alias, importRoot+"/"+imports[alias])
	}
	return w
}
