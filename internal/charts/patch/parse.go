// Package patch applies unified diffs to files in memory.
package patch

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// diff is one patch file.
type diff struct {
	name  string
	files []*gitdiff.File
	// lines says where each hunk starts.
	lines map[*gitdiff.TextFragment]int
	// byGit is true if git's headers let the parser strip a/ and b/ from paths.
	byGit bool
}

const makeHint = "make the patch with `git diff` in the chart's folder"

func (d *diff) at(line int) diag.Position { return diag.Position{File: d.name, Line: line} }

func parse(name string, text []byte) (*diff, error) {
	// An editor may have dropped the patch's last newline. Adding it back is safe:
	// if the patched file has none, a diff says "\ No newline at end of file".
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(bytes.Clone(text), '\n')
	}
	d := &diff{name: name, lines: map[*gitdiff.TextFragment]int{}}
	files, _, err := gitdiff.Parse(bytes.NewReader(text))
	if err != nil {
		line := 0
		message := err.Error()
		if match := regexp.MustCompile(`^gitdiff: line (\d+): (.*)`).FindStringSubmatch(message); match != nil {
			line, _ = strconv.Atoi(match[1])
			message = strings.ReplaceAll(match[2], "fragment", "hunk")
		}
		return nil, diag.Errorf(code.ChartPatch, d.at(line), "not a valid unified diff: %s", message).WithHint(makeHint)
	}
	d.files = files
	if len(d.files) == 0 {
		return nil, diag.Errorf(code.ChartPatch, d.at(0), "the file holds no unified diff").WithHint(makeHint)
	}
	return d, d.locate(strings.Split(string(text), "\n"))
}

// lastLineOf returns the index of a hunk's last line, given that of its @@ line.
func lastLineOf(hunk *gitdiff.TextFragment, lines []string, header int) int {
	last := header
	left := len(hunk.Lines)
	for left > 0 && last+1 < len(lines) {
		last++
		// "\ No newline at end of file" is not one of the hunk's lines.
		if !strings.HasPrefix(lines[last], `\`) {
			left--
		}
	}
	return last
}

// locate finds the line of each hunk. It also refuses added and removed lines
// outside any hunk, which an edit by hand can leave. The parser would silently
// skip them as commentary.
func (d *diff) locate(lines []string) error {
	var hunks []*gitdiff.TextFragment
	for _, file := range d.files {
		hunks = append(hunks, file.TextFragments...)
	}
	afterHunk := false
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		startsFile := strings.HasPrefix(line, "--- ") && strings.HasPrefix(lines[i+1], "+++ ")
		startsMailSignature := strings.TrimSpace(line) == "--"
		isStrayChange := afterHunk && strings.IndexAny(line, "+-") == 0
		switch {
		case strings.HasPrefix(line, "@@ -") && len(hunks) > 0:
			d.lines[hunks[0]] = i + 1
			i = lastLineOf(hunks[0], lines, i)
			hunks = hunks[1:]
			afterHunk = true
		case strings.HasPrefix(line, "diff --git "):
			d.byGit = true
			afterHunk = false
		case startsFile || startsMailSignature:
			afterHunk = false
		case strings.HasPrefix(line, "@@") || isStrayChange:
			return diag.Errorf(code.ChartPatch, d.at(i+1), "not a valid unified diff: this line belongs to no hunk").
				WithHint("the numbers in a hunk's @@ line must count its lines; " + makeHint)
		}
	}
	return nil
}
