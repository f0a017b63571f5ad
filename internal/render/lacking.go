package render

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// checkLackingFiles reports each file of a chart whose contents the checkout lacks, if
// the release depends on it. Such a file has a stand-in, so the release depends on the
// file if it renders otherwise without the stand-in.
func (r *run) checkLackingFiles(req helm.Request) diag.List {
	lacking := req.Chart.Lacking()
	if len(lacking) == 0 {
		return nil
	}
	with, problemsWith := r.helm.Render(req)
	dependsOn := func(names ...string) bool {
		if slices.ContainsFunc(names, req.Chart.MayParse) {
			return true
		}
		other := req
		other.Chart = req.Chart.Without(names...)
		without, problemsWithout := r.helm.Render(other)
		if with == nil || without == nil {
			return problemsWith.Merged().Error() != problemsWithout.Merged().Error()
		}
		return !slices.EqualFunc(with.Objects, without.Objects, func(a, b *manifest.Object) bool { return manifest.Equal(a.Fields, b.Fields) })
	}
	if !dependsOn(lacking...) {
		return nil
	}
	needed := slices.DeleteFunc(slices.Clone(lacking), func(name string) bool { return !dependsOn(name) })
	// The release may need any one of several files, and so none of them in particular.
	if len(needed) == 0 {
		needed = lacking
	}
	var problems diag.List
	for _, name := range needed {
		_, err := cmp.Or(req.Chart.Fetched, req.Files).ReadFile(name)
		problems.Add(diag.From(err, chartPosition(req))...)
	}
	return problems
}

// checkChartText reports a file of a local chart that is not UTF-8, if an object has
// its text with the other bytes lost. toYaml, toJson and AsConfig turn those into U+FFFD.
func checkChartText(req helm.Request, objects []*manifest.Object) diag.List {
	if req.Chart.Dir == "" {
		return nil
	}
	var problems diag.List
	for _, file := range req.Chart.Files {
		isBinary := bytes.IndexByte(file.Data, 0) >= 0
		if isBinary || utf8.Valid(file.Data) {
			continue
		}
		lines := strings.Split(string(file.Data), "\n")
		line := lines[slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) })]
		// The conversion to runes puts U+FFFD in the place of each faulty byte.
		mangled := strings.TrimSpace(string([]rune(line)))
		if slices.ContainsFunc(objects, func(o *manifest.Object) bool { return holdsText(o, mangled) }) {
			problems.Add(diag.From(source.NotUTF8(path.Join(req.Chart.Dir, file.Name)), chartPosition(req))...)
		}
	}
	return problems
}

func holdsText(o *manifest.Object, text string) bool {
	found := false
	manifest.Walk(o.Fields, func(_ manifest.Path, value any) {
		found = found || strings.Contains(manifest.TextAt(value), text)
	})
	return found
}

func chartPosition(req helm.Request) diag.Position {
	return req.Release.Chart.Path.Position.Or(req.Release.Position)
}
