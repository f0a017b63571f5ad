package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"platen.dev/platen/internal/manifest"
)

const contextLines = 3

// field turns an edit into text.
func (e edit) field() Field {
	field := Field{Path: e.path.String(), Action: e.action}
	oldText, wasText := e.before.(string)
	newText, isText := e.after.(string)
	if wasText && isText && strings.Contains(oldText+newText, "\n") {
		field.Lines = diffTexts(oldText, newText)
		return field
	}
	var before, after []string
	if e.action != Added {
		before = yamlLines(e.before)
	}
	if e.action != Removed {
		after = yamlLines(e.after)
	}
	if isBlock(e.before) || isBlock(e.after) || len(before) > 1 || len(after) > 1 {
		field.Lines = diffLines(before, after)
	} else {
		field.Before, field.After = withoutTokens(strings.Join(before, "")), withoutTokens(strings.Join(after, ""))
	}
	return field
}

func isBlock(value any) bool {
	fields, _ := value.(map[string]any)
	list, _ := value.([]any)
	return len(fields)+len(list) > 0
}

func yamlLines(value any) []string { return splitLines(string(manifest.AppendYAML(nil, value))) }

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func diffTexts(before, after string) []Line {
	lines := diffLines(splitLines(before), splitLines(after))
	switch had, has := strings.HasSuffix(before, "\n"), strings.HasSuffix(after, "\n"); {
	case had && !has:
		lines = append(lines, Line{Remark, "no longer ends in a newline"})
	case has && !had:
		lines = append(lines, Line{Remark, "now ends in a newline"})
	}
	return lines
}

func diffLines(before, after []string) []Line {
	var lines []Line
	add := func(op Op, texts []string) {
		for _, text := range texts {
			lines = append(lines, Line{op, withoutTokens(text)})
		}
	}
	// addSame keeps some lines at the start and at the end of those that stay.
	addSame := func(same []string, head, tail int) {
		if skipped := len(same) - head - tail; skipped > 1 {
			add(Context, same[:head])
			lines = append(lines, Line{Remark, fmt.Sprintf("%d unchanged lines", skipped)})
			same = same[len(same)-tail:]
		}
		add(Context, same)
	}
	done, head := 0, 0
	for _, hunk := range hunks(before, after) {
		addSame(before[done:hunk.Start], head, contextLines)
		add(Minus, before[hunk.Start:hunk.End])
		add(Plus, after[hunk.ReplStart:hunk.ReplEnd])
		done, head = hunk.End, contextLines
	}
	addSame(before[done:], head, 0)
	return lines
}

// hunks splits long texts at lines that are unique to both, because the library
// gives up after some dozens of differences and calls the rest one big change.
func hunks(before, after []string) []lcs.Diff {
	if len(before) == 0 || len(after) == 0 {
		return []lcs.Diff{{End: len(before), ReplEnd: len(after)}}
	}
	var (
		found []lcs.Diff
		done  anchor
	)
	for _, next := range append(anchors(before, after), anchor{len(before), len(after)}) {
		if old, fresh := before[done.before:next.before], after[done.after:next.after]; !slices.Equal(old, fresh) {
			for _, d := range lcs.DiffLines(old, fresh) {
				found = append(found, lcs.Diff{
					Start: done.before + d.Start, End: done.before + d.End,
					ReplStart: done.after + d.ReplStart, ReplEnd: done.after + d.ReplEnd,
				})
			}
		}
		done = anchor{next.before + 1, next.after + 1}
	}
	return found
}

// anchor is the index of one line on both sides.
type anchor struct{ before, after int }

// anchors returns the longest run of unique lines that both sides have in one order.
func anchors(before, after []string) []anchor {
	const shortText = 60
	if len(before)+len(after) <= shortText {
		return nil
	}
	unique := func(lines []string) map[string]int {
		index := make(map[string]int, len(lines))
		for i, line := range lines {
			if _, seen := index[line]; seen {
				i = -1
			}
			index[line] = i
		}
		return index
	}
	type link struct {
		anchor
		previous *link
	}
	var ends []*link // ends[n] is the best end of a run of n+1 lines
	oldIndex, newIndex := unique(before), unique(after)
	for i, line := range before {
		if j, found := newIndex[line]; found && j >= 0 && oldIndex[line] >= 0 {
			n, _ := slices.BinarySearchFunc(ends, j, func(l *link, j int) int { return l.after - j })
			next := &link{anchor: anchor{i, j}}
			if n > 0 {
				next.previous = ends[n-1]
			}
			if n == len(ends) {
				ends = append(ends, nil)
			}
			ends[n] = next
		}
	}
	run := make([]anchor, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		if run[n] = ends[n].anchor; n > 0 {
			ends[n-1] = ends[n].previous
		}
	}
	return run
}
