// Package artifact packs files into the OCI artifact that Flux's OCIRepository
// takes, and unpacks such artifacts.
package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"time"

	"platen.dev/platen/internal/registry"
)

const (
	configType = "application/vnd.cncf.flux.config.v1+json"
	layerType  = "application/vnd.cncf.flux.content.v1.tar+gzip"

	revisionKey = "org.opencontainers.image.revision"

	maxUnpackedSize = 1 << 30
)

// Origin says where an artifact is from. Empty fields get no annotation.
type Origin struct {
	// Source is the URL of the git repository.
	Source string
	// Revision is BRANCH@sha1:COMMIT, or sha1:COMMIT.
	Revision string
	// Created is the time of that commit. The time of the build would give the
	// same files another digest each time.
	Created time.Time
	// IsDirty is set if the sources were not those of the commit.
	IsDirty bool
}

func (o Origin) annotations() map[string]string {
	annotations := map[string]string{
		"org.opencontainers.image.source": o.Source,
		revisionKey:                       o.Revision,
	}
	if !o.Created.IsZero() {
		annotations["org.opencontainers.image.created"] = o.Created.UTC().Format(time.RFC3339)
	}
	if o.IsDirty {
		annotations["dev.platen.source.dirty"] = "true"
	}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	return annotations
}

// CommitOf returns the commit that an artifact's annotations name, or "".
func CommitOf(annotations map[string]string) string {
	commitAtEnd := regexp.MustCompile(`(?:^|@)sha1:([0-9a-f]{40})$`)
	if match := commitAtEnd.FindStringSubmatch(annotations[revisionKey]); match != nil {
		return match[1]
	}
	return ""
}

// Pack returns the artifact that holds files, by their paths. Its digest
// depends on nothing but the arguments.
func Pack(files map[string][]byte, origin Origin) (registry.Artifact, error) {
	var layer bytes.Buffer
	compressor := gzip.NewWriter(&layer)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(files[name])), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return registry.Artifact{}, fmt.Errorf("cannot pack %s: %w", name, err)
		}
		if _, err := archive.Write(files[name]); err != nil {
			return registry.Artifact{}, fmt.Errorf("cannot pack %s: %w", name, err)
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return registry.Artifact{
		Config:      registry.Blob{MediaType: configType, Data: []byte("{}")},
		Layer:       registry.Blob{MediaType: layerType, Data: layer.Bytes()},
		Annotations: origin.annotations(),
	}, err
}

// Unpack returns the regular files in a layer, in memory, by their paths.
func Unpack(layer []byte) (map[string][]byte, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	archive := tar.NewReader(decompressor)
	var total int64
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if header.Size > maxUnpackedSize-total {
			return nil, fmt.Errorf("it expands to more than %d MiB", maxUnpackedSize>>20)
		}
		total += header.Size
		name := path.Clean(header.Name)
		if header.Typeflag != tar.TypeReg || !fs.ValidPath(name) {
			continue
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		files[name] = data
	}
}
