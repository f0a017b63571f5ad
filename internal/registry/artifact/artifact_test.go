package artifact

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"testing"
)

// FuzzUnpack changes the tar stream and not the gzipped bytes, where nearly
// every change would only break the checksum.
func FuzzUnpack(f *testing.F) {
	packed, err := Pack(map[string][]byte{"dev/web/a.yaml": []byte("a: 1\n"), "../b": nil, "/c": nil}, Origin{})
	if err != nil {
		f.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed.Layer.Data))
	if err != nil {
		f.Fatal(err)
	}
	stream, err := io.ReadAll(unzipped)
	if err != nil {
		f.Fatal(err)
	}
	for _, name := range []string{"dev/web/a.yaml", "./a", "a/../../b", "/etc/a"} {
		f.Add(stream, name)
	}
	f.Fuzz(func(t *testing.T, stream []byte, name string) {
		var zipped bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
		_, _ = zipper.Write(stream)
		_ = zipper.Close()
		unpackInside(t, stream)
		unpackInside(t, zipped.Bytes())

		packed, err := Pack(map[string][]byte{name: stream}, Origin{})
		if err != nil {
			return // Tar has no way to store this name.
		}
		files := unpackInside(t, packed.Layer.Data)
		if data, found := files[name]; fs.ValidPath(name) && (!found || !bytes.Equal(data, stream)) {
			t.Errorf("the file %q was not unpacked as it was packed", name)
		}
	})
}

// unpackInside unpacks a layer, and fails the test if a path leaves the root.
func unpackInside(t *testing.T, layer []byte) map[string][]byte {
	t.Helper()
	files, _ := Unpack(layer)
	for name := range files {
		if !fs.ValidPath(name) {
			t.Errorf("the file %q is outside the artifact", name)
		}
	}
	return files
}
