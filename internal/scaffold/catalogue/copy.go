package catalogue

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/source"
)

// Folder is a component, or a package that one imports, as a repository gets it.
type Folder struct {
	// Dir is the folder's path from the root.
	Dir   string
	Files []scaffold.File
	// Platform are the files that come along into platform/ when the folder is new.
	Platform []scaffold.File
}

// Folders returns the folders of the entries and of the packages that they
// import, for a repository whose imports start with module.
func Folders(entries []Entry, module string) []Folder {
	var pending []string
	for _, entry := range entries {
		pending = append(pending, entry.Dir())
	}
	folders := map[string]Folder{}
	for len(pending) > 0 {
		dir := pending[0]
		pending = pending[1:]
		if _, done := folders[dir]; done {
			continue
		}
		folder := Folder{Dir: dir, Files: componentFiles(dir), Platform: platformFiles(entries, dir)}
		pending = append(pending, rewriteImports(folder.Files, module)...)
		pending = append(pending, rewriteImports(folder.Platform, module)...)
		folders[dir] = folder
	}
	return slices.SortedFunc(maps.Values(folders), func(a, b Folder) int {
		return strings.Compare(a.Dir, b.Dir)
	})
}

// componentFiles returns the embedded files in dir, without the catalogue's description.
func componentFiles(dir string) []scaffold.File {
	return slices.DeleteFunc(scaffold.Embedded(dir), func(file scaffold.File) bool {
		return path.Base(file.Path) == descriptionFile
	})
}

// platformFiles returns the files for platform/ of the entry in dir. A folder
// that is only imported has none.
func platformFiles(entries []Entry, dir string) []scaffold.File {
	i := slices.IndexFunc(entries, func(entry Entry) bool { return entry.Dir() == dir })
	if i < 0 {
		return nil
	}
	texts := entries[i].Platform
	var files []scaffold.File
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		files = append(files, scaffold.File{Path: path.Join("platform", name), Data: []byte(texts[name])})
	}
	return files
}

// rewriteImports points the imports of the CUE files at module, in place. It
// returns the folders that the files import.
func rewriteImports(files []scaffold.File, module string) (imported []string) {
	embeddedModule, _, _ := strings.Cut(scaffold.DefaultModule, "@")
	prefix := `"` + embeddedModule + `/`
	importPattern := regexp.MustCompile(regexp.QuoteMeta(prefix) + `([^":]+)`)
	for i, file := range files {
		if path.Ext(file.Path) != ".cue" {
			continue
		}
		for _, match := range importPattern.FindAllSubmatch(file.Data, -1) {
			imported = append(imported, string(match[1]))
		}
		files[i].Data = bytes.ReplaceAll(file.Data, []byte(prefix), []byte(`"`+module+`/`))
	}
	return imported
}

// Missing returns the folder's files that the repository lacks. If the user wrote
// or changed the package, Missing reports that it differs and returns no files,
// because more files would change what the package renders.
func (f Folder) Missing(repository *source.FS) (missing []scaffold.File, differs bool, err error) {
	// extra ends up with the CUE files that the catalogue does not have.
	extra, err := repository.Glob(f.Dir + "/*.cue")
	if err != nil {
		return nil, false, err
	}
	for _, file := range f.Files {
		extra = slices.DeleteFunc(extra, func(name string) bool { return name == file.Path })
		data, err := repository.ReadFile(file.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, file)
		case err != nil:
			return nil, false, err
		case !bytes.Equal(data, file.Data):
			differs = true
		}
	}
	if differs || len(extra) > 0 {
		return nil, true, nil
	}
	isNew := len(missing) == len(f.Files)
	if isNew {
		missing = append(missing, f.Platform...)
	}
	return missing, false, nil
}
