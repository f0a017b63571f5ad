package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCuttingKeepsEveryChange(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 3))
		separator := []string{",", " ", "é", ""}[seed%4]
		before := make([]string, 50+random.IntN(500))
		for i := range before {
			before[i] = fmt.Sprint("same", i)
		}
		after := slices.Clone(before)
		// Without spaces or commas the line is one word, of which only the first change is seen.
		changes := 1
		if separator == "," || separator == " " {
			changes = 3
		}
		places := random.Perm(len(before))[:changes]
		for _, i := range places {
			before[i] = fmt.Sprint("old", i, "x")
			after[i] = fmt.Sprint("new", i, "x")
		}
		oldText, newText := cutPair(strings.Join(before, separator), strings.Join(after, separator))
		for _, i := range places {
			if !strings.Contains(oldText, before[i]) || !strings.Contains(newText, after[i]) {
				t.Fatalf("seed %d: %s is cut from %q", seed, after[i], newText)
			}
		}
		if len(newText) > 400 || !utf8.ValidString(oldText+newText) {
			t.Fatalf("seed %d: got %q", seed, newText)
		}
	}
}
