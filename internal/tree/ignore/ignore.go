// Package ignore finds output files that would never reach a cluster because
// a .gitignore or Flux's .sourceignore hides them.
package ignore

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/tree"
)

// Check reports each line of an ignore file that hides one of the wanted
// files. It looks from the top of the git work tree that holds root downwards.
func Check(root string, existing *tree.Tree, wanted tree.Files) diag.List {
	top := os.DirFS(workTree(root))
	module := path.Dir(RenderedPath(root))
	git := gitMatcher{repository: newRepository(top, module, existing), folders: map[string]*folder{}}
	problems := git.report("git", wanted, func(name string) *line {
		if r := git.hidingRule(name, false); r != nil {
			return &r.line
		}
		return nil
	})
	problems.Add(CheckFlux(top, module, existing, wanted)...)
	return problems
}

// CheckFlux is Check for .sourceignore alone, in files that need not be on disk.
// top is what Flux fetches, and root the path of the module within it.
func CheckFlux(top fs.FS, root string, existing *tree.Tree, wanted tree.Files) diag.List {
	flux := fluxMatcher{repository: newRepository(top, root, existing), folders: map[string][]*fluxRule{}}
	return flux.report("Flux", wanted, flux.hidingLine)
}

// RenderedPath returns the path of rendered/ from the top of its git work tree.
func RenderedPath(root string) string {
	prefix, _ := filepath.Rel(workTree(root), root)
	return path.Join(filepath.ToSlash(prefix), tree.Dir)
}

// workTree returns the top of the git work tree around root, or root.
func workTree(root string) string {
	for dir := root; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return root
		}
	}
}

// repository is where ignore files are looked for. All of its paths start from top.
type repository struct {
	top fs.FS
	// root is the module's folder, and prefix is the module's rendered/.
	root, prefix string
	existing     *tree.Tree
	// unreadable collects an error for each ignore file that cannot be read.
	unreadable *diag.List
}

func newRepository(top fs.FS, root string, existing *tree.Tree) repository {
	return repository{top: top, root: root, prefix: path.Join(root, tree.Dir), existing: existing, unreadable: &diag.List{}}
}

// report returns an error for each line that hides wanted files from tool.
func (r repository) report(tool string, wanted tree.Files, hidingLine func(name string) *line) (problems diag.List) {
	hidden := map[*line][]string{}
	for name := range wanted {
		if l := hidingLine(r.prefix + "/" + name); l != nil {
			hidden[l] = append(hidden[l], tree.Dir+"/"+name)
		}
	}
	for l, names := range hidden {
		slices.Sort(names)
		problems.Add(diag.Errorf(code.HiddenOutput, l.position, "the pattern %s hides %s from %s", l.text, diag.Enumerate(names, 1), tool).
			WithHint("what is hidden never reaches the cluster; narrow the pattern, or add a line !/%s/** after it", l.relative(r.prefix)))
	}
	return append(problems, *r.unreadable...)
}

// lines returns the lines of an ignore file as they are, if there is such a file.
// Their patterns are relative to dir.
func (r repository) lines(name, dir string) []line {
	// rendered/ has many folders. The existing tree already says which of them
	// have an ignore file, so the others are not read.
	below, inRendered := strings.CutPrefix(name, r.prefix+"/")
	if _, exists := r.existing.Foreign[below]; inRendered && !exists {
		return nil
	}
	shown, _ := filepath.Rel(filepath.FromSlash(r.root), filepath.FromSlash(name))
	data, err := readIgnoreFile(r.top, name)
	if err != nil {
		r.unreadable.Add(diag.Errorf(code.HiddenOutput, diag.Position{File: filepath.ToSlash(shown)}, "cannot tell what this ignore file hides: %v", err).
			WithHint("make it a plain file, or delete it"))
	}
	var lines []line
	for i, text := range strings.Split(string(data), "\n") {
		position := diag.Position{File: filepath.ToSlash(shown), Line: i + 1, Column: 1}
		lines = append(lines, line{text: strings.TrimSuffix(text, "\r"), dir: dir, position: position})
	}
	return lines
}

// line is a line of an ignore file.
type line struct {
	text string
	// dir is the folder that the pattern is relative to, from the top.
	dir      string
	position diag.Position
}

// relative returns name as a path from the line's folder. If name is not below
// that folder, the result is **, which stands for everything in the folder.
func (l line) relative(name string) string {
	if l.dir == "." {
		return name
	}
	if rest, ok := strings.CutPrefix(name, l.dir+"/"); ok {
		return rest
	}
	return "**"
}
