package gitrepo

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAttributesAgreeWithGit(t *testing.T) {
	patterns := []string{
		"*", "*.yaml", "a.yaml", "/a.yaml", "rendered", "rendered/", "rendered/*", "rendered/**", "/rendered/**/*.yaml",
		"**/dev/*", "dev/**", "**", "[ab].y?ml", "*.{yaml,json}", `"with space.yaml"`, "# *", "rendered/dev/a.yaml/**",
	}
	settings := []string{"filter=one", "filter=two diff=two", "-filter", "!filter", "text", "secret", "secret -filter", "-filter secret"}
	names := []string{"a.yaml", "rendered/a.yaml", "rendered/dev/a.yaml", "rendered/dev/b.json", "rendered/dev/with space.yaml", "other/dev/b.yaml"}
	files := []string{".gitattributes", "rendered/.gitattributes", "rendered/dev/.gitattributes", ".git/info/attributes"}

	c := newCheckout(t)
	repo := c.open(".")
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		written := map[string]string{}
		for _, name := range files {
			lines := []string{}
			if name == ".gitattributes" {
				lines = append(lines, "[attr]secret filter=crypt diff=crypt")
			}
			for range random.IntN(3) {
				lines = append(lines, patterns[random.IntN(len(patterns))]+"\t"+settings[random.IntN(len(settings))])
			}
			lineEnd := []string{"\n", "\r\n"}[random.IntN(2)]
			written[name] = strings.Join(lines, lineEnd) + lineEnd
			file := filepath.Join(c.dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(written[name]), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		want, err := repo.filtersOf(t.Context(), names)
		if err != nil {
			t.Fatal(err)
		}
		own := &attributes{repo: repo}
		for i, name := range names {
			if got := own.filter(name); got != want[i] {
				t.Fatalf("%s: got %q, but git says %q, with %q", name, got, want[i], written)
			}
		}
	}
}
