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
	mayHoldTypes := strings.HasPrefix(name, Dir+"/") && path.Ext(name) == ".cue"
	if err != nil || !mayHoldTypes {
		return file, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	if text := cleanText(data); bytes.HasPrefix(text, []byte(header)) {
		data = loosenTypes(text)
	}
	return &looseFile{Reader: bytes.NewReader(data), FileInfo: info}, err
}

// loosenTypes opens each struct in a generated file, and makes each required field optional.
func loosenTypes(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("{\n"), []byte("{\n...\n"))
	return bytes.ReplaceAll(text, []byte("!: "), []byte("?: "))
}

// ReadLink implements fs.ReadLinkFS.
func (l loosened) ReadLink(name string) (string, error) { return fs.ReadLink(l.root, name) }

// Lstat implements fs.ReadLinkFS.
func (l loosened) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(l.root, name) }

// looseFile is a file with replaced contents. It is its own fs.FileInfo, so that
// Stat gives the new size.
type looseFile struct {
	*bytes.Reader
	fs.FileInfo
}

func (f *looseFile) Size() int64                { return f.Reader.Size() }
func (f *looseFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *looseFile) Close() error               { return nil }
