package source

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n"

func TestGapIsReportedAlthoughTheReaderDropsTheError(t *testing.T) {
	files := New(fstest.MapFS{"boards/own/a.json": text("{}"), "boards/shared": link("../nowhere")})
	var memo Memo[string, int]
	load := func(files *FS) int {
		// Like CUE, fs.Glob passes over what it cannot list.
		matches, _ := fs.Glob(struct{ fs.FS }{files}, "boards/*/*.json")
		return len(matches)
	}
	at := diag.Position{File: "web.cue", Line: 3}
	effect := diag.List{diag.Errorf(code.InvalidCUE, at, "undefined field")}
	// The second view only shares the work of the first.
	for _, view := range []*FS{files.Tracked(), files.Tracked()} {
		memo.Do(view, "boards", load)
		got := view.WithGaps(effect, at)
		if len(got) != 1 || got[0].Code != code.IncompleteInput || got[0].Position != at || got[0].Message != "boards/shared: a link to ../nowhere, which does not exist" {
			t.Errorf("got %v", got)
		}
	}
	if got := files.Tracked().WithGaps(effect, at); len(got) != 1 || got[0].Code != code.InvalidCUE {
		t.Errorf("a view that met no gap: got %v", got)
	}
}

func TestStandInsAreKnownByTheirBytes(t *testing.T) {
	for contents, want := range map[string]bool{
		lfsPointer: true,
		"version https://git-lfs.github.com/spec/v1\r\noid sha256:4d7a\r\nsize 1\r\n": true,
		"\x00GITCRYPT\x00ciphertext":         true,
		"A pointer reads:\n" + lfsPointer:    false,
		"version https://git-lfs.github.com": false,
	} {
		view := New(fstest.MapFS{"a": text(contents)}).Tracked()
		if got := view.Lacks("a"); got != want || len(view.WithGaps(nil, diag.Position{})) > 0 {
			t.Errorf("%q: Lacks = %v, and it must report nothing", contents, got)
		}
		if _, err := view.ReadRaw("a"); IsGap(err) != want {
			t.Errorf("%q: got %v", contents, err)
		}
	}
}
