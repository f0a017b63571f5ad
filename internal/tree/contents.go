package tree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"hash/maphash"
	"io/fs"
	"sync"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// largeFile is the size from which equal files share their bytes. Such files are
// CRDs and dashboards, which most clusters have alike, and make up most of a tree.
const largeFile = 16 << 10

// contentReader reads the files of one tree. It is safe for concurrent use.
type contentReader struct {
	fsys    fs.FS
	buffers sync.Pool
	seed    maphash.Seed
	// large holds the first large file with each hash.
	large parallel.Once[uint64, []byte]
}

func newContentReader(fsys fs.FS) *contentReader {
	return &contentReader{fsys: fsys, seed: maphash.MakeSeed(), buffers: sync.Pool{New: func() any { return &bytes.Buffer{} }}}
}

// read returns a file's contents, which are not nil.
func (r *contentReader) read(name string) ([]byte, error) {
	file, err := r.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer := r.buffers.Get().(*bytes.Buffer)
	defer r.buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(file); err != nil {
		return nil, err
	}
	data := buffer.Bytes()
	keep := func() []byte { return append([]byte{}, data...) }
	if len(data) < largeFile {
		return keep(), nil
	}
	if first := r.large.Do(maphash.Bytes(r.seed, data), keep); bytes.Equal(first, data) {
		return first, nil
	}
	return keep(), nil
}

// Digest hashes the paths and the contents, on all cores.
func (f Files) Digest() source.Digest {
	type memory struct {
		start *byte
		size  int
	}
	var ofLarge parallel.Once[memory, source.Digest]
	names := f.Paths()
	digests := make([]source.Digest, len(names))
	// Each fails only if its context or its function does.
	_ = parallel.Each(context.Background(), 0, len(names), func(i int) error {
		data := f[names[i]]
		if len(data) < largeFile {
			digests[i] = sha256.Sum256(data)
		} else {
			digests[i] = ofLarge.Do(memory{start: &data[0], size: len(data)}, func() source.Digest { return sha256.Sum256(data) })
		}
		return nil
	})
	hash := sha256.New()
	for i, name := range names {
		hash.Write([]byte(name + "\x00"))
		hash.Write(digests[i][:])
	}
	return source.Digest(hash.Sum(nil))
}
