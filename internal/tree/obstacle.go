package tree

import (
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
)

// Obstacles reports what is in the way of the wanted files and is not platen's
// to replace.
func (t *Tree) Obstacles(wanted Files) diag.List {
	var problems diag.List
	for name, data := range wanted {
		if _, owned := t.Files[name]; owned {
			continue
		}
		if t.Dirs[name] {
			problems.Add(obstacle(name, "a folder is where platen must write a file"))
		}
		for above := name; above != "."; above = path.Dir(above) {
			foreign, ok := t.Foreign[above]
			switch {
			case !ok:
			case foreign.IsLink:
				problems.Add(obstacle(above, "a link is where platen must write, and platen follows none"))
			case above != name || !foreign.IsListed && !sameText(foreign.Data, data):
				problems.Add(obstacle(above, "platen must write here, but did not write this file"))
			}
		}
	}
	for name, foreign := range t.Foreign {
		if isFluxIndex(name) {
			problems.Add(t.checkFluxIndex(name, foreign.Data, wanted)...)
		}
	}
	return problems.Merged()
}

func obstacle(name, message string) diag.Problem {
	return diag.Errorf(diag.Position{File: Dir + "/" + name}, "%s", message).WithHint("move it away or delete it, then render again")
}

// isFluxIndex reports whether name is a kustomization of the user's in a cluster's flux/.
func isFluxIndex(name string) bool {
	cluster, rest, _ := strings.Cut(name, "/")
	base := path.Base(rest)
	return path.Dir(name) == FluxDir(cluster) && (base == IndexName || base == "kustomization.yml" || base == "Kustomization")
}

// checkFluxIndex matters because Flux applies only what such a file lists.
func (t *Tree) checkFluxIndex(name string, index []byte, wanted Files) diag.List {
	listed := map[string]bool{}
	for _, resource := range Listed(index) {
		listed[path.Join(path.Dir(name), resource)] = true
	}
	var wrong []string
	for _, files := range []Files{wanted, t.Files} {
		for file := range files {
			if _, isWanted := wanted[file]; path.Dir(file) == path.Dir(name) && isWanted != listed[file] {
				wrong = append(wrong, path.Base(file))
			}
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return diag.List{diag.Errorf(diag.Position{File: Dir + "/" + name}, "Flux applies just what this file lists, and it is out of step for %s", diag.Enumerate(slices.Compact(wrong), 3)).
		WithHint("delete it, and Flux finds every file in the folder by itself")}
}
