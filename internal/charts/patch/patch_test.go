package patch

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/go-cmp/cmp"
)

type texts = map[string]string

func apply(before texts, patch string) (texts, string) {
	files := map[string][]byte{}
	for name, text := range before {
		files[name] = []byte(text)
	}
	problems := Apply(files, "web 1.0.0", "p.diff", []byte(patch))
	after := texts{}
	for name, data := range files {
		after[name] = string(data)
	}
	return after, problems.Error()
}

const (
	header = "--- a/f\n+++ b/f\n"
	change = header + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
)

var oneFileCases = map[string]struct{ before, patch, after string }{
	"moved":               {"x\ny\na\nb\nc\n", change, "x\ny\na\nB\nc\n"},
	"twice, but in place": {"a\nb\nc\na\nb\nc\n", change, "a\nB\nc\na\nb\nc\n"},
	"CRLF in the chart":   {"a\r\nb\r\nc\r\n", change, "a\r\nB\nc\r\n"},
	"no newline in patch": {"a\n", header + "@@ -1 +1 @@\n-a\n+b", "b\n"},
	"no newline in chart": {"a", header + "@@ -1 +1,2 @@\n a\n+b\n", "a\nb\n"},
	"trimmed context":     {"a\n\nb\n", header + "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", "a\n\nB\n"},
	"mail":                {"a\nb\nc\n", "Subject: x\n\n- why\n---\n f | 2\n\ndiff --git a/f b/f\n" + change + "-- \n2.50.0\n", "a\nB\nc\n"},
	"document marker":     {"---\na\n", header + "@@ -1,2 +1 @@\n----\n a\n", "a\n"},
}

func TestOneFile(t *testing.T) {
	for name, c := range oneFileCases {
		if after, problems := apply(texts{"f": c.before}, c.patch); problems != "" || after["f"] != c.after {
			t.Errorf("%s: got %q, %s", name, after["f"], problems)
		}
	}
}

func TestAddDeleteRename(t *testing.T) {
	after, problems := apply(texts{"old": "a\n", "gone": "b\n"}, `diff --git a/files/new b/files/new
new file mode 100644
--- /dev/null
+++ b/files/new
@@ -0,0 +1 @@
+c
diff --git a/gone b/gone
deleted file mode 100644
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-b
diff --git a/old b/moved
similarity index 100%
rename from old
rename to moved
`)
	if diff := cmp.Diff(texts{"files/new": "c\n", "moved": "a\n"}, after); diff != "" || problems != "" {
		t.Error(diff, problems)
	}
}

func TestPaths(t *testing.T) {
	for _, names := range [][2]string{{"web.orig/templates/f", "web/templates/f"}, {"templates/f.orig", "templates/f"}, {"./templates/f", "./templates/f"}} {
		after, problems := apply(texts{"templates/f": "a\n", "f": "a\n"}, fmt.Sprintf("--- %s\t2024-01-01\n+++ %s\t2024-01-01\n@@ -1 +1 @@\n-a\n+b\n", names[0], names[1]))
		if problems != "" || after["templates/f"] != "b\n" || after["f"] != "a\n" {
			t.Error(names, after, problems)
		}
	}
}

