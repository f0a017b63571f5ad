package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"platen.dev/platen/internal/manifest"
)

// contextLines is how many unchanged lines are shown on each side of a change.
const contextLines = 3

// unchangedLines ends the remark that counts the lines between two changes.
const unchangedLines = " unchanged lines"

// field turns an edit into text.
func (e edit) field() Field {
	field := Field{Path: e.path.String(), Action: e.action, Inline: e.inline(), at: e.path}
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
		field.isFlatList = isFlatList(e.before) && isFlatList(e.after)
	} else {
		field.Before = withoutTokens(strings.Join(before, ""))
		field.After = withoutTokens(strings.Join(after, ""))
	}
	return field
}

func isFlatList(value any) bool {
	items := manifest.ListAt(value)
	return len(items) > 0 && !slices.ContainsFunc(items, isBlock)
}

// isBlock reports whether value is a map or a list with something in it.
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
	hadNewline := strings.HasSuffix(before, "\n")
	hasNewline := strings.HasSuffix(after, "\n")
	switch {
	case hadNewline && !hasNewline:
		lines = append(lines, Line{Remark, "no longer ends in a newline"})
	case hasNewline && !hadNewline:
		lines = append(lines, Line{Remark, "now ends in a newline"})
	}
	return lines
}

// diffLines returns the changed lines, with some unchanged lines around them.
func diffLines(before, after []string) []Line {
	var lines []Line
	add := func(op Op, texts []string) {
		for _, text := range texts {
			lines = append(lines, Line{op, withoutTokens(text)})
		}
	}
	// addSame adds the first head and the last tail of the unchanged lines, and counts the rest.
	addSame := func(same []string, head, tail int) {
		skipped := len(same) - head - tail
		if skipped > 1 {
			add(Context, same[:head])
			lines = append(lines, Line{Remark, fmt.Sprint(skipped, unchangedLines)})
			same = same[len(same)-tail:]
		}
		add(Context, same)
	}
	done := 0 // the lines of before that have been handled
	head := 0 // No change precedes the first unchanged lines, so their start is no context.
	for _, hunk := range hunks(before, after) {
		addSame(before[done:hunk.Start], head, contextLines)
		add(Minus, before[hunk.Start:hunk.End])
		add(Plus, after[hunk.ReplStart:hunk.ReplEnd])
		done = hunk.End
		head = contextLines
	}
	addSame(before[done:], head, 0)
	return lines
}

// hunks returns the ranges of lines that differ. The library gives up after some
// dozens of differences and calls the rest one big change. Long texts are
// therefore split at anchors, and compared piece by piece.
func hunks(before, after []string) []lcs.Diff {
	if len(before) == 0 || len(after) == 0 {
		return []lcs.Diff{{End: len(before), ReplEnd: len(after)}}
	}
	var (
		found []lcs.Diff
		done  anchor
	)
	end := anchor{len(before), len(after)}
	for _, next := range append(anchors(before, after), end) {
		oldPiece := before[done.before:next.before]
		newPiece := after[done.after:next.after]
		if !slices.Equal(oldPiece, newPiece) {
			for _, d := range lcs.DiffLines(oldPiece, newPiece) {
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

// anchors returns lines that occur exactly once on each side. It picks the
// longest series of them that has the same order on both sides, as the
// "patience" diff does.
func anchors(before, after []string) []anchor {
	const shortText = 60
	if len(before)+len(after) <= shortText {
		return nil
	}
	type link struct {
		anchor
		previous *link
	}
	// Of all series of n+1 anchors so far, ends[n] ends the one that stops earliest in after.
	var ends []*link
	oldIndex, newIndex := indexLines(before), indexLines(after)
	for i, line := range before {
		j, found := newIndex[line]
		if !found || j == repeatedLine || oldIndex[line] == repeatedLine {
			continue
		}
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
	if len(ends) == 0 {
		return nil
	}
	series := make([]anchor, 0, len(ends))
	for l := ends[len(ends)-1]; l != nil; l = l.previous {
		series = append(series, l.anchor)
	}
	slices.Reverse(series)
	return series
}

// repeatedLine is the index of a line that occurs more than once.
const repeatedLine = -1

// indexLines maps each line to its index, or to repeatedLine.
func indexLines(lines []string) map[string]int {
	index := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, seen := index[line]; seen {
			index[line] = repeatedLine
		} else {
			index[line] = i
		}
	}
	return index
}
