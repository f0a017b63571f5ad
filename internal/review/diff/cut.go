package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"platen.dev/platen/internal/diag"
)

// This file shortens long lines. It cuts what stays the same, so that what changes is seen.

const (
	// longLine is the length, in bytes, beyond which a line is cut.
	longLine = 180
	// aroundChange is how many unchanged bytes stay on each side of a change.
	aroundChange = 40
	// maxPartners bounds the search for the other side of a long line.
	maxPartners = 50
	ellipsis    = "…"
)

// wordPattern matches a word, a number or a version, or else any one character.
var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)[\pL\pN_]+(?:\.[\pL\pN_]+)*|.`) })

func words(text string) []string { return wordPattern().FindAllString(text, -1) }

// cut returns the field with its long lines shortened.
func (f Field) cut() Field {
	f.Before, f.After = cutPair(f.Before, f.After)
	lines := slices.Clone(f.Lines)
	for i, line := range f.Lines {
		if len(line.Text) <= longLine {
			continue
		}
		switch line.Op {
		case Minus:
			lines[i].Text, _ = cutPair(line.Text, partnerOf(f.Lines, i, Plus))
		case Plus:
			_, lines[i].Text = cutPair(partnerOf(f.Lines, i, Minus), line.Text)
		default:
			lines[i].Text = cutEnd(line.Text)
		}
	}
	f.Lines = lines
	return f
}

// partnerOf returns the line that lines[i] most likely changes from or into: the
// nearby line with the given op that shares most of its start and end.
func partnerOf(lines []Line, i int, op Op) string {
	best := ""
	bestShared := 0
	for _, other := range lines[max(0, i-maxPartners):min(len(lines), i+maxPartners)] {
		if other.Op != op {
			continue
		}
		shared := sharedEnds(lines[i].Text, other.Text)
		if best == "" || shared > bestShared {
			best = other.Text
			bestShared = shared
		}
	}
	return best
}

// sharedEnds counts the bytes that two texts have in common at their start and at their end.
func sharedEnds(a, b string) int {
	shorter := min(len(a), len(b))
	start := 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	end := 0
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}

// cutPair shortens the old and the new form of a line. Every change stays, with
// some of the text around it.
func cutPair(before, after string) (string, string) {
	if len(before) <= longLine && len(after) <= longLine {
		return before, after
	}
	oldWords, newWords := words(before), words(after)
	var oldText, newText strings.Builder
	done := 0 // the old words that have been written
	writeSame := func(end, head, tail int) {
		same := cutMiddle(strings.Join(oldWords[done:end], ""), head, tail)
		oldText.WriteString(same)
		newText.WriteString(same)
	}
	head := 0 // No change precedes the first unchanged words, so their start is no context.
	for _, hunk := range hunks(oldWords, newWords) {
		writeSame(hunk.Start, head, aroundChange)
		oldChange, newChange := cutChange(strings.Join(oldWords[hunk.Start:hunk.End], ""), strings.Join(newWords[hunk.ReplStart:hunk.ReplEnd], ""))
		oldText.WriteString(oldChange)
		newText.WriteString(newChange)
		done = hunk.End
		head = aroundChange
	}
	writeSame(len(oldWords), head, 0)
	return oldText.String(), newText.String()
}

// cutChange shortens the two sides of one change. A very long word, such as base64,
// may differ only near its end, so the start that both sides share is cut first.
func cutChange(before, after string) (string, string) {
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	same = runeStart(before, same)
	start := cutMiddle(before[:same], 0, aroundChange)
	return start + cutEnd(before[same:]), start + cutEnd(after[same:])
}

// cutMiddle keeps about head bytes of a text's start and tail bytes of its end.
func cutMiddle(text string, head, tail int) string {
	if len(text) <= head+tail+aroundChange/2 {
		return text
	}
	return text[:runeStart(text, head)] + ellipsis + text[runeStart(text, len(text)-tail):]
}

// cutEnd keeps the start of a long text, and counts the rest.
func cutEnd(text string) string {
	if len(text) <= longLine+aroundChange {
		return text
	}
	end := runeStart(text, longLine)
	return fmt.Sprintf("%s%s (%s)", text[:end], ellipsis, diag.Count(utf8.RuneCountInString(text[end:]), "more character"))
}

// runeStart moves a byte offset back to the start of its character.
func runeStart(text string, offset int) int {
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}
