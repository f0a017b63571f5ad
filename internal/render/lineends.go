package render

import (
	"encoding/base64"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// checkLineEnds warns of a field that holds a whole file without the CRLF that git
// is told to keep. In edition 2 generators and charts get the file's own bytes, but
// an @embed does not, and a YAML block in a template drops them again.
func (r *run) checkLineEnds(d *draft) diag.List {
	// The instances of a component read the same files, so they share the answer.
	accesses := d.files.Accesses()
	kept := r.keptFiles.Do(d.files, accesses, func(files *source.FS) []string {
		names := slices.Compact(slices.Sorted(slices.Values(accesses.Files())))
		return slices.DeleteFunc(names, func(name string) bool { return !files.HasKeptBytes(name) })
	})
	if len(kept) == 0 {
		return nil
	}
	fileByText := map[string]string{}
	for _, name := range kept {
		if data, _ := d.files.ReadFile(name); len(data) > 0 {
			fileByText[string(data)] = name
			fileByText[base64.StdEncoding.EncodeToString(data)] = name
		}
	}
	var problems diag.List
	for _, o := range d.objects {
		manifest.Walk(o.Fields, func(at manifest.Path, value any) {
			name := fileByText[manifest.TextAt(value)]
			if name == "" {
				return
			}
			problems.Add(o.Warnf(code.LineEnds, at, "%s: %s holds %s without the CRLF or byte-order mark that .gitattributes keeps", o, at, name).
				WithHint("in edition 2 a configMapGenerator keeps them, and so does a chart's .Files.Get with quote or b64enc; if they do not matter, save the file with LF"))
		})
	}
	return problems
}
