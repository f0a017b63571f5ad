package load

import (
	"io/fs"
	"strings"

	"platen.dev/platen"
	"platen.dev/platen/internal/source"
)

// overlay is what CUE sees: the repository, with the binary's own schema in
// place of any copy, and with fetched modules mounted beside it.
type overlay struct {
	files   *source.FS
	modules *modules
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func (o overlay) route(name string) (fs.FS, string, error) {
	switch {
	case within(name, platen.SchemaDir):
		return platen.Files(), name, nil
	case within(name, "cue.mod/gen/platen.dev/platen"), within(name, "cue.mod/usr/platen.dev/platen"):
		return nil, "", fs.ErrNotExist
	case within(name, modulesDir):
		return o.modules.route(name)
	case strings.HasPrefix(platen.SchemaDir, name+"/"):
		if _, err := o.files.Stat(name); err != nil {
			return platen.Files(), name, nil //nolint:nilerr // The schema's folders exist even where the repository lacks them.
		}
	}
	return o.files, name, nil
}

// Open implements fs.FS.
func (o overlay) Open(name string) (fs.File, error) {
	fsys, name, err := o.route(name)
	if err != nil {
		return nil, err
	}
	return fsys.Open(name)
}

// Stat implements fs.StatFS, so that a look at a file does not read it.
func (o overlay) Stat(name string) (fs.FileInfo, error) {
	fsys, name, err := o.route(name)
	if err != nil {
		return nil, err
	}
	return fs.Stat(fsys, name)
}
