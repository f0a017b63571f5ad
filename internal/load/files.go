package load

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/parser"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
)

// clause is the package clause of a file; name is "" where there is none.
type clause struct {
	name     string
	position diag.Position
}

// isPackageFile follows CUE, which leaves other names out of a package.
func isPackageFile(entry fs.DirEntry) bool {
	name := entry.Name()
	return !entry.IsDir() && strings.HasSuffix(name, ".cue") && name[0] != '.' && name[0] != '_' &&
		!strings.HasSuffix(name, "_test.cue") && !strings.HasSuffix(name, "_tool.cue")
}

// readClause reports false for a file that takes no part, or holds nothing.
func readClause(files *source.FS, name string) (clause, bool, error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return clause{}, false, err
	}
	file, err := parser.ParseFile(name, data, parser.PackageClauseOnly)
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
	if whole, err := parser.ParseFile(name, data); err == nil && len(whole.Decls) == 0 {
		return clause{}, false, nil
	}
	return clause{position: diag.Position{File: name, Line: 1, Column: 1}}, true, nil
}

// packageIn finds the one package of a folder. CUE would skip a file with
// another package clause or none, and whatever it declares would be pruned.
func packageIn(files *source.FS, dir string) (string, diag.Position, diag.List) {
	entries, err := files.ReadDir(dir)
	if err != nil {
		return "", diag.Position{}, diag.From(err, diag.Position{})
	}
	var (
		clauses  []clause
		problems diag.List
	)
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isPackageFile(e) }) {
		name := path.Join(dir, entry.Name())
		found, takesPart, err := readClause(files, name)
		problems.Add(diag.From(err, diag.Position{File: name})...)
		if takesPart {
			clauses = append(clauses, found)
		}
	}
	if len(clauses) == 0 && len(problems) == 0 {
		problems.Add(diag.Errorf(diag.Position{}, "%s holds no CUE package", dir).
			WithHint("add a .cue file that starts with `package %s`", likelyPackage(dir)))
	}
	main := mainClause(clauses, likelyPackage(dir))
	for _, other := range clauses {
		if other.name != main.name {
			problems.Add(diag.Errorf(other.position, "this file is not part of package %s, so CUE would ignore it", main.name).
				WithHint("start it with `package %s`, or with @ignore() to leave it out", main.name))
		}
	}
	return main.name, main.position, problems
}

func likelyPackage(dir string) string { return strings.ReplaceAll(path.Base(dir), "-", "") }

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

// strayFiles reports files below platform/ that claim to be in its package.
// CUE does not look into subfolders.
func strayFiles(files *source.FS, dir, name string, built *build.Instance) diag.List {
	if dir != platformDir {
		return nil
	}
	imported := map[string]bool{dir: true}
	for _, dependency := range built.Dependencies() {
		imported[strings.TrimPrefix(dependency.Dir, "/")] = true
	}
	var problems diag.List
	err := fs.WalkDir(files, dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || imported[path.Dir(file)] || !isPackageFile(entry) {
			return err
		}
		if found, _, _ := readClause(files, file); found.name == name {
			problems.Add(diag.Errorf(found.position, "CUE ignores this file: package %s ends at %s/ and has no subfolders", name, dir).
				WithHint("move the file to %s/, or make its folder a package that the platform imports", dir))
		}
		return nil
	})
	if !errors.Is(err, fs.ErrNotExist) {
		problems.Add(diag.From(err, diag.Position{})...)
	}
	return problems
}
