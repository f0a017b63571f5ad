package fetch

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/source"
)

// Users' locks hold these digests, so the bytes that are hashed must never change.
func TestTheDigestOfATreeIsFixed(t *testing.T) {
	archive, err := pack(lockfile.Git, []source.Item{
		{Name: "sub", Kind: source.UnfetchedItem},
		{Name: "a/é.yaml", Kind: source.FileItem, Data: []byte("x\r\n")},
		{Name: "link", Kind: source.LinkItem, Data: []byte("a")},
	})
	want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("f 9 a/é.yaml 3 x\r\nl 4 link 1 au 3 sub 0 ")))
	if err != nil || archive.Digest != want || Digest(lockfile.Git, archive.Data) != want {
		t.Fatalf("got %s and %s, want %s: %v", archive.Digest, Digest(lockfile.Git, archive.Data), want, err)
	}
	if got := Digest(lockfile.File, archive.Data); got != "" {
		t.Errorf("a tree passes for a file, as %s", got)
	}
}
