package tree

import (
	"bytes"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/spec"
)

func TestLargeFilesAreReadAndHashedByTheirContents(t *testing.T) {
	large := marker + strings.Repeat(" ", largeFile)
	want := Files{"a/flux/a.yaml": []byte(large + "a"), "b/flux/a.yaml": []byte(large + "a"), "c/flux/a.yaml": []byte(large + "b")}
	disk := fstest.MapFS{}
	for name, data := range want {
		disk[Dir+"/"+name] = &fstest.MapFile{Data: data}
	}
	got, err := Read(t.Context(), disk)
	if err != nil || !maps.EqualFunc(got.Files, want, bytes.Equal) || got.Files.Digest() != want.Digest() {
		t.Fatalf("the files are not read as they are: %v", err)
	}
	got.Files["b/flux/a.yaml"] = got.Files["a/flux/a.yaml"][:len(large)]
	if got.Files.Digest() == want.Digest() {
		t.Error("a file has the digest of a longer one at the same address")
	}
}

func TestAPartIsReadAloneUnlessAWriterWasInterrupted(t *testing.T) {
	disk := fstest.MapFS{Dir + "/dev/flux/a.yaml": {Data: []byte(marker)}, Dir + "/prod/flux/a.yaml": {Data: []byte(marker)}}
	selection, _ := spec.ParseSelection([]string{"d*/web"}, nil)
	for _, want := range []string{"dev/flux/a.yaml", "dev/flux/a.yaml prod/flux/a.yaml"} {
		part, err := ReadPart(t.Context(), disk, OfClusters(selection))
		if got := strings.Join(part.Files.Paths(), " "); err != nil || got != want {
			t.Errorf("read %s, want %s: %v", got, want, err)
		}
		disk[Dir+"/"+stagingName+"/.gitignore"] = &fstest.MapFile{}
	}
}
