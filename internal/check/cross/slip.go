package cross

import (
	"slices"
	"strings"
)

// isSlip reports whether two different names are so alike that one must be a slip for
// the other. That is so if they differ only in case and punctuation, or by one letter
// that is added, dropped, changed or swapped with its neighbour.
//
// Names that differ in a digit or in a short word are siblings, as db-1 and db-2 or
// app-ro and app-rw are. With other evidence of a mistake, a shorter word will do.
func isSlip(a, b string, hasEvidence bool) bool {
	if a == b {
		return false
	}
	if bare(a) == bare(b) {
		// Punctuation between digits has a meaning: 1-12 is not 11-2.
		return slices.Equal(numbersIn(a), numbersIn(b))
	}
	if len(a) < len(b) {
		a, b = b, a
	}
	start := 0
	for start < len(b) && a[start] == b[start] {
		start++
	}
	restA, restB := a[start:], b[start:]
	isAdded := restA[1:] == restB
	isChanged := restB != "" && restA[1:] == restB[1:] && isLetter(restB[0])
	isSwapped := len(restB) > 1 && len(restA) > 1 && restA[0] == restB[1] && restA[1] == restB[0] && restA[2:] == restB[2:]
	switch length := wordLength(a, start); {
	case isSwapped:
		return length >= 3 && isLetter(restB[0])
	case hasEvidence:
		return length >= 3 && (isAdded || isChanged)
	default:
		return length >= 5 && (isAdded || isChanged)
	}
}

// wordLength returns the length of the run of letters that holds the byte at index i.
func wordLength(text string, i int) int {
	if !isLetter(text[i]) {
		return 0
	}
	start, end := i, i
	for start > 0 && isLetter(text[start-1]) {
		start--
	}
	for end < len(text) && isLetter(text[end]) {
		end++
	}
	return end - start
}

// bare returns a name in lower case and without hyphens, underscores and dots.
func bare(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '.' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func numbersIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' })
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// spellings finds the names that may be one slip away from another, without comparing
// it with all of them. It holds each name under each of its shortenings. Two names
// that are one slip apart have a shortening in common.
type spellings map[string][]string

func (s spellings) add(name string) {
	for _, short := range shortenings(name) {
		s[short] = append(s[short], name)
	}
}

// near returns, sorted, names among which are all those that are one slip away.
func (s spellings) near(name string) []string {
	var names []string
	for _, short := range shortenings(name) {
		names = append(names, s[short]...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// shortenings returns the bare name, and that name without each of its letters in turn.
func shortenings(name string) []string {
	whole := bare(name)
	all := []string{whole}
	for i := range len(whole) {
		if isLetter(whole[i]) {
			all = append(all, whole[:i]+whole[i+1:])
		}
	}
	return all
}
