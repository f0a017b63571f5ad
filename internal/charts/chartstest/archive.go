// Package chartstest packs charts and serves them on loopback, for tests.
package chartstest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Pack returns a gzipped archive with exactly these entries.
func Pack(entries map[string]string) []byte {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	writer := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		must(writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(entries[name]))}))
		_, err := writer.Write([]byte(entries[name]))
		must(err)
	}
	must(writer.Close())
	must(zipper.Close())
	return packed.Bytes()
}

// Chart returns the archive of a chart that renders one ConfigMap. More files,
// or other contents, are given as pairs of a name and a text.
func Chart(name, version string, files ...string) []byte {
	entries := map[string]string{
		name + "/Chart.yaml":  Metadata(name, version),
		name + "/values.yaml": "greeting: hello\n",
		name + "/templates/settings.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}
data:
  greeting: {{ .Values.greeting }}
  version: {{ .Chart.Version | quote }}
`,
	}
	for pair := range slices.Chunk(files, 2) {
		entries[name+"/"+pair[0]] = pair[1]
	}
	return Pack(entries)
}

// Zeros returns a small archive with one file of so many MiB.
func Zeros(name string, mebibytes int) []byte {
	zip := func(data []byte) []byte {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, err := zipper.Write(data)
		must(errors.Join(err, zipper.Close()))
		return packed.Bytes()
	}
	var header bytes.Buffer
	must(tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(mebibytes) << 20}))
	// Gzip streams can be concatenated, so one MiB is compressed once and repeated.
	// The extra MiB of zeros is tar's end marker.
	mebibyte := zip(make([]byte, 1<<20))
	return append(zip(header.Bytes()), bytes.Repeat(mebibyte, mebibytes+1)...)
}

// Metadata returns the least that a Chart.yaml must say.
func Metadata(name, version string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
