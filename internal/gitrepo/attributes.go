package gitrepo

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// filtersOf returns the filter of each file, or "". The names are paths from the root.
// It asks the system's git if there is one, which also reads the user's own attributes file.
func (r *Repo) filtersOf(ctx context.Context, names []string) ([]string, error) {
	fromTop := make([]string, len(names))
	for i, name := range names {
		fromTop[i] = r.fromTop(name)
	}
	var filters []string
	if len(names) == 0 || !hasSystemGit() {
		own := &attributes{repo: r}
		for _, name := range fromTop {
			filters = append(filters, own.filter(name))
		}
		return filters, nil
	}
	listing, err := r.git(ctx, nulSeparated(fromTop), "check-attr", "-z", "--stdin", "filter")
	// git prints three fields for each file: its path, the attribute and the value.
	fields := strings.Split(listing, "\x00")
	for i := 2; i < len(fields); i += 3 {
		filter := fields[i]
		if filter == "unspecified" || filter == "unset" {
			filter = ""
		}
		filters = append(filters, filter)
	}
	return filters, err
}

// attributes finds the filter of a file in the work tree's .gitattributes files, without
// the system's git. It is safe for concurrent use.
type attributes struct {
	repo *Repo
	// folders holds the lines in force within each folder, by its path from the top.
	folders parallel.Once[string, source.Attributes]
	// files holds the lines of each attributes file, by its path on disk.
	files parallel.Once[string, source.Attributes]
}

// filter returns the filter of a file, by its path from the top, or "".
func (a *attributes) filter(name string) string {
	ofClone := a.read(filepath.Join(a.repo.commonDir, "info", "attributes"), ".")
	setting := slices.Concat(a.within(path.Dir(name)), ofClone).Setting(name, "filter")
	_, filter, _ := strings.Cut(setting, "=")
	return filter
}

// within returns the lines in force within dir: those of the folders above, and then its own.
func (a *attributes) within(dir string) source.Attributes {
	return a.folders.Do(dir, func() source.Attributes {
		own := a.read(filepath.Join(a.repo.top, filepath.FromSlash(dir), ".gitattributes"), dir)
		if dir == "." {
			return own
		}
		return slices.Concat(a.within(path.Dir(dir)), own)
	})
}

// read returns the lines of a file, whose patterns are relative to dir.
func (a *attributes) read(file, dir string) source.Attributes {
	return a.files.Do(file, func() source.Attributes { return source.ParseAttributes(dir, readRegularFile(file)) })
}
