package tree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const web = "prod/components/web/"

func generated(text string) []byte { return Generate("test", map[string]any{"text": text}) }

func encrypted(mac string) []byte {
	return []byte("{apiVersion: v1, kind: Secret, sops: {mac: " + mac + "}}")
}

func read(t *testing.T, root string) *Tree {
	t.Helper()
	existing, err := Read(t.Context(), os.DirFS(root))
	if err != nil {
		t.Fatal(err)
	}
	return existing
}

func stage(t *testing.T, root string, wanted Files) *Staged {
	t.Helper()
	existing := read(t, root)
	if problems := existing.Obstacles(wanted); len(problems) > 0 {
		t.Fatal(problems)
	}
	staged, err := Stage(t.Context(), root, existing, Compare(existing.Files, wanted))
	if err != nil {
		t.Fatal(err)
	}
	return staged
}

func write(t *testing.T, root string, wanted Files) {
	t.Helper()
	if err := stage(t, root, wanted).Commit(); err != nil {
		t.Fatal(err)
	}
	got := read(t, root)
	if diff := cmp.Diff(wanted, got.Files); diff != "" || got.Interrupted || len(got.Foreign) > 0 {
		t.Fatalf("interrupted %v, foreign %v, difference %s", got.Interrupted, got.Foreign, diff)
	}
}

func versions() (before, after Files) {
	return Files{
			web + IndexName:                         Index("test", []string{"a.yaml", "secret_old.yaml"}),
			web + "a.yaml":                          generated("old"),
			web + "secret_old.yaml":                 encrypted("old"),
			"prod/components/gone/" + IndexName:     Index("test", []string{"secret_gone.yaml"}),
			"prod/components/gone/secret_gone.yaml": encrypted("gone"),
			"prod/flux/kustomization_gone.yaml":     generated("gone"),
		}, Files{
			web + IndexName:                    Index("test", []string{"a.yaml", "secret_new.yaml"}),
			web + "a.yaml":                     generated("new"),
			web + "secret_new.yaml":            encrypted("new"),
			"prod/components/new/" + IndexName: Index("test", []string{"b.yaml"}),
			"prod/components/new/b.yaml":       generated("b"),
			"prod/flux/kustomization_new.yaml": generated("new"),
		}
}

// Wherever a commit stops, every file is whole and still known as platen's,
// the tree says that it is unfinished, and either version can be written next.
func TestCommitCanBeStoppedAnywhere(t *testing.T) {
	before, after := versions()
	for done := range len(Compare(before, after)) + 1 {
		for _, next := range []Files{before, after} {
			root := t.TempDir()
			write(t, root, before)
			staged := stage(t, root, after)
			if err := staged.apply(inTurns(staged.changes)[:done]); err != nil {
				t.Fatal(err)
			}
			stopped := read(t, root)
			if !stopped.Interrupted || len(stopped.Foreign) > 0 {
				t.Fatalf("after %d changes: interrupted %v, foreign %v", done, stopped.Interrupted, stopped.Foreign)
			}
			for name, data := range stopped.Files {
				if !sameText(data, before[name]) && !sameText(data, after[name]) {
					t.Fatalf("after %d changes, %s is %q", done, name, data)
				}
			}
			write(t, root, next)
		}
	}
}

func TestCancelledStagingChangesNothing(t *testing.T) {
	before, after := versions()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	root := t.TempDir()
	if _, err := Stage(ctx, root, &Tree{}, Compare(nil, before)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if entries, _ := os.ReadDir(root); len(entries) > 0 {
		t.Errorf("left behind: %v", entries)
	}
	write(t, root, before)
	existing := read(t, root)
	if _, err := Stage(ctx, root, existing, Compare(before, after)); err == nil || !cmp.Equal(existing, read(t, root)) {
		t.Errorf("error %v, difference %s", err, cmp.Diff(existing, read(t, root)))
	}
}

func TestLockMakesTheSecondWait(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "cue.mod"), 0o777); err != nil {
		t.Fatal(err)
	}
	unlock, err := Lock(t.Context(), root, func() { t.Error("the first had to wait") })
	if err != nil {
		t.Fatal(err)
	}
	waited := false
	second, err := Lock(t.Context(), root, func() { waited = true; unlock() })
	if err != nil || !waited {
		t.Fatalf("waited %v, error %v", waited, err)
	}
	second()
}
