package source

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeptBytesAgreeWithGit(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		t.Helper()
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) string {
		t.Helper()
		out, err := exec.Command("git", append([]string{"-C", root, "-c", "core.attributesFile="}, args...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init")
	names := []string{"a.http", "web/a.http", "web/pages/b.http", "web/pages/b.bat"}
	for _, name := range names {
		write(name, "one\r\n")
	}
	patterns := []string{"*", "*.http", "/a.http", "web/*", "web/**", "pages", "pages/", "pages/*", "**/pages/*.bat", "[!a].*", "*.{http,bat}", "#*"}
	settings := []string{"-text", "-text", "binary", "text", "text=auto", "!text", "text eol=crlf", "-diff", "binary text", "\t-diff -text"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var texts []string
		for _, dir := range []string{".", "web"} {
			var text string
			for range r.IntN(4) {
				text += patterns[r.IntN(len(patterns))] + " " + settings[r.IntN(len(settings))] + []string{"\n", "\r\n"}[r.IntN(2)]
			}
			write(dir+"/.gitattributes", text)
			texts = append(texts, text)
		}
		answers := "\n" + git(append([]string{"check-attr", "text"}, names...)...)
		files := New(os.DirFS(root))
		for _, name := range names {
			want := "one\n"
			if strings.Contains(answers, "\n"+name+": text: unset") {
				want = "one\r\n"
			}
			if got, err := files.ReadPayload(name); err != nil || string(got) != want {
				t.Fatalf("with %q, %s is read as %q, %v; want %q", texts, name, got, err, want)
			}
		}
	}
}
