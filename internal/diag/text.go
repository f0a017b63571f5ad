package diag

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// OneLine replaces each run of white space, line ends included, with one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Enumerate joins up to limit items with commas and counts the rest.
func Enumerate(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Count gives "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Printable escapes the characters that would steer a terminal rather than
// show on it. Newlines and tabs stay.
func Printable(text string) string {
	steers := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if steers(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
