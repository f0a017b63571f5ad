package helm

import (
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// alignment matches the lines of a rendered document with those of its template.
// Lines count from 0, and -1 means that no line was found.
type alignment struct {
	template, rendered []string
	// The template's lines from start up to end most likely gave the document.
	start, end int
}

// align finds the part of a template, between two --- lines, that shares most
// lines with a document. An equal kind counts for more than all other lines.
func align(template, rendered string) alignment {
	lines := alignment{template: strings.Split(template, "\n"), rendered: strings.Split(rendered, "\n"), start: -1}
	printed := map[string]bool{}
	for _, line := range lines.rendered {
		printed[line] = true
	}
	bestScore := -1
	score := 0
	start := -1
	for i, line := range append(slices.Clip(lines.template), "---") {
		switch {
		case strings.HasPrefix(line, "---"):
			if start >= 0 && score > bestScore {
				bestScore = score
				lines.start = start
				lines.end = i
			}
			score = 0
			start = -1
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
		// The whole document comes from actions, such as an include.
		lines.start = slices.IndexFunc(lines.template, func(line string) bool { return strings.Contains(line, "{{") })
	}
	return lines
}

// isContent reports whether a template's line starts with YAML of its own.
func isContent(line string) bool {
	line = strings.TrimSpace(line)
	if line == "" || strings.HasPrefix(line, "{{") || line[0] == '#' {
		return false
	}
	return strings.Contains(line, ":") || line[0] == '-'
}

// find returns the template's line for the key or item at a place in the rendered
// text. It looks between the lines from and to: first for an equal line, and then
// for one that starts with the same key.
func (a alignment) find(from, to int, at diag.Position, segment manifest.Segment) int {
	if from < 0 || at.Line < 1 || at.Line > len(a.rendered) {
		return -1
	}
	line := a.rendered[at.Line-1]
	if at.Column > len(line) {
		return -1
	}
	start := line[:at.Column-1]
	if key, _, ok := strings.Cut(line[at.Column-1:], ":"); ok {
		start += key + ":"
	}
	var alike []int
	for i := from; i < to; i++ {
		if a.template[i] == line {
			return i
		}
		if strings.HasPrefix(a.template[i], start) && (!segment.IsIndex || couldPrint(a.template[i], line)) {
			alike = append(alike, i)
		}
	}
	// The items of a list all start alike, so a second candidate leaves the answer open.
	isAmbiguous := segment.IsIndex && len(alike) > 1
	if len(alike) == 0 || isAmbiguous {
		return -1
	}
	for _, i := range alike {
		if couldPrint(a.template[i], line) {
			return i
		}
	}
	return alike[0]
}

// couldPrint reports whether a template's line has actions, and the text around them fits line.
func couldPrint(template, line string) bool {
	before, _, hasAction := strings.Cut(template, "{{")
	if !hasAction {
		return false
	}
	actionsEnd := min(strings.LastIndex(template, "}}")+len("}}"), len(template))
	after := template[actionsEnd:]
	return strings.HasPrefix(line, strings.TrimRight(before, " ")) && strings.HasSuffix(line, strings.TrimSpace(after))
}

// blockEnd returns the line after the key or item that starts on line at column.
func (a alignment) blockEnd(line, limit, column int, segment manifest.Segment) int {
	for i := line + 1; i < limit; i++ {
		text := strings.TrimLeft(a.template[i], " ")
		indent := len(a.template[i]) - len(text)
		// An item's keys start in its own column, and so may the dashes of a key's list.
		continuesInColumn := indent == column && (segment.IsIndex || strings.HasPrefix(text, "- "))
		isInside := indent > column || continuesInColumn
		if isContent(text) && !isInside {
			return i
		}
	}
	return limit
}

// nearest returns the template's line for a rendered line, or for the closest
// one above it that can be told. It follows the keys that lead down to it.
func (a alignment) nearest(rendered int) int {
	var ancestors []int
	outermost := math.MaxInt
	for i := min(rendered, len(a.rendered)-1); i >= 0; i-- {
		indent := indentation(a.rendered[i])
		if isContent(a.rendered[i]) && indent < outermost {
			ancestors = append(ancestors, i)
			outermost = indent
		}
	}
	line := a.start
	for _, i := range slices.Backward(ancestors) {
		at := diag.Position{Line: i + 1, Column: indentation(a.rendered[i]) + 1}
		found := a.find(line, a.end, at, manifest.Segment{})
		if found < 0 {
			break
		}
		line = found
	}
	return line
}

// indentation counts the spaces and list dashes at the start of a line.
func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " -")) }
