package diag

import "strings"

// Closest returns the candidate that word is most likely a misspelling of, or
// "" if none is close. The result does not depend on the candidates' order.
func Closest(word string, candidates []string) string {
	// One slip is allowed in a short word, up to three in a long one.
	best := ""
	bestDistance := 2 + min(len(word)/6, 2)
	if len(word) < 3 {
		bestDistance = 1
	}
	for _, candidate := range candidates {
		if candidate == word {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(candidate))
		winsTie := d == bestDistance && best != "" && candidate < best
		if d < bestDistance || winsTie {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Suggest returns the hint "did you mean X?" if a candidate is close to word,
// and otherwise fallback.
func Suggest(word string, candidates []string, fallback string) string {
	if closest := Closest(word, candidates); closest != "" {
		return "did you mean " + closest + "?"
	}
	return fallback
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	const far = 100
	if len(a) > len(b)+3 || len(b) > len(a)+3 {
		return far
	}
	// These are the last three rows of the usual table of edit distances.
	before := make([]int, len(b)+1)
	previous := make([]int, len(b)+1)
	current := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			current[j] = min(replace, previous[j]+1, current[j-1]+1)
			isSwap := i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]
			if isSwap {
				current[j] = min(current[j], before[j-2]+1)
			}
		}
		before, previous, current = previous, current, before
	}
	return previous[len(b)]
}
