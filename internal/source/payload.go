package source

import (
	"bytes"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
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
	if bytes.Equal(file.raw, file.clean) {
		return false
	}
	// Git knows the file under its real path, whatever link leads to it.
	resolved, _, _ := f.store.resolve(name)
	// The .gitattributes nearest to the file wins.
	for dir := path.Dir(resolved); ; dir = path.Dir(dir) {
		attributes, _ := f.ReadFile(path.Join(dir, ".gitattributes")) // Most folders have none.
		relative := resolved
		if dir != "." {
			relative = strings.TrimPrefix(resolved, dir+"/")
		}
		if setting := textSetting(string(attributes), relative); setting != "" || dir == "." {
			return setting == "-text" || setting == "binary"
		}
	}
}

// textSetting returns the last word about the attribute "text" that a
// .gitattributes has for a path from its folder, or "".
func textSetting(attributes, name string) (setting string) {
	for line := range strings.Lines(attributes) {
		words := strings.Fields(line)
		if len(words) < 2 || strings.HasPrefix(words[0], "#") || !matchesAttributePattern(words[0], name) {
			continue
		}
		for _, word := range words[1:] {
			attribute, _, _ := strings.Cut(strings.TrimLeft(word, "-!"), "=")
			if attribute == "text" || word == "binary" {
				setting = word
			}
		}
	}
	return setting
}

// matchesAttributePattern reports whether a pattern of .gitattributes matches a
// file. A pattern without a slash matches the file's name at any depth.
func matchesAttributePattern(pattern, name string) bool {
	if !strings.Contains(pattern, "/") {
		name = path.Base(name)
	}
	// For git, braces are plain text.
	glob := strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(pattern, "/"))
	return doublestar.MatchUnvalidated(glob, name)
}
