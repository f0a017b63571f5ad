package source

import (
	"bytes"
	"path"
)

// ReadPayload returns a file whose contents go into an object as they are. It is
// ReadRaw if git is told to keep the file's bytes. Otherwise it is ReadFile,
// because a checkout may have changed the line ends.
func (f *FS) ReadPayload(name string) ([]byte, error) {
	if f.HasKeptBytes(name) {
		return f.ReadRaw(name)
	}
	return f.ReadFile(name)
}

// HasKeptBytes reports whether a file has CRLF or a byte-order mark that ReadFile
// removes, although a .gitattributes within the root marks it -text or binary.
// It records no access to the file itself, so the caller must read the file too.
func (f *FS) HasKeptBytes(name string) bool {
	file := f.store.file(name)
	f.log.add(opRead, name, file.err)
	if bytes.Equal(file.raw, file.clean) {
		return false
	}
	// Git knows the file under its real path, whatever link leads to it.
	resolved, _, _ := f.store.resolve(name)
	return f.attributesIn(path.Dir(resolved)).Setting(resolved, "text") == "-text"
}

// attributesIn returns the lines of .gitattributes that are in force within a folder.
func (f *FS) attributesIn(dir string) Attributes {
	data, _ := f.ReadFile(path.Join(dir, ".gitattributes")) // Most folders have none.
	own := ParseAttributes(dir, data)
	if dir == topOf(dir) {
		return own
	}
	return append(f.attributesIn(path.Dir(dir)), own...)
}
