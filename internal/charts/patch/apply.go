package patch

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"platen.dev/platen/internal/diag"
)

// Apply changes the entries of files, by path, as the patch file called name
// says. It writes to none of their bytes. subject names the files in messages.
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

func (d *diff) apply(change *gitdiff.File, files map[string][]byte, subject string) error {
	at := d.at(0)
	if len(change.TextFragments) > 0 {
		at = d.at(d.lines[change.TextFragments[0]])
	}
	from, to := d.path(change.OldName, files), d.path(change.NewName, files)
	old, found := files[from]
	_, taken := files[to]
	switch {
	case change.IsBinary:
		return diag.Errorf(at, "the change to %s is binary, and a patch can change only text", max(from, to))
	case !change.IsDelete && !fs.ValidPath(to):
		return diag.Errorf(at, "the path %q is outside the chart", to).WithHint(makeHint)
	case !change.IsNew && !found:
		return diag.Errorf(at, "the patch changes %s, which %s does not have", from, subject).WithHint("%s", pathHint(from, files))
	case taken && (change.IsNew || to != from):
		return diag.Errorf(at, "the patch adds %s, which %s already has", to, subject).WithHint(refreshHint)
	}
	changed, failures := applyHunks(string(old), change.TextFragments)
	var problems diag.List
	for _, f := range failures {
		hunk := change.TextFragments[f.index]
		problems.Add(diag.Errorf(d.at(d.lines[hunk]), "hunk %d (@@ -%d,%d +%d,%d @@) does not apply to %s of %s: %s",
			f.index+1, hunk.OldPosition, hunk.OldLines, hunk.NewPosition, hunk.NewLines, from, subject, f.reason).WithHint("%s", f.hint))
	}
	if len(problems) > 0 {
		return problems
	}
	if change.IsDelete && changed != "" {
		return diag.Errorf(at, "the patch deletes %s, which has other contents in %s", from, subject).WithHint(refreshHint)
	}
	if !change.IsCopy {
		delete(files, from)
	}
	if !change.IsDelete {
		files[to] = []byte(changed)
	}
	return nil
}

// path returns a name from the chart's folder. `diff -ru old new` starts names
// with a folder of its own, and `diff -u` inside the chart does not.
func (d *diff) path(name string, files map[string][]byte) string {
	name = strings.TrimPrefix(name, "./")
	first, rest, nested := strings.Cut(name, "/")
	if _, exists := files[name]; d.byGit || !nested || exists || slices.Contains([]string{"templates", "crds", "charts"}, first) {
		return name
	}
	return rest
}

func pathHint(name string, files map[string][]byte) string {
	for rest, nested := name, true; nested; {
		if _, rest, nested = strings.Cut(rest, "/"); files[rest] != nil {
			return "paths start at the chart's folder: did you mean " + rest + "?"
		}
	}
	return diag.Suggest(name, slices.Collect(maps.Keys(files)), refreshHint)
}
