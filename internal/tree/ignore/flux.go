package ignore

import (
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// fluxMatcher applies .sourceignore files with Flux's own patterns. They look like
// git's but differ: [!a] means "! or a", and a line can bring back a path in a
// hidden folder.
type fluxMatcher struct {
	repository
	// folders keeps the results of fluxMatcher.rules.
	folders map[string][]*fluxRule
}

// fluxRule is a line as Flux reads it.
type fluxRule struct {
	line
	pattern gitignore.Pattern
}

// hidingLine returns the line that keeps a file out of Flux's artifact, or nil.
// Flux asks about each file by itself, and the last matching line wins.
func (m *fluxMatcher) hidingLine(name string) *line {
	rules := m.rules(path.Dir(name))
	if len(rules) == 0 {
		return nil
	}
	segments := strings.Split(name, "/")
	for _, r := range slices.Backward(rules) {
		switch r.pattern.Match(segments, false) {
		case gitignore.Exclude:
			return &r.line
		case gitignore.Include:
			return nil
		}
	}
	return nil
}

// rules returns the rules in force within dir: those of the folders above, and then its own.
func (m *fluxMatcher) rules(dir string) []*fluxRule {
	if rules, ok := m.folders[dir]; ok {
		return rules
	}
	var (
		rules  []*fluxRule
		domain []string
	)
	if dir != "." {
		// Clip keeps the append below from writing into the parent's slice.
		rules = slices.Clip(m.rules(path.Dir(dir)))
		domain = strings.Split(dir, "/")
	}
	for _, l := range m.lines(path.Join(dir, sourceignore.IgnoreFile), dir) {
		// A comment or an empty line gives no pattern.
		for _, pattern := range sourceignore.ReadPatterns(strings.NewReader(l.text), domain) {
			rules = append(rules, &fluxRule{line: l, pattern: pattern})
		}
	}
	m.folders[dir] = rules
	return rules
}
