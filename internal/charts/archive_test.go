package charts

import (
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
)

// FuzzUnpack changes the tar stream and not the gzipped bytes, where nearly
// every change would only break the checksum. A change to a tar header breaks
// a checksum too, so the name of an entry is an input of its own.
func FuzzUnpack(f *testing.F) {
	unzipped, err := gzip.NewReader(bytes.NewReader(chartstest.Chart("web", "1.0.0")))
	if err != nil {
		f.Fatal(err)
	}
	stream, err := io.ReadAll(unzipped)
	if err != nil {
		f.Fatal(err)
	}
	for _, name := range []string{"web/a", "./web/a", `web\a`, "web/../../a", "/etc/a", "web/c:/a", "web//a"} {
		f.Add(stream, name)
	}
	f.Fuzz(func(t *testing.T, stream []byte, name string) {
		var zipped bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
		_, _ = zipper.Write(stream)
		_ = zipper.Close()
		archives := [][]byte{stream, zipped.Bytes()}
		if tarAccepts := !strings.Contains(name, "\x00") && !strings.HasSuffix(name, "/"); tarAccepts {
			archives = append(archives, chartstest.Pack(map[string]string{name: ""}))
		}
		for _, archive := range archives {
			files, _ := unpack(archive, &budget{})
			for _, file := range files {
				escapes := path.IsAbs(file.Name) || slices.Contains(strings.Split(file.Name, "/"), "..")
				if escapes || file.Name == "." || file.Name != path.Clean(file.Name) {
					t.Errorf("the file %q is not inside the chart", file.Name)
				}
			}
		}
	})
}
