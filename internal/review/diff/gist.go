package diff

import (
	"cmp"
	"slices"
	"strings"
)

// Gist sums up like changes to objects of one kind, for the top of a long report.
type Gist struct {
	Kind    string
	Objects []Place
	// Action is what happens to the fields, or to the objects if Field is empty.
	Action Action
	// Field is the name of what changes, or of the map or list that gains or loses entries.
	Field string
	// Entries are the keys or items that are added or removed, or those in which Field changes.
	Entries []string
	// Detail is what a repeated change replaces, as "old → new". Times counts its places.
	Detail string
	Times  int
	// isOfItems is set if Entries are items of a list, and not keys of a map.
	isOfItems bool
	// isOfAnnotation is set if Field is an annotation, which rarely changes what runs.
	isOfAnnotation bool
}

// Gists sums up the changes of a brief report. It leaves out images and CRDs,
// which the top of a report gives lines of their own.
func (r *Report) Gists() []Gist {
	type key struct {
		kind, field, detail string
		action              Action
	}
	var gists []Gist
	index := map[key]int{}
	add := func(gist Gist) {
		k := key{gist.Kind, gist.Field, gist.Detail, gist.Action}
		i, found := index[k]
		if !found {
			index[k] = len(gists)
			gists = append(gists, gist)
			return
		}
		gists[i].Objects = slices.Concat(gists[i].Objects, gist.Objects)
		gists[i].Times += gist.Times
		for _, entry := range gist.Entries {
			if !slices.Contains(gists[i].Entries, entry) {
				gists[i].Entries = append(gists[i].Entries, entry)
			}
		}
	}
	for _, change := range r.Changes {
		for kind, objects := range byKind(change.Objects) {
			if kind == "CustomResourceDefinition" && change.Action == Changed {
				continue
			}
			if change.Action != Changed && change.Action != Replaced {
				add(Gist{Kind: kind, Objects: objects, Action: change.Action})
				continue
			}
			for _, field := range change.Fields {
				if gist, ok := field.gist(); ok {
					gist.Kind = kind
					gist.Objects = objects
					add(gist)
				}
			}
		}
	}
	slices.SortStableFunc(gists, func(a, b Gist) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.rank()-b.rank()) })
	return gists
}

func byKind(places []Place) map[string][]Place {
	kinds := map[string][]Place{}
	for _, place := range places {
		kinds[place.Kind] = append(kinds[place.Kind], place)
	}
	return kinds
}

// rank puts first what a reviewer most needs: whole objects, what repeats, and what goes.
func (g Gist) rank() int {
	switch {
	case g.Field == "":
		return 0
	case g.Detail != "":
		return 1
	case g.Action == Removed:
		return 2
	case g.Action == Added && g.isOfItems:
		return 3
	case g.Action == Changed && !g.isOfAnnotation:
		return 4
	}
	return 5
}

// gist describes one field. It returns false for a field that other lines speak of.
func (f Field) gist() (Gist, bool) {
	name := f.at.fromEnd(0)
	isNewHash := f.Path == "metadata.name"
	if len(f.at) == 0 || name == "image" || isNewHash || f.Action == Reordered {
		return Gist{}, false
	}
	if len(f.lostRights) > 0 {
		return Gist{Action: Removed, Field: name, Entries: slices.Clone(f.lostRights)}, true
	}
	if f.Action == Added || f.Action == Removed {
		parent := cmp.Or(itemName(f.at.fromEnd(1)), "the object")
		return Gist{Action: f.Action, Field: parent, Entries: []string{itemName(name)}, isOfItems: f.at[len(f.at)-1].isItem}, true
	}
	gist := Gist{Action: Changed, Field: f.at.lastKey(), isOfAnnotation: f.at.fromEnd(1) == "annotations"}
	const shortDetail = 60
	switch {
	case f.Times > 0 && len(f.Before+f.After) > shortDetail:
		gist.Times = f.Times
	case f.Times > 0:
		gist.Detail = f.Before + " → " + f.After
		gist.Times = f.Times
	case f.Summary != "":
		gist.Detail = f.Summary
	default:
		gist.Entries = f.at.owner()
	}
	return gist, true
}

// lastKey returns the last map key of the path, or "".
func (p path) lastKey() string {
	keys := p.keys()
	if len(keys) == 0 {
		return ""
	}
	return keys[len(keys)-1]
}

// owner returns the name of the nearest named list item above a field, if there is one.
func (p path) owner() []string {
	for _, s := range slices.Backward(p) {
		if s.isItem && strings.Contains(s.text, "=") && !strings.HasPrefix(s.text, "id=") {
			return []string{itemName(s.text)}
		}
	}
	return nil
}

// itemName gives web for the label name=web. It leaves a map key as it is.
func itemName(label string) string {
	label, _, _ = strings.Cut(label, "#")
	_, value, found := strings.Cut(label, "=")
	if !found {
		return label
	}
	return value
}
