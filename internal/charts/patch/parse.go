// Package patch applies unified diffs to files in memory.
package patch

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"platen.dev/platen/internal/diag"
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
	// An editor may have dropped the last newline; a diff says so in words
	// where the patched file has none.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(bytes.Clone(text), '\n')
	}
	d := &diff{name: name, lines: map[*gitdiff.TextFragment]int{}}
	var err error
	if d.files, _, err = gitdiff.Parse(bytes.NewReader(text)); err != nil {
		line, message := 0, err.Error()
		if match := regexp.MustCompile(`^gitdiff: line (\d+): (.*)`).FindStringSubmatch(message); match != nil {
			line, _ = strconv.Atoi(match[1])
			message = strings.ReplaceAll(match[2], "fragment", "hunk")
		}
		return nil, diag.Errorf(d.at(line), "not a valid unified diff: %s", message).WithHint(makeHint)
	}
	if len(d.files) == 0 {
		return nil, diag.Errorf(d.at(0), "the file holds no unified diff").WithHint(makeHint)
	}
	return d, d.locate(strings.Split(string(text), "\n"))
}

// locate finds the line of each hunk. It also refuses changes that belong to
// none, as after an edit by hand: the parser would skip them as commentary.
func (d *diff) locate(lines []string) error {
	var hunks []*gitdiff.TextFragment
	for _, file := range d.files {
		hunks = append(hunks, file.TextFragments...)
	}
	afterHunk := false
	for i := 0; i < len(lines); i++ {
		switch line := lines[i]; {
		case strings.HasPrefix(line, "@@ -") && len(hunks) > 0:
			d.lines[hunks[0]] = i + 1
			for left := len(hunks[0].Lines); left > 0 && i+1 < len(lines); {
				if i++; !strings.HasPrefix(lines[i], `\`) {
					left--
				}
			}
			hunks, afterHunk = hunks[1:], true
		case strings.HasPrefix(line, "diff --git "):
			d.byGit, afterHunk = true, false
		case strings.HasPrefix(line, "--- ") && strings.HasPrefix(lines[i+1], "+++ "), strings.TrimSpace(line) == "--":
			afterHunk = false // the next file, or the signature of a mail
		case strings.HasPrefix(line, "@@"), afterHunk && strings.IndexAny(line, "+-") == 0:
			return diag.Errorf(d.at(i+1), "not a valid unified diff: this line belongs to no hunk").
				WithHint("the numbers in a hunk's @@ line must count its lines; " + makeHint)
		}
	}
	return nil
}
