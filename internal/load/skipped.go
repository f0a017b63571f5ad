package load

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/parser"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// checkSkippedFields reports the files that CUE leaves out of a package for their
// names, although they set a field that counts. A real tool or test has fields of its
// own, and passes. A field counts if another file of the package declares it, or if
// it is in known, which is nil for an imported package.
func checkSkippedFields(files *source.FS, pkg *build.Instance, known *shape) diag.List {
	// Few packages have a skipped file, and generated ones are large.
	declared := sync.OnceValue(func() *outline { return newOutline(pkg.Files) })
	counts := func(field string) bool {
		isInSchema := known != nil && known.fields[field] != nil
		return isInSchema || declared().named[field] != nil
	}
	var problems diag.List
	for _, dir := range foldersOf(pkg) {
		entries, _ := files.ReadDir(dir) // CUE has listed the folder already.
		for _, entry := range entries {
			base := entry.Name()
			isVisibleCUE := !entry.IsDir() && path.Ext(base) == ".cue" && base[0] != '.'
			if !isVisibleCUE || isPackageFile(entry) {
				continue
			}
			name := path.Join(dir, base)
			fields := fieldsOf(files, name, pkg.PkgName)
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				if counts(field) {
					problems.Add(diag.Errorf(code.IgnoredCUEFile, position(fields[field].pos), "this file sets %s, but CUE ignores a file whose name starts with _ or ends in _tool.cue or _test.cue", field).
						WithHint("rename it, or start it with @ignore() to leave it out"))
					break
				}
			}
		}
	}
	return problems
}

// foldersOf returns the user's folders that a package takes files from: its own, and
// any above it. Packages from cue.mod and from other modules are not the user's.
func foldersOf(pkg *build.Instance) []string {
	dirs := map[string]bool{}
	for _, file := range pkg.Files {
		dir := path.Dir(strings.TrimPrefix(file.Filename, "/"))
		if !within(dir, localDir) && !within(dir, source.ModulesDir) {
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// fieldsOf returns the top-level fields of a file, if the file is meant to be part of
// the named package.
func fieldsOf(files *source.FS, name, pkgName string) map[string]*outline {
	if files.Lacks(name) {
		return nil // The file would take no part even if it were there.
	}
	found, takesPart, _ := readClause(files, name)
	if !takesPart || found.name != pkgName {
		return nil
	}
	data, _ := files.ReadFile(name)
	file, err := parser.ParseFile("/"+name, data)
	if err != nil {
		return nil
	}
	return newOutline([]*ast.File{file}).named
}
