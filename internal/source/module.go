package source

import (
	"io/fs"
	"path"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// ModulesDir is where the CUE modules that a repository depends on appear to be, each
// in a folder named PATH@VERSION. No listing shows it, so no pattern or link leads there.
const ModulesDir = ".cue-modules"

// OpenModule returns the files of a module, which is given as PATH@VERSION.
type OpenModule func(module string) (fs.FS, error)

// NewWithModules is New, with modules below ModulesDir.
func NewWithModules(fsys fs.FS, open OpenModule) *FS {
	return &FS{store: &store{fsys: fsys, openModule: open}}
}

// CutModule returns the module that holds name, as PATH@VERSION, and the path within
// that module. For a name of the repository itself it returns "" and name.
func CutModule(name string) (module, inner string) {
	below, isBelow := strings.CutPrefix(name, ModulesDir+"/")
	modulePath, rest, hasVersion := strings.Cut(below, "@")
	if !isBelow || !hasVersion {
		return "", name
	}
	version, inner, _ := strings.Cut(rest, "/")
	return modulePath + "@" + version, path.Clean(inner)
}

// Unversioned returns name as the headers of rendered files give it. A module's file
// goes by the module's path alone, or else every upgrade would change every file.
func Unversioned(name string) string {
	module, inner := CutModule(name)
	if module == "" {
		return name
	}
	modulePath, _, _ := strings.Cut(module, "@")
	return path.Join(modulePath, inner)
}

// topOf returns the folder that nothing in name can reach above: that of its module,
// or else the root.
func topOf(name string) string {
	if module, _ := CutModule(name); module != "" {
		return ModulesDir + "/" + module
	}
	return "."
}

// checkSameModule refuses a path that leads out of a module, or into one. written is
// the user's text, which leads from one name to the other.
func checkSameModule(from, to, written string) error {
	if topOf(from) == topOf(to) {
		return nil
	}
	if module, _ := CutModule(from); module != "" {
		return diag.Errorf(code.InvalidPath, diag.Position{}, "the path %q leaves the module %s", written, module).
			WithHint("a module's component reads only that module's files; pass it data through config")
	}
	return diag.Errorf(code.InvalidPath, diag.Position{}, "the path %q leads into a CUE module", written).
		WithHint("give the import path of the module's component as an instance's path")
}

// locate returns the file system that holds name, and the name in that file system.
func (s *store) locate(name string) (fs.FS, string, error) {
	module, inner := CutModule(name)
	if module == "" || s.openModule == nil {
		return s.fsys, name, nil
	}
	fsys, err := s.openModule(module)
	return fsys, inner, err
}

func (s *store) readDir(dir string) ([]fs.DirEntry, error) {
	fsys, inner, err := s.locate(dir)
	if err != nil {
		return nil, err
	}
	return fs.ReadDir(fsys, inner)
}

func (s *store) open(name string) (fs.File, error) {
	fsys, inner, err := s.locate(name)
	if err != nil {
		return nil, err
	}
	return fsys.Open(inner)
}
