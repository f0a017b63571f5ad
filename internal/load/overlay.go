package load

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/mod/modfile"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// localDir is where the packages of cue.mod/gen, pkg and usr appear to be. CUE
// v0.17 cannot import them from an fs.FS, so they are mounted inside the main
// module, and their imports are rewritten to match. A package is the union of
// the three folders: each file's name says which one it is from.
const (
	localDir       = "cue.mod-packages"
	localSeparator = "="
	moduleFile     = "cue.mod/module.cue"
)

func localTrees() []string { return []string{"gen", "pkg", "usr"} }

// overlay is what CUE sees: the repository, with the binary's own schema in
// place of any copy, and with fetched modules mounted beside it.
type overlay struct {
	files   *source.FS
	modules *modules
	// module is the main module's path, without its version.
	module string
	// moduleFile is the main module's cue.mod/module.cue.
	moduleFile *modfile.File
	// showsData says whether folders list files other than CUE files. It is set
	// once the package is loaded, because @embed needs those files. During the load,
	// CUE would needlessly read every data file from the root down to the package.
	showsData *atomic.Bool
}

func newOverlay(files *source.FS, modules *modules) (overlay, diag.List) {
	at := diag.Position{File: moduleFile}
	data, err := files.ReadFile(moduleFile)
	if err != nil {
		return overlay{}, diag.List{diag.Errorf(code.InvalidCUE, diag.Position{}, "%s", err).WithHint("`platen init` adds it, and overwrites nothing")}
	}
	file, err := modules.parseMain(data)
	if err != nil {
		return overlay{}, describeLoadError(err, at)
	}
	if file.ModuleRootPath() == "" {
		return overlay{}, diag.List{diag.Errorf(code.InvalidCUE, at, "the module has no name").WithHint(`add module: "example.com/platform@v0"`)}
	}
	return overlay{files: files, modules: modules, module: file.ModuleRootPath(), moduleFile: file, showsData: &atomic.Bool{}}, nil
}

// within reports whether name is dir or lies below dir.
func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// realPath undoes the mounting of a local package's file, and drops the leading slash.
func realPath(name string) string {
	name = strings.TrimPrefix(name, "/")
	if rest, ok := strings.CutPrefix(name, localDir+"/"); ok {
		if tree, base, ok := strings.Cut(path.Base(rest), localSeparator); ok {
			return path.Join("cue.mod", tree, path.Dir(rest), base)
		}
	}
	return name
}

// route returns the file system that holds name, and the name in that file system.
func (o overlay) route(name string) (fs.FS, string, error) {
	name = realPath(name)
	switch {
	case name == platen.SchemaDir, path.Dir(name) == platen.SchemaDir:
		return platen.Files(), name, nil
	// A copy of the schema in gen or usr would be unified with the binary's schema.
	case name == "cue.mod/gen/platen.dev/platen", name == "cue.mod/usr/platen.dev/platen":
		return nil, "", fs.ErrNotExist
	case within(name, source.ModulesDir):
		return o.modules.route(name)
	case within(name, localDir):
		for _, tree := range localTrees() {
			if _, err := o.Stat(inTree(tree, name)); err == nil {
				return o.route(inTree(tree, name))
			}
		}
		// The folders above the schema must exist even if the repository lacks them.
		if strings.HasPrefix(platen.SchemaDir, inTree("pkg", name)+"/") {
			return platen.Files(), inTree("pkg", name), nil
		}
		return nil, "", fs.ErrNotExist
	}
	return o.files, name, nil
}

// inTree maps a name below localDir to its place in cue.mod/gen, pkg or usr.
func inTree(tree, name string) string { return "cue.mod/" + tree + strings.TrimPrefix(name, localDir) }

// Open implements fs.FS.
func (o overlay) Open(name string) (fs.File, error) {
	if within(name, source.ModulesDir) {
		// CUE gets a module's file byte for byte. This read only records the file for the cache.
		_, _ = o.files.ReadFile(name)
	}
	fsys, name, err := o.route(name)
	if err != nil {
		return nil, err
	}
	// CUE would turn each byte that is not UTF-8 into U+FFFD.
	if files, inRepository := fsys.(*source.FS); inRepository && path.Ext(name) == ".cue" {
		if _, err := files.ReadText(name); source.IsGap(err) {
			return nil, err
		}
	}
	return fsys.Open(name)
}

// Stat implements fs.StatFS, so that a look at a file does not read it.
func (o overlay) Stat(name string) (fs.FileInfo, error) {
	fsys, name, err := o.route(name)
	if err != nil {
		return nil, err
	}
	return fs.Stat(fsys, name)
}

// ReadDir implements fs.ReadDirFS. A folder below localDir lists the CUE files of
// all three trees, each with its tree's name as a prefix.
func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	if !within(name, localDir) {
		fsys, name, err := o.route(name)
		if err != nil {
			return nil, err
		}
		entries, err := fs.ReadDir(fsys, name)
		if !o.showsData.Load() {
			entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && !isPackageFile(e) })
		}
		return entries, err
	}
	var union []fs.DirEntry
	for _, tree := range localTrees() {
		entries, err := o.ReadDir(inTree(tree, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if isPackageFile(entry) {
				union = append(union, renamed{DirEntry: entry, name: tree + localSeparator + entry.Name()})
			}
		}
	}
	return union, nil
}

// renamed is a folder's entry under another name.
type renamed struct {
	fs.DirEntry
	name string
}

func (r renamed) Name() string { return r.name }

// parseFile points the imports of local packages at their mounted place.
func (o overlay) parseFile(name string, src any, config parser.Config) (*ast.File, error) {
	file, err := parser.ParseFile(name, src, config)
	if err != nil {
		return file, err
	}
	for spec := range file.ImportSpecs() {
		text, _ := strconv.Unquote(spec.Path.Value)
		imported := ast.ParseImportPath(text)
		host, _, _ := strings.Cut(imported.Path, "/")
		isStandardLibrary := !strings.Contains(host, ".")
		if isStandardLibrary || !fs.ValidPath(imported.Path) {
			continue
		}
		if entries, _ := o.ReadDir(localDir + "/" + imported.Path); len(entries) > 0 {
			imported.Path = path.Join(o.module, localDir, imported.Path)
			imported.Version = ""
			spec.Path.Value = strconv.Quote(imported.String())
		}
	}
	return file, nil
}
