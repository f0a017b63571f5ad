package tree

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Obstacles reports the files, links and folders that are in the way of the wanted
// files, and that platen may not replace. It also reports those that it may not remove.
func (t *Tree) Obstacles(wanted Files) diag.List {
	problems := t.InTheWay(wanted)
	for name, foreign := range t.Foreign {
		if isFluxIndex(name) {
			problems.Add(t.checkFluxIndex(name, foreign.Data, wanted)...)
		}
		if _, isWanted := wanted[name]; !isWanted && t.isLeftover(name, wanted) {
			problems.Add(diag.Errorf(code.DamagedOutput, diag.Position{File: Dir + "/" + name}, "platen wrote this file and would remove it, but it no longer starts with platen's header").
				WithHint("delete it, and keep tools that edit headers out of %s/; if the file is your own, give it another name and no such header", Dir))
		}
	}
	return problems.Merged()
}

// InTheWay is the part of Obstacles that concerns the paths of the files themselves. So
// files need not be the whole wanted tree.
func (t *Tree) InTheWay(files Files) diag.List {
	var problems diag.List
	for name, data := range files {
		if _, owned := t.Files[name]; !owned {
			problems.Add(t.obstaclesTo(name, data)...)
		}
	}
	return problems.Merged()
}

// isLeftover reports whether a foreign file was platen's until a tool moved or
// removed its header. Such a file is not pruned, so Flux would go on applying it.
func (t *Tree) isLeftover(name string, wanted Files) bool {
	place, inLayout := PlaceOf(name)
	if !inLayout {
		return false
	}
	data := t.Foreign[name].Data
	if bytes.Contains(data, []byte("\n"+marker)) {
		return true
	}
	if !place.IsFlux || !strings.HasPrefix(path.Base(name), fluxFilePrefix) {
		return false
	}
	// Without any header, a Flux Kustomization is known by the stage that it is named after.
	for index := range t.Files {
		if path.Base(index) != IndexName || wanted[index] != nil {
			continue
		}
		removed, _ := PlaceOf(index)
		if FluxFile(removed.Address, removed.Stage) == name {
			return true
		}
	}
	return false
}

// obstaclesTo reports what is at the path of a new file, or at the path of a folder above it.
func (t *Tree) obstaclesTo(name string, data []byte) diag.List {
	var problems diag.List
	if t.Dirs[name] {
		problems.Add(obstacle(name, "a folder is where platen must write a file"))
	}
	for current := name; current != "."; current = path.Dir(current) {
		foreign, ok := t.Foreign[current]
		if !ok {
			continue
		}
		if foreign.IsLink {
			problems.Add(obstacle(current, "a link is where platen must write, and platen follows none"))
			continue
		}
		// Nothing of the user's is lost if platen's index lists the file, or if
		// the file already has the wanted contents.
		mayReplace := current == name && (foreign.IsListed || sameText(foreign.Data, data))
		if !mayReplace {
			problems.Add(obstacle(current, "platen must write here, but did not write this file"))
		}
	}
	return problems
}

func obstacle(name, message string) diag.Problem {
	return diag.Errorf(code.FileInTheWay, diag.Position{File: Dir + "/" + name}, "%s", message).WithHint("move it away or delete it, then render again")
}

// isFluxIndex reports whether name is a kustomization of the user's in a cluster's flux/.
func isFluxIndex(name string) bool {
	cluster, rest, _ := strings.Cut(name, "/")
	base := path.Base(rest)
	isKustomization := base == IndexName || base == "kustomization.yml" || base == "Kustomization"
	return isKustomization && path.Dir(name) == FluxDir(cluster)
}

// checkFluxIndex reports a user's kustomization in flux/ that omits a wanted file,
// or lists a file that is about to be removed. Flux applies only the listed files.
func (t *Tree) checkFluxIndex(name string, index []byte, wanted Files) diag.List {
	listed := map[string]bool{}
	for _, resource := range Listed(index) {
		listed[path.Join(path.Dir(name), resource)] = true
	}
	var wrong []string
	for _, files := range []Files{wanted, t.Files} {
		for file := range files {
			_, isWanted := wanted[file]
			if path.Dir(file) == path.Dir(name) && isWanted != listed[file] {
				wrong = append(wrong, path.Base(file))
			}
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	wrong = slices.Compact(wrong)
	position := diag.Position{File: Dir + "/" + name}
	return diag.List{diag.Errorf(code.DamagedOutput, position, "Flux applies just what this file lists, and it is out of step for %s", diag.Enumerate(wrong, 3)).
		WithHint("delete it, and Flux finds every file in the folder by itself")}
}
