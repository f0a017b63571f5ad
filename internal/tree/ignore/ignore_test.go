package ignore

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"platen.dev/platen/internal/tree"
)

func TestAgreesWithGit(t *testing.T) {
	top := t.TempDir()
	root := filepath.Join(top, "infra")
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", top, "-c", "core.excludesFile="}, args...)...)
		out, _ := cmd.Output() // check-ignore fails when nothing is ignored.
		return string(out)
	}
	git("init")
	names := []string{"prod/components/cache/secret_a.yaml", "prod/components/web/pre/job_a.yaml", "dev/flux/kustomization_web.yaml"}
	var paths []string
	for _, name := range names {
		paths = append(paths, "infra/rendered/"+name)
		if err := os.MkdirAll(filepath.Join(root, "rendered", filepath.Dir(name)), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	patterns := []string{
		"cache", "cache/", "/cache", "*.yaml", "secret*", "*secret*", "job_a.yaml/", "rendered", "/rendered", "rendered/", "rendered/*",
		"/rendered/**", "/infra/rendered/**", "infra/rendered/dev", "**/pre", "**/web/**", "rendered/**/job_*", "*", "*/", "de[v]", "# cache", "*.log",
	}
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		var texts []string
		for _, dir := range []string{top, root} {
			var text string
			for range r.IntN(4) {
				text += []string{"", "", "!"}[r.IntN(3)] + patterns[r.IntN(len(patterns))] + []string{"\n", "\r\n"}[r.IntN(2)]
			}
			if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			texts = append(texts, text)
		}
		ignored := git(append([]string{"check-ignore"}, paths...)...)
		for _, name := range names {
			problems := Check(root, &tree.Tree{}, tree.Files{name: nil})
			if want := strings.Contains(ignored, name); problems.HasErrors() != want {
				t.Fatalf("with %q, git ignores %s: %v, but got %v", texts, name, want, problems)
			}
		}
	}
}
