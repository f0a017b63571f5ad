package load

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/mod/modfile"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// packageRef says where a package is.
type packageRef struct {
	// dir is the package's folder, from the root.
	dir string
	// importPath is set for a package in a module that the repository depends on.
	importPath string
}

// findComponent returns the package that an instance's path names: a folder of the
// repository or, if there is none, a package in one of its dependencies.
func (l *Loader) findComponent(files *source.FS, written string) (packageRef, diag.List) {
	if _, err := files.Stat(written); !errors.Is(err, fs.ErrNotExist) {
		return packageRef{dir: written}, nil
	}
	view, problems := newOverlay(files, l.modules)
	if problems.HasErrors() {
		return packageRef{}, problems
	}
	importPath := withMajorVersion(view.moduleFile, written)
	version, isDependency := view.moduleFile.ModuleForImportPath(importPath)
	if !isDependency || version.Version() == "" {
		return packageRef{}, diag.List{unknownComponent(view, written)}
	}
	if _, err := l.modules.open(version); err != nil {
		return packageRef{}, diag.From(err, diag.Position{})
	}
	inner := strings.TrimPrefix(ast.ParseImportPath(written).Path, version.BasePath())
	dir := path.Join(source.ModulesDir, version.String(), inner)
	if _, err := files.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		problem := diag.Errorf(code.MissingFile, diag.Position{}, "the module %s has no component at %s", version, strings.TrimPrefix(inner, "/"))
		return packageRef{}, diag.List{problem.WithHint("%s", suggestFolder(files, dir, "check the path, and the module's version in "+moduleFile))}
	}
	return packageRef{dir: dir, importPath: importPath}, nil
}

// withMajorVersion completes an import path by the only dependency that can hold it.
// `cue mod get` does not mark a new dependency as the default for its path.
func withMajorVersion(file *modfile.File, importPath string) string {
	imported := ast.ParseImportPath(importPath)
	_, isComplete := file.ModuleForImportPath(importPath)
	candidates := dependenciesAbove(file, importPath)
	if isComplete || imported.Version != "" || len(candidates) != 1 {
		return importPath
	}
	_, imported.Version, _ = strings.Cut(candidates[0], "@")
	return imported.String()
}

// dependenciesAbove returns the dependencies, as PATH@MAJOR, with whose path an import path starts.
func dependenciesAbove(file *modfile.File, importPath string) []string {
	var found []string
	for _, dependency := range file.DepVersions() {
		if within(ast.ParseImportPath(importPath).Path, dependency.BasePath()) {
			found = append(found, dependency.Path())
		}
	}
	return found
}

// unknownComponent reports a path that is neither a folder nor within a dependency.
func unknownComponent(view overlay, written string) diag.Problem {
	problem := diag.Errorf(code.MissingFile, diag.Position{}, "there is no component at %s", written)
	host, _, _ := strings.Cut(written, "/")
	_, err := view.files.Stat(host)
	isImportPath := strings.Contains(host, ".") && err != nil
	switch {
	case !isImportPath:
		return problem.WithHint("%s", suggestFolder(view.files, written, "create that folder, or set path to another; `platen add` lists ready-made ones"))
	case within(written, view.module):
		return problem.WithHint("for a component of this repository, give its folder from the root")
	}
	if candidates := dependenciesAbove(view.moduleFile, written); len(candidates) > 0 {
		return problem.WithHint("%s has %s; end the path in that major version", moduleFile, strings.Join(candidates, " and "))
	}
	return problem.WithHint("no dependency in %s holds it; add one with `cue mod get`, and import the package somewhere so that `cue mod tidy` keeps it", moduleFile)
}

// suggestFolder returns the hint for a folder that does not exist.
func suggestFolder(files *source.FS, dir, fallback string) string {
	siblings, _ := files.ReadDir(path.Dir(dir))
	var known []string
	for _, sibling := range siblings {
		known = append(known, sibling.Name())
	}
	return diag.Suggest(path.Base(dir), known, fallback)
}

// checkModuleComponent reports a module's component that CUE took from elsewhere, or
// that imports a package of the repository. Beside modules, it may import only the
// schema and the generated types.
func checkModuleComponent(built *build.Instance, ref packageRef, at diag.Position) diag.List {
	if found := realPath(built.Dir); found != ref.dir {
		return diag.List{diag.Errorf(code.InvalidCUE, diag.Position{}, "CUE finds %s in %s, and not in the version that %s names", ref.importPath, found, moduleFile).
			WithHint("run `cue mod tidy`, and remove any replacement of the module")}
	}
	var problems diag.List
	for _, imported := range built.Dependencies() {
		for _, file := range imported.Files {
			name := realPath(file.Filename)
			isPlatens := within(name, platen.SchemaDir) || within(name, typesDir)
			if !isPlatens && !within(name, source.ModulesDir) {
				problems.Add(diag.Errorf(code.InvalidPath, at, "the component imports %s, which is in this repository and not in a module", path.Dir(name)).
					WithHint("a module's component reads only that module and its dependencies; pass it data through config"))
				break
			}
		}
	}
	return problems
}

// modulesOf returns the modules that a package and its imports are from, sorted.
func modulesOf(built *build.Instance) []string {
	modules := map[string]bool{}
	for _, pkg := range append(built.Dependencies(), built) {
		if module, _ := source.CutModule(realPath(pkg.Dir)); module != "" {
			modules[module] = true
		}
	}
	return slices.Sorted(maps.Keys(modules))
}
