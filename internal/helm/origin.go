package helm

import (
	"fmt"
	"math"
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
	return func(path manifest.Path) diag.Position {
		lines := o.align()
		line, depth := lines.start, 0
		for from, to := lines.start, lines.end; depth < len(path); depth++ {
			if _, ok := path[:depth+1].Get(document.Value); !ok {
				return o.at(lines, line)
			}
			found := lines.find(from, to, document.Locate(path[:depth+1]), path[depth])
			if found < 0 {
				break
			}
			line, from, to = found, found, lines.blockEnd(found, to, document.Locate(path[:depth+1]).Column-1, path[depth])
		}
		if len(path) > 0 && line >= 0 {
			value, _ := path.Get(document.Value)
			if position, ok := o.inValues(path, path[depth:], value, lines.template[line]); ok {
				return position
			}
		}
		return o.at(lines, line)
	}
}

func (o origin) at(lines alignment, line int) diag.Position {
	if line < 0 {
		return diag.Position{File: o.template.path}
	}
	text := lines.template[line]
	return diag.Position{File: o.template.path, Line: line + 1, Column: 1 + indentation(text)}
}

// alignment is the part of a template, from line start up to end, that most
// likely gave a document. Lines count from 0.
type alignment struct {
	template, rendered []string
	start, end         int
}

func (o origin) align() alignment {
	lines := alignment{template: strings.Split(o.template.text, "\n"), rendered: strings.Split(o.rendered, "\n"), start: -1}
	printed := map[string]bool{}
	for _, line := range lines.rendered {
		printed[line] = true
	}
	best, score, start := -1, 0, -1
	for i, line := range append(slices.Clip(lines.template), "---") {
		switch {
		case strings.HasPrefix(line, "---"):
			if start >= 0 && score > best {
				best, lines.start, lines.end = score, start, i
			}
			score, start = 0, -1
		case isContent(line):
			if start < 0 {
				start = i
			}
			if printed[line] && strings.HasPrefix(line, "kind:") {
				score += len(lines.rendered)
			} else if printed[line] {
				score++
			}
		}
	}
	if lines.start < 0 {
		// All of it comes from actions, such as an include.
		lines.start = slices.IndexFunc(lines.template, func(line string) bool { return strings.Contains(line, "{{") })
	}
	return lines
}

// isContent reports whether a template's line starts with YAML of its own.
func isContent(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && !strings.HasPrefix(line, "{{") && line[0] != '#' && (strings.Contains(line, ":") || line[0] == '-')
}

// find returns the template's line for the key or item at a place in the
// rendered text, or -1: the same line, or else the only one that starts alike.
func (a alignment) find(from, to int, at diag.Position, segment manifest.Segment) int {
	if from < 0 || at.Line < 1 || at.Line > len(a.rendered) || at.Column > len(a.rendered[at.Line-1]) {
		return -1
	}
	line := a.rendered[at.Line-1]
	start := line[:at.Column-1]
	if key, _, ok := strings.Cut(line[at.Column-1:], ":"); ok {
		start += key + ":"
	}
	var alike []int
	for i := from; i < to; i++ {
		if a.template[i] == line {
			return i
		}
		if strings.HasPrefix(a.template[i], start) && (!segment.IsIndex || fits(a.template[i], line)) {
			alike = append(alike, i)
		}
	}
	if len(alike) == 0 || segment.IsIndex && len(alike) > 1 {
		return -1
	}
	return alike[max(0, slices.IndexFunc(alike, func(i int) bool { return fits(a.template[i], line) }))]
}

// fits reports whether a template's line has actions and could have printed line.
func fits(template, line string) bool {
	before, _, ok := strings.Cut(template, "{{")
	return ok && strings.HasPrefix(line, strings.TrimRight(before, " ")) &&
		strings.HasSuffix(line, strings.TrimSpace(template[min(strings.LastIndex(template, "}}")+2, len(template)):]))
}

// blockEnd returns the line after the key or item that starts on line at column.
func (a alignment) blockEnd(line, limit, column int, segment manifest.Segment) int {
	for i := line + 1; i < limit; i++ {
		text := strings.TrimLeft(a.template[i], " ")
		indent := len(a.template[i]) - len(text)
		// A key's list may be indented no more than the key.
		inside := indent > column || indent == column && (segment.IsIndex || strings.HasPrefix(text, "- "))
		if isContent(text) && !inside {
			return i
		}
	}
	return limit
}

// inValues finds the user's value that a field plainly came from. rest is the
// part of its path that the template does not spell out, below line.
func (o origin) inValues(path, rest manifest.Path, value any, line string) (diag.Position, bool) {
	if len(rest) == 0 && !strings.HasSuffix(line, ":") && !strings.Contains(line, "toYaml") {
		return o.namedOn(line, value)
	}
	// A block copied with toYaml ends in the same keys and holds the same data.
	var best manifest.Path
	bestLength, tied := 0, false
	value = withFloats(value)
	walk(nil, o.values.merged, func(candidate manifest.Path, given any) {
		length := commonSuffix(candidate, path)
		if length == 0 || length < bestLength || !manifest.Equal(given, value) {
			return
		}
		if tied = length == bestLength; !tied {
			best, bestLength = slices.Clone(candidate), length
		}
	})
	// One key in common is chance where the template left out several.
	if best == nil || tied || bestLength < min(len(rest), 2) && !isDistinctive(value) {
		return diag.Position{}, false
	}
	return o.values.locate(best)
}

func isDistinctive(value any) bool {
	text, ok := value.(string)
	return ok && len(text) > 3
}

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
			if _, keys, ok := strings.Cut(t.text, ".Values."); ok && t.kind == tokenField {
				path := manifest.Keys(slices.Concat(o.scope, strings.Split(keys, "."))...)
				if given, ok := path.Get(o.values.merged); ok && shows(given, value) {
					named = append(named, path)
				}
			}
		}
	}
	if len(named) != 1 {
		return diag.Position{}, false
	}
	return o.values.locate(named[0])
}

func shows(given, value any) bool {
	value = withFloats(value)
	text, isText := value.(string)
	printed := fmt.Sprint(given)
	return printed == fmt.Sprint(value) || isText && printed != "" && strings.Contains(text, printed)
}

// translate moves a problem from a line of the rendered text to the template.
func (o origin) translate(problem diag.Problem) diag.Problem {
	lines, rendered := o.align(), problem.Position.Line
	line := lines.nearest(rendered - 1)
	problem.Position = o.at(lines, line)
	if problem.Severity == diag.Error {
		problem.Message = "the template prints invalid YAML: " + strings.TrimPrefix(problem.Message, "invalid YAML: ")
		problem.Hint = "look at the actions on and below this line: a value may need quote, or toYaml the right nindent"
	}
	return problem
}

// nearest returns the template's line for a rendered line, or for the closest
// one above it that can be told. It follows the keys that lead down to it.
func (a alignment) nearest(rendered int) int {
	var ancestors []int
	for i, indent := min(rendered, len(a.rendered)-1), math.MaxInt; i >= 0; i-- {
		if inner := indentation(a.rendered[i]); isContent(a.rendered[i]) && inner < indent {
			ancestors, indent = append(ancestors, i), inner
		}
	}
	line, to := a.start, a.end
	for _, i := range slices.Backward(ancestors) {
		column := indentation(a.rendered[i])
		found := a.find(line, to, diag.Position{Line: i + 1, Column: column + 1}, manifest.Segment{})
		if found < 0 {
			break
		}
		line = found
	}
	return line
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " -")) }
