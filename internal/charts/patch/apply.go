package patch

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Apply applies the patch in text to files, which maps paths to contents. It
// replaces entries of the map, and never changes the bytes that they point to.
// In messages, name is the patch file and subject is the chart.
func Apply(files map[string][]byte, subject, name string, text []byte) diag.List {
	d, err := parse(name, text)
	if err != nil {
		return diag.From(err, diag.Position{})
	}
	var problems diag.List
	for _, change := range d.files {
		problems.Add(diag.From(d.apply(change, files, subject), diag.Position{})...)
	}
	return problems
}

// apply makes the change to one file. A change that fails leaves files as they were.
func (d *diff) apply(change *gitdiff.File, files map[string][]byte, subject string) error {
	at := d.at(0)
	if len(change.TextFragments) > 0 {
		at = d.at(d.lines[change.TextFragments[0]])
	}
	from := d.path(change.OldName, files)
	to := d.path(change.NewName, files)
	old, found := files[from]
	_, taken := files[to]
	switch {
	case change.IsBinary:
		// One of the two names is empty if the file is added or deleted.
		return diag.Errorf(code.ChartPatch, at, "the change to %s is binary, and a patch can change only text", max(from, to))
	case !change.IsDelete && !fs.ValidPath(to):
		return diag.Errorf(code.ChartPatch, at, "the path %q is outside the chart", to).WithHint(makeHint)
	case !change.IsNew && !found:
		return diag.Errorf(code.ChartPatch, at, "the patch changes %s, which %s does not have", from, subject).WithHint("%s", pathHint(from, files))
	case taken && (change.IsNew || to != from):
		return diag.Errorf(code.ChartPatch, at, "the patch adds %s, which %s already has", to, subject).WithHint(refreshHint)
	}
	changed, failures := applyHunks(string(old), change.TextFragments)
	var problems diag.List
	for _, f := range failures {
		hunk := change.TextFragments[f.index]
		problems.Add(diag.Errorf(code.ChartPatch, d.at(d.lines[hunk]), "hunk %d (@@ -%d,%d +%d,%d @@) does not apply to %s of %s: %s",
			f.index+1, hunk.OldPosition, hunk.OldLines, hunk.NewPosition, hunk.NewLines, from, subject, f.reason).WithHint("%s", f.hint))
	}
	if len(problems) > 0 {
		return problems
	}
	if change.IsDelete && changed != "" {
		return diag.Errorf(code.ChartPatch, at, "the patch deletes %s, which has other contents in %s", from, subject).WithHint(refreshHint)
	}
	if !change.IsCopy {
		delete(files, from)
	}
	if !change.IsDelete {
		files[to] = []byte(changed)
	}
	return nil
}

// path turns a name in the patch into a path from the chart's folder.
// `diff -ru old new` starts names with an extra folder, which is removed here.
// `diff -u` inside the chart adds no such folder.
func (d *diff) path(name string, files map[string][]byte) string {
	name = strings.TrimPrefix(name, "./")
	first, rest, nested := strings.Cut(name, "/")
	_, exists := files[name]
	startsInChart := slices.Contains([]string{"templates", "crds", "charts"}, first)
	if d.byGit || !nested || exists || startsInChart {
		return name
	}
	return rest
}

// pathHint suggests the file that name may mean. The usual mistake is a patch
// that was made in a folder above the chart.
func pathHint(name string, files map[string][]byte) string {
	folders := strings.Split(name, "/")
	for i := 1; i < len(folders); i++ {
		shorter := strings.Join(folders[i:], "/")
		if files[shorter] != nil {
			return "paths start at the chart's folder: did you mean " + shorter + "?"
		}
	}
	return diag.Suggest(name, slices.Collect(maps.Keys(files)), refreshHint)
}
