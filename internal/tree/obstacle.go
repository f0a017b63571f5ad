package tree

import (
	"path"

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
			case above != name || !sameText(foreign.Data, data):
				problems.Add(obstacle(above, "platen must write here, but did not write this file"))
			}
		}
	}
	return problems.Merged()
}

func obstacle(name, message string) diag.Problem {
	return diag.Errorf(diag.Position{File: Dir + "/" + name}, "%s", message).WithHint("move it away or delete it, then render again")
}
