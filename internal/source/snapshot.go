package source

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

const attributesFile = ".gitattributes"

// Snapshot is the part of a repository that some readers looked at. Given only this
// part, they read the same again. A file that was merely listed is not in it.
type Snapshot struct {
	// Files are by the path under which they were read, so a link has become a file.
	Files map[string][]byte
	// Folders are the folders that were looked at and hold none of Files, sorted.
	Folders []string
}

// Snapshot returns what the accesses find. Text has LF line ends unless its exact
// bytes count, so that every checkout gives the same snapshot.
func (f *FS) Snapshot(accesses Accesses) Snapshot {
	files := map[string][]byte{}
	folders := map[string]bool{}
	isExact := map[string]bool{}
	for item := range accesses.all() {
		op, name := item[:1], item[1:]
		if op == opRaw {
			isExact[name] = true
		}
		_, mode, err := f.store.resolve(name)
		if err != nil {
			continue
		}
		if mode.IsDir() {
			folders[name] = true
		} else if file := f.store.file(name); file.err == nil {
			files[name] = file.clean
		}
	}
	// A reader looks at .gitattributes whenever it meets CRLF, which depends on the
	// checkout. Those files are needed only if they keep the bytes of another.
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return path.Base(name) == attributesFile })
	for _, name := range slices.Sorted(maps.Keys(files)) {
		isKept := f.HasKeptBytes(name)
		if isKept || isExact[name] {
			files[name] = f.store.file(name).raw
		}
		if isKept {
			files[attributesFile] = append(files[attributesFile], keepingLine(name)...)
		}
	}
	for name := range files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			delete(folders, dir)
		}
	}
	delete(folders, ".")
	return Snapshot{Files: files, Folders: slices.Sorted(maps.Keys(folders))}
}

// keepingLine returns the line of .gitattributes that keeps the bytes of one file.
func keepingLine(name string) string {
	pattern := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
	return strconv.Quote("/"+pattern) + " -text\n"
}

// Filter returns the name of the git filter that a file goes through, or "".
func (f *FS) Filter(name string) string {
	resolved := f.RealPath(name)
	filter, hasFilter := strings.CutPrefix(f.attributesIn(path.Dir(resolved)).Setting(resolved, "filter"), "filter=")
	if !hasFilter {
		return ""
	}
	return filter
}
