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

// applyHunks returns text with the hunks applied. A hunk may be found at another
// line than it states, because lines come and go upstream; gitdiff's own Apply
// does not allow that. The context must still match in full, because a guess
// could silently change the wrong object.
func applyHunks(text string, hunks []*gitdiff.TextFragment) (string, []failure) {
	lines := slices.Collect(strings.Lines(text))
	var (
		result   []string
		failures []failure
		done     int // how many of lines have been copied or deleted
		shift    int // how far the last hunk was from its stated line
	)
	for i, hunk := range hunks {
		stated := max(int(hunk.OldPosition)-1, 0)
		start, why := findHunk(lines, done, stated+shift, hunk)
		if why != nil {
			failures = append(failures, failure{i, why.reason, why.hint})
			continue
		}
		result = append(result, lines[done:start]...)
		done = start
		shift = start - stated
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
	result = append(result, lines[done:]...)
	return joinLines(result), failures
}

// joinLines adds a newline to every line but the last that lacks one. A file's
// old last line needs that when a hunk adds lines after it.
func joinLines(lines []string) string {
	var b strings.Builder
	for i, line := range lines {
		b.WriteString(line)
		if i < len(lines)-1 && !strings.HasSuffix(line, "\n") {
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// findHunk returns the index in lines at which the hunk's old lines start. The
// search starts at first. Among several matches, only one at expected is accepted.
func findHunk(lines []string, first, expected int, hunk *gitdiff.TextFragment) (int, *failure) {
	old := side(hunk, gitdiff.Line.Old)
	if len(old) == 0 && len(lines) > 0 {
		return 0, &failure{reason: "it has no context to find its place by", hint: "make the patch with context lines, as `git diff` does by default"}
	}
	// A diff has context on one side only if the file ends on the other side.
	mustBeAtEnd := hunk.LeadingContext > 0 && hunk.TrailingContext == 0
	mustBeAtStart := hunk.LeadingContext == 0 && hunk.TrailingContext > 0 && hunk.OldPosition <= 1
	found := occurrences(lines, first, old)
	if mustBeAtEnd {
		found = slices.DeleteFunc(found, func(start int) bool { return start+len(old) != len(lines) })
	}
	if mustBeAtStart {
		found = slices.DeleteFunc(found, func(start int) bool { return start != 0 })
	}
	switch {
	case slices.Contains(found, expected):
		return expected, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, &failure{reason: fmt.Sprintf("it has moved, and fits in %d places", len(found)), hint: refreshHint}
	case isApplied(lines, hunk):
		return 0, &failure{reason: "the file already has this change", hint: "remove the hunk from the patch"}
	}
	return 0, &failure{reason: "the lines that it expects are not there", hint: refreshHint}
}

// isApplied reports whether lines already hold what the hunk would add.
func isApplied(lines []string, hunk *gitdiff.TextFragment) bool {
	changed := side(hunk, gitdiff.Line.New)
	return hunk.LinesAdded > 0 && len(occurrences(lines, 0, changed)) > 0
}

// side returns a hunk's lines before the change for gitdiff.Line.Old, and after
// the change for gitdiff.Line.New.
func side(hunk *gitdiff.TextFragment, has func(gitdiff.Line) bool) []string {
	var lines []string
	for _, line := range hunk.Lines {
		if has(line) {
			lines = append(lines, line.Line)
		}
	}
	return lines
}

// occurrences returns each index, from first on, at which wanted starts in lines.
// Line ends are ignored, because git may have changed those of the patch.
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
