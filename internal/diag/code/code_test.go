package code

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

// TestTheManualHasEachCodeOnce wants every code in docs/problems.md, and the
// codes of edition 2 in docs/editions.md too.
func TestTheManualHasEachCodeOnce(t *testing.T) {
	const row = "(?m)^\\| `([a-z0-9-]+)` \\|"
	var inProblems, inEditions []Code
	for _, c := range findAll(t, "code.go", `Code = "(.*)"`) {
		inProblems = append(inProblems, c)
		if c.IsNewInEdition2() {
			inEditions = append(inEditions, c)
		}
	}
	for page, want := range map[string][]Code{"problems.md": inProblems, "editions.md": inEditions} {
		got := findAll(t, "../../../docs/"+page, row)
		if !slices.Equal(got, want) {
			t.Errorf("%s explains\n%v\nbut should explain\n%v", page, got, want)
		}
		if len(slices.Compact(got)) != len(want) {
			t.Errorf("%s has a code twice", page)
		}
	}
}

// findAll returns what the pattern's group matches in a file, sorted.
func findAll(t *testing.T, file, pattern string) []Code {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var found []Code
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		found = append(found, Code(match[1]))
	}
	slices.Sort(found)
	return found
}
