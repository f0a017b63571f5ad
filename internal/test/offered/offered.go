// Package offered compares what this build offers its users with the list that a release stored.
package offered

import (
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record-release", false, "write the lists that a new release's folder lacks")

// Set holds one line for each thing on offer, such as a flag or a JSON key.
type Set map[string]bool

// Add adds the line that consists of words.
func (s Set) Add(words ...string) { s[strings.Join(words, " ")] = true }

// WantAll fails the test for each line of the stored file that s lacks, and returns the stored lines.
func (s Set) WantAll(t *testing.T, file string) Set {
	t.Helper()
	stored := s.Stored(t, file)
	for _, line := range stored.sorted() {
		if !s[line] {
			t.Errorf("%s: no longer offered: %s", file, line)
		}
	}
	return stored
}

// Stored returns the lines of file. Under -record-release it first writes s to a
// file that is missing. A file that exists is never rewritten.
func (s Set) Stored(t *testing.T, file string) Set {
	t.Helper()
	data, err := os.ReadFile(file)
	if *record && errors.Is(err, fs.ErrNotExist) {
		data = []byte(strings.Join(s.sorted(), "\n") + "\n")
		err = os.WriteFile(file, data, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	stored := Set{}
	for line := range strings.Lines(string(data)) {
		stored.Add(strings.TrimSuffix(line, "\n"))
	}
	return stored
}

func (s Set) sorted() []string { return slices.Sorted(maps.Keys(s)) }
