package cuetypes

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"strings"
)

// Loosen returns a view of a repository in which the generated types take any
// field and require none. A component that already uses a value of a newer chart
// can then be evaluated, to find that chart and renew its type.
func Loosen(root fs.FS) fs.FS { return loosened{root} }

type loosened struct{ root fs.FS }

// Open implements fs.FS.
func (l loosened) Open(name string) (fs.File, error) {
	file, err := l.root.Open(name)
	if err != nil || !strings.HasPrefix(name, Dir+"/") || path.Ext(name) != ".cue" {
		return file, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	if text := cleanText(data); bytes.HasPrefix(text, []byte(header)) {
		data = []byte(strings.NewReplacer("{\n", "{\n...\n", "!: ", "?: ").Replace(string(text)))
	}
	return &looseFile{Reader: bytes.NewReader(data), FileInfo: info}, err
}

// ReadLink implements fs.ReadLinkFS.
func (l loosened) ReadLink(name string) (string, error) { return fs.ReadLink(l.root, name) }

// Lstat implements fs.ReadLinkFS.
func (l loosened) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(l.root, name) }

// looseFile is its own fs.FileInfo, with the size of the new contents.
type looseFile struct {
	*bytes.Reader
	fs.FileInfo
}

func (f *looseFile) Size() int64                { return f.Reader.Size() }
func (f *looseFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *looseFile) Close() error               { return nil }
