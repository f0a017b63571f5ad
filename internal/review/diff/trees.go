package diff

import (
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/tree"
)

// Trees returns the Input that compares two trees. It parses only the files that
// differ, and the Flux Kustomizations that apply them. A damaged file in before
// gives a note and no error, so that its repair can be reviewed.
func Trees(ctx context.Context, before, after tree.Files) (Input, error) {
	wanted := map[string]bool{}
	for _, change := range tree.Compare(before, after) {
		wanted[change.Path] = true
		if place, ok := tree.PlaceOf(change.Path); ok && !place.IsFlux {
			wanted[tree.FluxFile(place.Address, place.Stage)] = true
		}
	}
	var in Input
	for name, data := range after {
		place, ok := tree.PlaceOf(name)
		if !ok || place.IsIndex || wanted[name] {
			continue
		}
		if tree.IsGenerated(data) {
			in.Unchanged++ // A generated file holds exactly one object.
		} else {
			wanted[name] = true // A SOPS file may hold several, so it is parsed to count them.
		}
	}
	names := slices.Sorted(maps.Keys(wanted))
	var shared parser
	oldObjects, problems, err := shared.objects(ctx, before, names)
	if err != nil {
		return Input{}, err
	}
	for _, problem := range problems {
		in.Notes = append(in.Notes, Note{Message: "the base has a damaged file, whose objects count as new", Detail: problem.Position.File})
	}
	newObjects, problems, err := shared.objects(ctx, after, names)
	if err != nil {
		return Input{}, err
	}
	in.Before = oldObjects
	in.After = newObjects
	return in, problems.Err()
}

// parser parses each text once, since clusters have most files in common.
type parser struct {
	texts parallel.Once[string, parsed]
}

type parsed struct {
	objects []*manifest.Object
	failure diag.List
}

// objects returns the objects in the named files, and at most one problem for each file.
func (p *parser) objects(ctx context.Context, files tree.Files, names []string) (objects []Object, problems diag.List, err error) {
	found := make([]parsed, len(names))
	err = parallel.Each(ctx, 0, len(names), func(i int) error {
		data, exists := files[names[i]]
		place, ok := tree.PlaceOf(names[i])
		if exists && ok && !place.IsIndex {
			found[i] = p.texts.Do(string(data), func() parsed { return parse(data) })
		}
		return nil
	})
	for i, name := range names {
		place, _ := tree.PlaceOf(name)
		for _, o := range found[i].objects {
			objects = append(objects, Object{Object: o, Address: place.Address, Stage: place.Stage})
		}
		for _, problem := range found[i].failure {
			problem.Position.File = tree.Dir + "/" + name
			problems.Add(problem)
		}
	}
	return objects, problems, err
}

func parse(data []byte) parsed {
	objects, problems := manifest.Decode(tree.Dir, data)
	isError := func(p diag.Problem) bool { return p.Severity == diag.Error }
	if i := slices.IndexFunc(problems, isError); i >= 0 {
		return parsed{failure: problems[i : i+1]}
	}
	for i, o := range objects {
		// The copy drops the object's origin, which would keep the whole syntax tree in memory.
		objects[i] = &manifest.Object{Fields: o.Fields, Source: tree.SourceOf(data)}
	}
	return parsed{objects: objects}
}
