package load

import (
	"io/fs"
	"path"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// clause is the package clause of a file; name is "" where there is none.
type clause struct {
	name     string
	position diag.Position
}

// isPackageFile reports whether CUE would take the entry into its folder's package.
func isPackageFile(entry fs.DirEntry) bool {
	name := entry.Name()
	if entry.IsDir() || !strings.HasSuffix(name, ".cue") {
		return false
	}
	isHidden := name[0] == '.' || name[0] == '_'
	isTestOrTool := strings.HasSuffix(name, "_test.cue") || strings.HasSuffix(name, "_tool.cue")
	return !isHidden && !isTestOrTool
}

// readClause returns a file's package clause, and whether the file counts. A file
// does not count if it is marked with @ignore() or declares nothing.
func readClause(files *source.FS, name string) (clause, bool, error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return clause{}, false, err
	}
	file, err := parser.ParseFile("/"+name, data, parser.PackageClauseOnly)
	if err != nil {
		return clause{}, false, describeLoadError(err, diag.Position{File: name})
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.Attribute:
			if decl.Name() == "ignore" {
				return clause{}, false, nil
			}
		case *ast.Package:
			return clause{name: decl.Name.Name, position: position(decl.Pos())}, true, nil
		}
	}
	if whole, err := parser.ParseFile("/"+name, data); err == nil && len(whole.Decls) == 0 {
		return clause{}, false, nil
	}
	return clause{position: diag.Position{File: name, Line: 1, Column: 1}}, true, nil
}

// packageIn returns the name and position of a folder's package. A file with another
// package clause, or none, is an error. CUE would skip that file, and Flux would
// delete whatever the file declares.
func packageIn(files *source.FS, dir string) (string, diag.Position, diag.List) {
	entries, err := files.ReadDir(dir)
	if err != nil {
		return "", diag.Position{}, diag.From(err, diag.Position{})
	}
	var (
		clauses  []clause
		problems diag.List
	)
	for _, entry := range entries {
		if !isPackageFile(entry) {
			continue
		}
		name := path.Join(dir, entry.Name())
		found, takesPart, err := readClause(files, name)
		problems.Add(diag.From(err, diag.Position{File: name})...)
		if takesPart {
			clauses = append(clauses, found)
		}
	}
	if len(clauses) == 0 && len(problems) == 0 {
		problems.Add(diag.Errorf(code.MissingFile, diag.Position{}, "%s holds no CUE package", dir).
			WithHint("add a .cue file that starts with `package %s`", likelyPackage(dir)))
	}
	main := mainClause(clauses, likelyPackage(dir))
	for _, other := range clauses {
		if other.name != main.name {
			problems.Add(diag.Errorf(code.IgnoredCUEFile, other.position, "this file is not part of package %s, so CUE would ignore it", main.name).
				WithHint("start it with `package %s`, or with @ignore() to leave it out", main.name))
		}
	}
	return main.name, main.position, append(problems, skippedFiles(files, dir, main.name, entries)...)
}

// likelyPackage returns the package name that the folder's name suggests.
func likelyPackage(dir string) string { return strings.ReplaceAll(path.Base(dir), "-", "") }

// mainClause picks the clause that the other files must agree with: the first
// clause that has the likely name, or else the first that has any name.
func mainClause(clauses []clause, likely string) clause {
	main := clause{name: likely}
	for _, c := range clauses {
		if c.name == likely {
			return c
		}
		if c.name != "" && !main.position.IsValid() {
			main = c
		}
	}
	return main
}

// skippedFiles reports files of the package that CUE leaves out for their names.
func skippedFiles(files *source.FS, dir, name string, entries []fs.DirEntry) diag.List {
	var problems diag.List
	for _, entry := range entries {
		base := entry.Name()
		isTest := strings.HasSuffix(base, "_test.cue")
		isUnderscored := base[0] == '_' && strings.HasSuffix(base, ".cue")
		isSkipped := isTest || isUnderscored
		if entry.IsDir() || !isSkipped {
			continue
		}
		if found, _, _ := readClause(files, path.Join(dir, base)); found.name == name {
			problems.Add(diag.Errorf(code.IgnoredCUEFile, found.position, "CUE ignores a file whose name starts with _ or ends in _test.cue").
				WithHint("rename it, or start it with @ignore() to leave it out"))
		}
	}
	return problems
}

// strayFiles reports files in the subfolders of dirs that have the package clause
// of the folder above, because CUE does not look in subfolders. A subfolder that
// is itself in dirs is fine: CUE loads it as a variant, with the files above it.
func strayFiles(files *source.FS, dirs map[string]bool) diag.List {
	var problems diag.List
	for dir := range dirs {
		name := sync.OnceValue(func() string {
			name, _, _ := packageIn(files, dir)
			return name
		})
		// Links can give one folder very many paths, so each is entered through links only once.
		entered := map[string]bool{}
		// Read errors are ignored here. The step that needs a file reports its error.
		_ = fs.WalkDir(files, dir, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				resolved := files.RealPath(file)
				if entered[resolved] && resolved != file {
					return fs.SkipDir
				}
				entered[resolved] = true
			}
			if err != nil || dirs[path.Dir(file)] || !isPackageFile(entry) {
				return nil //nolint:nilerr // See above.
			}
			if found, _, _ := readClause(files, file); found.name != "" && found.name == name() {
				problem := diag.Warnf(code.IgnoredCUEFile, found.position, "CUE ignores this file: package %s ends at %s/ and has no subfolders", name(), dir).
					WithHint("move the file to %s/, or give its folder a package of its own and import that", dir)
				if dir == platformDir {
					problem.Severity = diag.Error
				}
				problems.Add(problem)
			}
			return nil
		})
	}
	return problems
}
