package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const refreshHint = "make the patch again from this version of the chart"

// failure says why the hunk at index does not apply.
type failure struct {
	index        int
	reason, hint string
}

// applyHunks lets a hunk move, as lines come and go upstream, but its context
// must match in full: a guess would change the wrong object without a word.
// The library's own applier allows no move.
func applyHunks(text string, hunks []*gitdiff.TextFragment) (string, []failure) {
	var (
		lines       = slices.Collect(strings.Lines(text))
		result      []string
		failures    []failure
		done, shift int
	)
	for i, hunk := range hunks {
		stated := max(int(hunk.OldPosition)-1, 0)
		start, why := place(lines, done, stated+shift, hunk)
		if why != nil {
			failures = append(failures, failure{i, why.reason, why.hint})
			continue
		}
		result = append(result, lines[done:start]...)
		done, shift = start, start-stated
		for _, line := range hunk.Lines {
			switch line.Op {
			case gitdiff.OpAdd:
				result = append(result, line.Line)
			case gitdiff.OpContext:
				result = append(result, lines[done])
				done++
			case gitdiff.OpDelete:
				done++
			}
		}
	}
	return join(append(result, lines[done:]...)), failures
}

// join ends every line but the last, which is how a file's old last line gets
// its newline when lines come after it.
func join(lines []string) string {
	var b strings.Builder
	for i, line := range lines {
		b.WriteString(line)
		if i < len(lines)-1 && !strings.HasSuffix(line, "\n") {
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// place returns the index, from first on, at which the hunk's old lines are.
func place(lines []string, first, expected int, hunk *gitdiff.TextFragment) (int, *failure) {
	old := side(hunk, gitdiff.Line.Old)
	if len(old) == 0 && len(lines) > 0 {
		return 0, &failure{reason: "it has no context to find its place by", hint: "make the patch with context lines, as `git diff` does by default"}
	}
	found := slices.DeleteFunc(occurrences(lines, first, old), func(start int) bool {
		// Context on one side only means that the file ended on the other.
		atEnd := hunk.LeadingContext > 0 && hunk.TrailingContext == 0
		atStart := hunk.LeadingContext == 0 && hunk.TrailingContext > 0 && hunk.OldPosition <= 1
		return atEnd && start+len(old) != len(lines) || atStart && start != 0
	})
	switch {
	case slices.Contains(found, expected):
		return expected, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, &failure{reason: fmt.Sprintf("it has moved, and fits in %d places", len(found)), hint: refreshHint}
	case hunk.LinesAdded > 0 && len(occurrences(lines, 0, side(hunk, gitdiff.Line.New))) > 0:
		return 0, &failure{reason: "the file already has this change", hint: "remove the hunk from the patch"}
	}
	return 0, &failure{reason: "the lines that it expects are not there", hint: refreshHint}
}

func side(hunk *gitdiff.TextFragment, has func(gitdiff.Line) bool) []string {
	var lines []string
	for _, line := range hunk.Lines {
		if has(line) {
			lines = append(lines, line.Line)
		}
	}
	return lines
}

// occurrences ignores line ends: git may have changed those of the patch.
func occurrences(lines []string, first int, wanted []string) []int {
	same := func(a, b string) bool { return strings.TrimRight(a, "\r\n") == strings.TrimRight(b, "\r\n") }
	var starts []int
	for start := first; start+len(wanted) <= len(lines); start++ {
		if slices.EqualFunc(lines[start:start+len(wanted)], wanted, same) {
			starts = append(starts, start)
		}
	}
	return starts
}
