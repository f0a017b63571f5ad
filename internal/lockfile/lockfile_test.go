package lockfile

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/spec"
)

func entry(name, resolved string) Entry {
	return Entry{Repo: "oci://registry.example/charts", Name: name, Version: ">=1, <3", Resolved: resolved, Digest: "sha256:" + strings.Repeat(resolved[:1], 64)}
}

func accept(Entry) error { return nil }

func TestRoundTrip(t *testing.T) {
	for _, want := range [][]Entry{nil, {entry(`"a\ #ü`, "1.0.0"), entry("null", "1.10"), entry("web", "2.0.0+b")}} {
		reversed := slices.Clone(want)
		slices.Reverse(reversed)
		got, problems := Parse(Format(reversed), accept)
		if len(problems) > 0 || !slices.Equal(slices.SortedFunc(maps.Values(got), Compare), want) || string(Format(want)) != string(Format(reversed)) {
			t.Errorf("got %v, %v from %s", got, problems, Format(reversed))
		}
	}
}

func TestOnlySourcesRaiseTheFormat(t *testing.T) {
	chart := entry("web", "1.0.0")
	git := SourceKey(spec.Remote{URL: "git@example.com:web.git", Ref: "1.10"}).Entry(strings.Repeat("1", 40), chart.Digest)
	file := SourceKey(spec.Remote{URL: "https://example.com/install.yaml?v=1"}).Entry("", chart.Digest)
	if git.Name != "web" || file.Name != "install.yaml" {
		t.Errorf("the names are %q and %q", git.Name, file.Name)
	}
	for format, want := range map[string][]Entry{"format: 1\n": {chart}, "format: 2\n": {chart, git, file}} {
		text := Format(want)
		got, problems := Parse(text, accept)
		if len(problems) > 0 || !slices.Equal(slices.SortedFunc(maps.Values(got), Compare), want) || !strings.Contains(string(text), format) {
			t.Errorf("got %v, %v from %s", got, problems, text)
		}
	}
}

func TestUpdatesOfNeighboursMerge(t *testing.T) {
	dir := t.TempDir()
	for name, versions := range map[string][2]string{"base": {"1.0.0", "1.0.0"}, "ours": {"2.0.0", "1.0.0"}, "theirs": {"1.0.0", "2.0.0"}} {
		if err := os.WriteFile(filepath.Join(dir, name), Format([]Entry{entry("a", versions[0]), entry("b", versions[1])}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	merged, err := exec.Command("git", "-C", dir, "merge-file", "--stdout", "ours", "base", "theirs").Output()
	if err != nil || string(merged) != string(Format([]Entry{entry("a", "2.0.0"), entry("b", "2.0.0")})) {
		t.Fatalf("%v: %s", err, merged)
	}
}

func TestBadFiles(t *testing.T) {
	good := string(Format([]Entry{entry("web", "1.0.0")}))
	last := good[strings.LastIndex(good, "- {"):]
	for text, want := range map[string]string{
		good + last: "",
		good + strings.Replace(last, "1.0.0", "2.0.0", 1): "platen.lock:6:1: web >=1, <3 is locked twice, in different ways",
		good + "<<<<<<< HEAD\n":                           "platen.lock:6:1: the file has a merge conflict",
		"format: 3\ncharts: {other: shape}\n":             "platen.lock:1:1: the file has format 3, and this platen reads format 2",
		"":                                                "platen.lock: the file is damaged: it does not say `format: 1`",
		"format: 1\n":                                     "platen.lock: the file is damaged: it has no list of charts",
		good[:len(good)-20]:                               "platen.lock:5:1: the file is damaged",
		strings.Replace(good, "resolved", "resolve", 1):  "platen.lock:5:1: an entry needs repo, name, version, resolved and digest, once each",
		strings.Replace(good, "sha256:1", "sha256:/", 1): "platen.lock:5:1: the digest of web is not sha256: and 64 hexadecimal digits",
	} {
		_, problems := Parse([]byte(text), accept)
		if got, _, _ := strings.Cut(problems.Error(), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
