package helm

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// origin traces the fields of one rendered document back to the template or to
// the user's values. The engine keeps no such record, so it compares the lines
// of the two texts; where they do not tell, it answers the enclosing field.
type origin struct {
	template *templateFile
	rendered string
	values   *userValues
	// scope is where the template's chart finds its values.
	scope []string
}

func (o origin) locator(document manifest.Document) manifest.Locator {
	return func(path manifest.Path) diag.Position { return o.locate(document, path) }
}

// locate follows a path down the template's lines as far as they spell it out.
// It then prefers the user's value, if the field plainly came from one.
func (o origin) locate(document manifest.Document, path manifest.Path) diag.Position {
	lines := align(o.template.text, o.rendered)
	line := lines.start
	blockEnd := lines.end
	depth := 0
	for ; depth < len(path); depth++ {
		field := path[:depth+1]
		if _, exists := field.Get(document.Value); !exists {
			return o.at(lines, line)
		}
		printedAt := document.Locate(field)
		found := lines.find(line, blockEnd, printedAt, path[depth])
		if found < 0 {
			break
		}
		line = found
		blockEnd = lines.blockEnd(found, blockEnd, printedAt.Column-1, path[depth])
	}
	if len(path) > 0 && line >= 0 {
		value, _ := path.Get(document.Value)
		if position, ok := o.inValues(path, path[depth:], value, lines.template[line]); ok {
			return position
		}
	}
	return o.at(lines, line)
}

// at returns the position of a line of the template.
func (o origin) at(lines alignment, line int) diag.Position {
	if line < 0 {
		return diag.Position{File: o.template.path}
	}
	text := lines.template[line]
	return diag.Position{File: o.template.path, Line: line + 1, Column: 1 + indentation(text)}
}

// inValues finds the user's value that a field plainly came from. rest is the
// part of its path that the template does not spell out, below line.
func (o origin) inValues(path, rest manifest.Path, value any, line string) (diag.Position, bool) {
	if len(rest) == 0 && !strings.HasSuffix(line, ":") && !strings.Contains(line, "toYaml") {
		return o.namedOn(line, value)
	}
	// A block copied with toYaml ends in the same keys and holds the same data.
	var best manifest.Path
	bestLength := 0
	tied := false
	value = withFloats(value)
	manifest.Walk(o.values.merged, func(candidate manifest.Path, given any) {
		length := commonSuffix(candidate, path)
		if length == 0 || length < bestLength || !manifest.Equal(given, value) {
			return
		}
		tied = length == bestLength
		if !tied {
			best = slices.Clone(candidate)
			bestLength = length
		}
	})
	// Where the template leaves out several keys, a match in only the last may be chance.
	mayBeChance := bestLength < min(len(rest), 2) && !isDistinctive(value)
	if best == nil || tied || mayBeChance {
		return diag.Position{}, false
	}
	return o.values.locate(best)
}

func isDistinctive(value any) bool {
	text, ok := value.(string)
	return ok && len(text) > 3
}

// commonSuffix counts the segments in which two paths end alike. Any index matches any other.
func commonSuffix(a, b manifest.Path) (length int) {
	for length < min(len(a), len(b)) {
		x, y := a[len(a)-1-length], b[len(b)-1-length]
		if x.IsIndex != y.IsIndex || x.Key != y.Key {
			break
		}
		length++
	}
	return length
}

// namedOn finds the one value that a template's line names, that the user set
// and that shows in the field.
func (o origin) namedOn(line string, value any) (diag.Position, bool) {
	var named []manifest.Path
	for a := range actions(line) {
		for _, t := range a {
			_, keys, namesValue := strings.Cut(t.text, ".Values.")
			if !namesValue || t.kind != tokenField {
				continue
			}
			path := slices.Concat(manifest.Keys(o.scope...), dottedPath(keys))
			given, isSet := path.Get(o.values.merged)
			if isSet && shows(given, value) {
				named = append(named, path)
			}
		}
	}
	if len(named) != 1 {
		return diag.Position{}, false
	}
	return o.values.locate(named[0])
}

// shows reports whether a field's value is the given value, or is text that holds it.
func shows(given, value any) bool {
	printed := fmt.Sprint(given)
	if printed == fmt.Sprint(withFloats(value)) {
		return true
	}
	text, isText := value.(string)
	return isText && printed != "" && strings.Contains(text, printed)
}

// translate moves a parser's problem from a line of the rendered text to the
// template. It words an error anew, from the parser's reason.
func (o origin) translate(problem diag.Problem, reason string) diag.Problem {
	lines := align(o.template.text, o.rendered)
	line := lines.nearest(problem.Position.Line - 1)
	problem.Position = o.at(lines, line)
	if problem.Severity == diag.Error {
		problem.Message = "the template prints invalid YAML: " + reason
		problem.Hint = "look at the actions on and below this line: a value may need quote, or toYaml the right nindent"
	}
	return problem
}
