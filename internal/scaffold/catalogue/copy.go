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
	// Dir is its path from the root.
	Dir   string
	Files []scaffold.File
	// Platform are the files that come along into platform/ when the folder is new.
	Platform []scaffold.File
}

// Folders returns the folders of the entries and of the packages that they
// import, for a repository whose imports start with module.
func Folders(entries []Entry, module string) []Folder {
	own, _, _ := strings.Cut(scaffold.DefaultModule, "@")
	imports := regexp.MustCompile(`"` + regexp.QuoteMeta(own) + `/([^":]+)`)

	var (
		folders []Folder
		visit   func(dir string)
	)
	visit = func(dir string) {
		if slices.ContainsFunc(folders, func(f Folder) bool { return f.Dir == dir }) {
			return
		}
		files := slices.DeleteFunc(scaffold.Embedded(dir), func(f scaffold.File) bool { return path.Base(f.Path) == descriptionFile })
		folder := Folder{Dir: dir, Files: files}
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Dir() == dir }); i >= 0 {
			for _, name := range slices.Sorted(maps.Keys(entries[i].Platform)) {
				folder.Platform = append(folder.Platform, scaffold.File{Path: path.Join("platform", name), Data: []byte(entries[i].Platform[name])})
			}
		}
		folders = append(folders, folder)
		for _, files := range [][]scaffold.File{folder.Files, folder.Platform} {
			for i, file := range files {
				if path.Ext(file.Path) != ".cue" {
					continue
				}
				for _, match := range imports.FindAllSubmatch(file.Data, -1) {
					visit(string(match[1]))
				}
				files[i].Data = bytes.ReplaceAll(file.Data, []byte(`"`+own+`/`), []byte(`"`+module+`/`))
			}
		}
	}
	for _, entry := range entries {
		visit(entry.Dir())
	}
	slices.SortFunc(folders, func(a, b Folder) int { return strings.Compare(a.Dir, b.Dir) })
	return folders
}

// Missing returns the files that the repository lacks. A package that the user
// wrote or changed lacks none, since more files would change what it renders.
func (f Folder) Missing(repository *source.FS) (missing []scaffold.File, differs bool, err error) {
	present, err := repository.Glob(f.Dir + "/*.cue")
	if err != nil {
		return nil, false, err
	}
	for _, file := range f.Files {
		present = slices.DeleteFunc(present, func(name string) bool { return name == file.Path })
		switch data, err := repository.ReadFile(file.Path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, file)
		case err != nil:
			return nil, false, err
		case !bytes.Equal(data, file.Data):
			differs = true
		}
	}
	if differs || len(present) > 0 {
		return nil, true, nil
	}
	if len(missing) == len(f.Files) {
		missing = append(missing, f.Platform...)
	}
	return missing, false, nil
}
