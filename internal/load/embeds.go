package load

import (
	"io/fs"
	"path"
	"strings"

	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/inject/embed"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
)

// checkEmbeds reports each @embed whose files are not all there. CUE passes over a
// folder that it cannot list, and turns each byte that is not UTF-8 into U+FFFD.
func checkEmbeds(view overlay, pkg *build.Instance) diag.List {
	var problems diag.List
	for _, file := range pkg.Files {
		// CUE itself reports a faulty attribute, and a file that does not exist.
		embeds, _ := embed.EmbeddedPaths(strings.TrimPrefix(file.Filename, "/"), file)
		for _, e := range embeds {
			problems.Add(checkEmbed(view, e)...)
		}
	}
	return problems
}

func checkEmbed(view overlay, e *embed.Embed) diag.List {
	// With a record of its own, each gap is reported at the attribute that meets it.
	view.files = view.files.Tracked()
	names, _ := e.FindAll(view)
	for _, name := range names {
		fsys, name, _ := view.route(name)
		files, inRepository := fsys.(*source.FS)
		isBinary := e.Type == "binary" || e.Type == "" && path.Ext(name) == ".wasm"
		switch {
		case inRepository && isBinary:
			_, _ = files.ReadFile(name)
		case inRepository:
			_, _ = files.ReadText(name)
		}
	}
	return view.files.WithGaps(nil, position(e.Attribute.Pos))
}

// Sub implements fs.SubFS, through which @embed reads. The default of package fs
// would put dir into each pattern, where a name such as web[2] means another folder.
func (o overlay) Sub(dir string) (fs.FS, error) { return subfolder{view: o, dir: dir}, nil }

// subfolder is the overlay from one of its folders downwards.
type subfolder struct {
	view overlay
	dir  string
}

func (s subfolder) Open(name string) (fs.File, error) { return s.view.Open(path.Join(s.dir, name)) }

func (s subfolder) Stat(name string) (fs.FileInfo, error) { return s.view.Stat(path.Join(s.dir, name)) }

func (s subfolder) ReadDir(name string) ([]fs.DirEntry, error) {
	return s.view.ReadDir(path.Join(s.dir, name))
}
