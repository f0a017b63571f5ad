package ignore

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/sourceignore"

	"platen.dev/platen/internal/tree"
)

// TestAgreesWithFlux compares CheckFlux with the calls by which source-controller
// filters a checkout.
func TestAgreesWithFlux(t *testing.T) {
	top := t.TempDir()
	folders := []string{".", "infra", "infra/rendered/prod"}
	if err := os.MkdirAll(filepath.Join(top, folders[2]), 0o777); err != nil {
		t.Fatal(err)
	}
	existing := &tree.Tree{Foreign: map[string]tree.Foreign{"prod/.sourceignore": {}}}
	names := []string{"prod/components/cache/secret_a.yaml", "prod/components/web/pre/job_a.yaml", "dev/flux/kustomization_web.yaml"}
	patterns := []string{
		"cache", "cache/", "*.yaml", "job_a.yaml/", "/rendered", "rendered/*", "/rendered/prod/", "/infra/rendered/**", "**/pre", "/components/web",
		"*", "/*", "/[!r]*", "/[^r]*", "# cache", " ", "de[v", "\ufeff*",
	}
	r := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		var texts []string
		for _, dir := range folders {
			var text string
			for range r.IntN(4) {
				text += []string{"", "!"}[r.IntN(2)] + patterns[r.IntN(len(patterns))] + []string{"\n", "\r\n"}[r.IntN(2)]
			}
			if err := os.WriteFile(filepath.Join(top, dir, ".sourceignore"), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			texts = append(texts, text)
		}
		loaded, err := sourceignore.LoadIgnorePatterns(top, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			want := sourceignore.NewMatcher(loaded).Match(strings.Split("infra/rendered/"+name, "/"), false)
			problems := CheckFlux(os.DirFS(top), "infra", existing, tree.Files{name: nil})
			if problems.HasErrors() != want {
				t.Fatalf("with %q, Flux hides %s: %v, but got %v", texts, name, want, problems)
			}
		}
	}
}
