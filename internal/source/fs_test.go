package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func text(content string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(content)} }

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func TestReadFileEvensOutTextOnly(t *testing.T) {
	for saved, want := range map[string]string{
		"a\nb\n":             "a\nb\n",
		"\ufeffa\r\nb\r\n":   "a\nb\n",
		"a\r\nb\n":           "a\nb\n",
		"a\r\n\x00":          "a\r\n\x00",
		"progress\rdone\r\n": "progress\rdone\r\n",
	} {
		files := New(fstest.MapFS{"a": text(saved)})
		clean, _ := files.ReadFile("a")
		if raw, _ := files.ReadRaw("a"); string(clean) != want || string(raw) != saved {
			t.Errorf("%q: got %q and raw %q", saved, clean, raw)
		}
	}
}

func TestReadsStayInsideTheRoot(t *testing.T) {
	files := New(fstest.MapFS{
		"common/a.yaml":   text("a"),
		"web/common":      link("../common"),
		"web/out":         link("../../elsewhere"),
		"web/absolute":    link("/elsewhere"),
		"web/loop":        link("loop"),
		"web/up":          link(".."),
		"rendered/a.yaml": text("output"),
		".git/config":     text("credentials"),
	})
	if data, err := files.ReadFile("web/common/a.yaml"); err != nil || string(data) != "a" {
		t.Errorf("a link within the root: %q, %v", data, err)
	}
	for name, want := range map[string]string{
		"web/out/a":       "a link leads out of the repository",
		"web/up/web/out":  "a link leads out of the repository",
		"web/absolute":    "absolute target",
		"web/loop":        "links form a loop",
		"../a":            "leaves the repository",
		"rendered/a.yaml": "does not exist",
		".git/config":     "does not exist",
		"Common/a.yaml":   "does not exist",
		"common":          "a folder",
	} {
		if _, err := files.ReadFile(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if _, err := files.Glob("web/out/*.yaml"); err == nil {
		t.Error("a glob passes over a link that leaves the root")
	}
}

func TestLargeFileIsRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "huge.yaml")
	if err := errors.Join(os.WriteFile(name, nil, 0o666), os.Truncate(name, MaxFileSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := New(os.DirFS(dir)).ReadFile("huge.yaml"); err == nil || err.Error() != "huge.yaml: larger than the limit of 64 MiB" {
		t.Errorf("got %v", err)
	}
}

func TestDigestCoversWhatSharedWorkLookedAt(t *testing.T) {
	before := fstest.MapFS{"chart/a.yaml": text("a"), "other/b": text("b")}
	files := New(before)
	var memo Memo[string, int]
	load := func(files *FS) int {
		matches, _ := files.Glob("chart/*.yaml")
		_, _ = files.ReadFile(matches[0])
		_, _ = files.Stat("values.yaml")
		return len(matches)
	}
	memo.Do(files.Tracked(), "chart", load)
	second := files.Tracked()
	memo.Do(second, "chart", load)
	for name, matters := range map[string]bool{"chart/a.yaml": true, "chart/new.yaml": true, "values.yaml": true, "other/b": false} {
		after := fstest.MapFS{"chart/a.yaml": text("a"), "other/b": text("b")}
		after[name] = text("edited")
		if changed := New(after).Digest(second.Accesses()) != files.Digest(second.Accesses()); changed != matters {
			t.Errorf("after writing %s, changed = %v", name, changed)
		}
	}
}
