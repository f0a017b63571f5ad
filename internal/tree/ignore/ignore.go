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

	"github.com/bmatcuk/doublestar/v4"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// Check reports each line of an ignore file that hides one of the wanted
// files. It looks from the top of the git work tree that holds root downwards.
func Check(root string, existing *tree.Tree, wanted tree.Files) diag.List {
	top := os.DirFS(workTree(root))
	module := path.Dir(RenderedPath(root))
	problems := check(top, module, ".gitignore", "git", existing, wanted)
	problems.Add(CheckFlux(top, module, existing, wanted)...)
	return problems
}

// CheckFlux is Check for .sourceignore alone, in files that need not be on disk.
// top is what Flux fetches, and root the path of the module within it.
func CheckFlux(top fs.FS, root string, existing *tree.Tree, wanted tree.Files) diag.List {
	return check(top, root, ".sourceignore", "Flux", existing, wanted)
}

// check applies the ignore files with the given name. tool is the program that obeys them.
func check(top fs.FS, root, file, tool string, existing *tree.Tree, wanted tree.Files) (problems diag.List) {
	prefix := path.Join(root, tree.Dir)
	m := matcher{root: root, top: top, prefix: prefix, file: file, existing: existing, folders: map[string]*folder{}}
	hidden := map[*rule][]string{}
	for name := range wanted {
		if r := m.hidingRule(prefix+"/"+name, false); r != nil {
			hidden[r] = append(hidden[r], tree.Dir+"/"+name)
		}
	}
	for r, names := range hidden {
		slices.Sort(names)
		problems.Add(diag.Errorf(code.HiddenOutput, r.position, "the pattern %s hides %s from %s", r.text, diag.Enumerate(names, 1), tool).
			WithHint("what is hidden never reaches the cluster; narrow the pattern, or add a line !/%s/** after it", r.relative(prefix)))
	}
	return problems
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

// rule is a line of an ignore file. go-git's matcher is not used because it
// differs from git wherever a pattern brings a folder back.
type rule struct {
	// text is the line as written, and glob its pattern in doublestar's syntax.
	text, glob string
	// isNegated marks a line that starts with !, which brings a path back.
	isNegated bool
	// isAnchored marks a pattern for a path from dir. Other patterns match a
	// name at any depth.
	isAnchored bool
	// wantsDir marks a line that ends in /, which matches only folders.
	wantsDir bool
	// dir is the folder that the pattern is relative to, from the top.
	dir      string
	position diag.Position
}

func newRule(line, dir string, position diag.Position) *rule {
	r := &rule{text: line, dir: dir, position: position}
	line, r.isNegated = strings.CutPrefix(line, "!")
	line, r.wantsDir = strings.CutSuffix(line, "/")
	r.isAnchored = strings.Contains(line, "/")
	// For git, a/** is everything in a but not a itself, and braces are plain text.
	if strings.HasSuffix(line, "/**") {
		line += "/*"
	}
	r.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
	return r
}

// relative returns name as a path from the rule's folder. If name is not below
// that folder, the result is **, which stands for everything in the folder.
func (r *rule) relative(name string) string {
	if r.dir == "." {
		return name
	}
	if rest, ok := strings.CutPrefix(name, r.dir+"/"); ok {
		return rest
	}
	return "**"
}

func (r *rule) matches(name string, isDir bool) bool {
	if r.wantsDir && !isDir {
		return false
	}
	if !r.isAnchored {
		return doublestar.MatchUnvalidated(r.glob, path.Base(name))
	}
	return doublestar.MatchUnvalidated(r.glob, r.relative(name))
}

// folder holds the rules in force within a folder, or the rule that hides it.
type folder struct {
	rules    []*rule
	hiddenBy *rule
}

// matcher applies one kind of ignore file. All of its paths start from top.
type matcher struct {
	top fs.FS
	// root is the module's folder, and prefix is the module's rendered/.
	root, prefix string
	// file is the name of the ignore files, such as .gitignore.
	file     string
	existing *tree.Tree
	// folders keeps the results of matcher.folder.
	folders map[string]*folder
}

// hidingRule returns the rule that hides a path, or nil. As in git, the last
// matching rule wins, and no rule brings back a path in a hidden folder.
func (m *matcher) hidingRule(name string, isDir bool) *rule {
	parent := m.folder(path.Dir(name))
	if parent.hiddenBy != nil {
		return parent.hiddenBy
	}
	for _, r := range slices.Backward(parent.rules) {
		if !r.matches(name, isDir) {
			continue
		}
		if r.isNegated {
			return nil
		}
		return r
	}
	return nil
}

// folder returns the rules in force within dir: those of the folders above, and then its own.
func (m *matcher) folder(dir string) *folder {
	if f, ok := m.folders[dir]; ok {
		return f
	}
	f := &folder{}
	if dir != "." {
		f.hiddenBy = m.hidingRule(dir, true)
		// Clip keeps the append below from writing into the parent's slice.
		f.rules = slices.Clip(m.folder(path.Dir(dir)).rules)
	} else if m.file == ".gitignore" {
		f.rules = m.read(".git/info/exclude", dir)
	}
	// rendered/ has many folders. The existing tree already says which of them
	// have an ignore file, so the others are not read.
	name := path.Join(dir, m.file)
	below, inRendered := strings.CutPrefix(name, m.prefix+"/")
	_, exists := m.existing.Foreign[below]
	if exists || !inRendered {
		f.rules = append(f.rules, m.read(name, dir)...)
	}
	m.folders[dir] = f
	return f
}

// read returns the rules of an ignore file, whose patterns are relative to dir.
func (m *matcher) read(name, dir string) []*rule {
	data, _ := fs.ReadFile(m.top, name) // Most folders have no ignore file.
	shown, _ := filepath.Rel(filepath.FromSlash(m.root), filepath.FromSlash(name))
	var rules []*rule
	for i, line := range strings.Split(string(source.TrimBOM(data)), "\n") {
		line = strings.TrimRight(line, " \r")
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		position := diag.Position{File: filepath.ToSlash(shown), Line: i + 1, Column: 1}
		rules = append(rules, newRule(line, dir, position))
	}
	return rules
}
