package ignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"platen.dev/platen/internal/source"
)

// rule is a line as git reads it. go-git's matcher is not used because it
// differs from git wherever a pattern brings a folder back.
type rule struct {
	line
	// glob is the pattern in doublestar's syntax.
	glob string
	// isNegated marks a line that starts with !, which brings a path back.
	isNegated bool
	// isAnchored marks a pattern for a path from dir. Other patterns match a
	// name at any depth.
	isAnchored bool
	// wantsDir marks a line that ends in /, which matches only folders.
	wantsDir bool
}

func newRule(l line) *rule {
	r := &rule{line: l}
	pattern := l.text
	pattern, r.isNegated = strings.CutPrefix(pattern, "!")
	pattern, r.wantsDir = strings.CutSuffix(pattern, "/")
	r.isAnchored = strings.Contains(pattern, "/")
	// For git, a/** is everything in a but not a itself, and braces are plain text.
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	r.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(pattern, "/"))
	return r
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

// gitMatcher applies .gitignore files.
type gitMatcher struct {
	repository
	// folders keeps the results of gitMatcher.folder.
	folders map[string]*folder
}

// hidingRule returns the rule that hides a path, or nil. As in git, the last
// matching rule wins, and no rule brings back a path in a hidden folder.
func (m *gitMatcher) hidingRule(name string, isDir bool) *rule {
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
func (m *gitMatcher) folder(dir string) *folder {
	if f, ok := m.folders[dir]; ok {
		return f
	}
	f := &folder{}
	if dir == "." {
		f.rules = m.read(".git/info/exclude", dir)
	} else {
		f.hiddenBy = m.hidingRule(dir, true)
		// Clip keeps the append below from writing into the parent's slice.
		f.rules = slices.Clip(m.folder(path.Dir(dir)).rules)
	}
	f.rules = append(f.rules, m.read(path.Join(dir, ".gitignore"), dir)...)
	m.folders[dir] = f
	return f
}

// read returns the rules of an ignore file, whose patterns are relative to dir.
func (m *gitMatcher) read(name, dir string) []*rule {
	var rules []*rule
	for i, l := range m.lines(name, dir) {
		if i == 0 {
			l.text = string(source.TrimBOM([]byte(l.text)))
		}
		l.text = strings.TrimRight(l.text, " ")
		if l.text != "" && !strings.HasPrefix(l.text, "#") {
			rules = append(rules, newRule(l))
		}
	}
	return rules
}
