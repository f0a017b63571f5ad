package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFilesThatPackagesName(t *testing.T) {
	dir := t.TempDir()
	if err := generate(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"man/platen.1":               "platen-render(1)",
		"man/platen-charts-update.1": "--accept-republished",
		"completions/platen.bash":    "__start_platen",
		"completions/platen.fish":    "complete -c platen",
		"completions/_platen":        "#compdef platen",
	} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", name, want, err)
		}
	}
}