func TestFailures(t *testing.T) {
	const hunk = "p.diff:3:1: hunk 1 (@@ -1,3 +1,3 @@) does not apply to f of web 1.0.0: "
	for _, c := range []struct{ before, patch, want string }{
		{"a\nb\nC\n", change, hunk + "the lines that it expects are not there"},
		{"a\nB\nc\n", change, hunk + "the file already has this change"},
		{"x\na\nb\nc\na\nb\nc\n", change, hunk + "it has moved, and fits in 2 places"},
		{"a\nb\nc\n", change + "@@ -9 +9 @@\n-y\n+z\n", "p.diff:8:1: hunk 2 (@@ -9,1 +9,1 @@) does not apply"},
		{"a\nb\n", header + "@@ -1 +1,2 @@\n a\n+b\n", "p.diff:3:1: hunk 1 (@@ -1,1 +1,2 @@) does not apply to f of web 1.0.0: the file already has this change"},
		{"a\n", header + "@@ -1,0 +2 @@\n+b\n", "p.diff:3:1: hunk 1 (@@ -1,0 +2,1 @@) does not apply to f of web 1.0.0: it has no context"},
		{"a\nb\nc\n", change + "+by hand\n", "p.diff:8:1: not a valid unified diff: this line belongs to no hunk"},
		{"a\nb\nc\n", change + header + "@@\n-a\n+b\n", "p.diff:10:1: not a valid unified diff: this line belongs to no hunk"},
		{"a\nb\nc\n", header + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n", "p.diff:4:1: not a valid unified diff: hunk header miscounts lines"},
		{"a\n", "replicas: 2\n", "p.diff: the file holds no unified diff"},
		{"a\n", "--- a/x/y/f\n+++ b/x/y/f\n@@ -1 +1 @@\n-a\n+b\n", "p.diff:3:1: the patch changes x/y/f, which web 1.0.0 does not have\n  hint: paths start at the chart's folder: did you mean f?"},
		{"a\n", "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n", "p.diff:3:1: the patch adds f, which web 1.0.0 already has"},
		{"a\n", "--- /dev/null\n+++ b/../f\n@@ -0,0 +1 @@\n+a\n", `p.diff:3:1: the path "../f" is outside the chart`},
		{"a\nb\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "p.diff:3:1: the patch deletes f, which has other contents"},
		{"a\n", "diff --git a/f b/f\nindex 1111111..2222222 100644\nBinary files a/f and b/f differ\n", "p.diff: the change to f is binary"},
	} {
		if _, problems := apply(texts{"f": c.before}, c.patch); !strings.HasPrefix(problems, c.want) {
			t.Errorf("got %q\nwant %q", problems, c.want)
		}
	}
}

func FuzzApply(f *testing.F) {
	for _, c := range oneFileCases {
		f.Add(c.before, c.patch)
	}
	f.Add("a\nb\nc\n", change+"@@ -9 +9 @@\n-y\n+z\n")
	f.Add("a\n", "--- /dev/null\n+++ b/../f\n@@ -0,0 +1 @@\n+a\n")
	f.Add("a\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n")
	f.Add("a\n", "diff --git a/f b/g\nsimilarity index 100%\nrename from f\nrename to g\n")
	f.Add("a\n", "diff --git a/f b/f\nindex 1111111..2222222 100644\nBinary files a/f and b/f differ\n")
	f.Fuzz(func(t *testing.T, before, patch string) {
		after, _ := apply(texts{"f": before}, patch)
		for name := range after {
			if !fs.ValidPath(name) {
				t.Errorf("the patch wrote %q, which is outside the chart", name)
			}
		}
	})
}

func TestAnyDiffLeadsToItsResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"a\n", "b\n", "\n", "--- x\n", "++ y\n", "@@ -1 +1 @@\n", "- z\n"}
	for range 2000 {
		lines := make([]string, random.IntN(40))
		for i := range lines {
			lines[i] = words[random.IntN(len(words))]
		}
		before := strings.Join(lines, "") + []string{"", "end"}[random.IntN(2)]
		for range 1 + random.IntN(4) {
			i := random.IntN(len(lines) + 1)
			lines = slices.Replace(lines, i, min(i+random.IntN(2), len(lines)), words[random.IntN(len(words))])
		}
		want := strings.Join(lines, "") + []string{"", "end"}[random.IntN(2)]
		patch := udiff.Unified("a/f", "b/f", before, want)
		if after, problems := apply(texts{"f": before}, patch); before != want && (problems != "" || after["f"] != want) {
			t.Fatalf("%q with\n%s\ngives %q, %s", before, patch, after["f"], problems)
		}
	}
}
