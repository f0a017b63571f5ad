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

// Trees returns what there is to compare of two trees. It parses only the files
// that differ, and the Flux Kustomizations that apply them. A damaged file in
// before gives a note and no error, so that its repair can be reviewed.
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
		switch place, ok := tree.PlaceOf(name); {
		case !ok || place.IsIndex || wanted[name]:
		case tree.IsGenerated(data):
			in.Unchanged++
		default:
			wanted[name] = true // A SOPS file, which may hold several objects.
		}
	}
	var (
		names    = slices.Sorted(maps.Keys(wanted))
		shared   parser
		problems diag.List
		err      error
	)
	if in.Before, problems, err = shared.objects(ctx, before, names); err != nil {
		return Input{}, err
	}
	for _, problem := range problems {
		in.Notes = append(in.Notes, Note{Message: "the base has a damaged file, whose objects count as new", Detail: problem.Position.File})
	}
	if in.After, problems, err = shared.objects(ctx, after, names); err != nil {
		return Input{}, err
	}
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

// objects returns at most one problem for each file.
func (p *parser) objects(ctx context.Context, files tree.Files, names []string) (objects []Object, problems diag.List, err error) {
	found := make([]parsed, len(names))
	err = parallel.Each(ctx, 0, len(names), func(i int) error {
		data, exists := files[names[i]]
		if place, ok := tree.PlaceOf(names[i]); exists && ok && !place.IsIndex {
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
	if i := slices.IndexFunc(problems, func(p diag.Problem) bool { return p.Severity != diag.Warning }); i >= 0 {
		return parsed{failure: problems[i : i+1]}
	}
	for i, o := range objects {
		// Without its origin, which would keep the whole syntax tree in memory.
		objects[i] = &manifest.Object{Fields: o.Fields}
	}
	return parsed{objects: objects}
}
