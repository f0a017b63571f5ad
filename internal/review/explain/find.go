// Package explain answers why an object, or one of its fields, is as it is.
package explain

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Query names an object. Group and Namespace are empty where any will do.
type Query struct{ Kind, Group, Namespace, Name string }

// ParseQuery reads KIND/NAME or KIND/NAMESPACE/NAME, where KIND may end in .GROUP.
func ParseQuery(text string) (Query, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return Query{}, diag.Errorf(code.Usage, diag.Position{}, "%q does not name an object", text).
			WithHint("write KIND/NAME, such as Deployment/web, or KIND.GROUP/NAMESPACE/NAME")
	}
	q := Query{Name: parts[len(parts)-1]}
	q.Kind, q.Group, _ = strings.Cut(parts[0], ".")
	if len(parts) == 3 {
		q.Namespace = parts[1]
	}
	return q, nil
}

// String gives the query as ParseQuery reads it.
func (q Query) String() string {
	text := manifest.GroupKind{Kind: q.Kind, Group: q.Group}.String()
	if q.Namespace != "" {
		text += "/" + q.Namespace
	}
	return text + "/" + q.Name
}

func queryFor(id manifest.ID) Query {
	return Query{Kind: id.Kind, Group: id.Group, Namespace: id.Namespace, Name: id.Name}
}

// matches ignores the case of the kind, as kubectl does.
func (q Query) matches(id manifest.ID) bool {
	if !strings.EqualFold(q.Kind, id.Kind) || q.Name != id.Name {
		return false
	}
	if q.Namespace != "" && q.Namespace != id.Namespace {
		return false
	}
	// The core group has no name, so a query spells it as manifest.CoreGroup.
	bothCore := q.Group == manifest.CoreGroup && id.Group == ""
	return q.Group == "" || q.Group == id.Group || bothCore
}

// matchesBefore reports whether the query names the object as it was before a step.
func (q Query) matchesBefore(step manifest.Step) bool {
	before := manifest.Object{Fields: step.Before}
	return q.matches(before.ID())
}

// Find returns the index of the object that the query names. If there is none,
// Find looks for an object that had the name before a step renamed it.
func (q Query) Find(objects []*manifest.Object) (int, error) {
	var found, renamed []int
	for i, object := range objects {
		if q.matches(object.ID()) {
			found = append(found, i)
		} else if slices.ContainsFunc(object.Steps, q.matchesBefore) {
			renamed = append(renamed, i)
		}
	}
	if len(found) == 0 {
		found = renamed
	}
	switch len(found) {
	case 0:
		return 0, q.notFound(objects)
	case 1:
		return found[0], nil
	default:
		return 0, q.ambiguous(objects, found)
	}
}

// ambiguous returns an error whose hint has an exact query for each found object.
func (q Query) ambiguous(objects []*manifest.Object, found []int) error {
	hasGroup := func(i int) bool { return objects[i].GroupKind().Group != "" }
	// A query without a group matches every group, so the core group may need its name.
	mustNameCore := slices.ContainsFunc(found, hasGroup)
	var choices []string
	for _, i := range found {
		exact := queryFor(objects[i].ID())
		if exact.Group == "" && mustNameCore {
			exact.Group = manifest.CoreGroup
		}
		choices = append(choices, exact.String())
	}
	return diag.Errorf(code.NothingSelected, diag.Position{}, "%s names %d objects", q, len(found)).WithHint("write one of %s", diag.Enumerate(choices, 8))
}

// notFound returns an error whose hint suggests a close name, or lists what there is.
func (q Query) notFound(objects []*manifest.Object) error {
	var all, ofKind []string
	for _, object := range objects {
		all = append(all, object.String())
		if strings.EqualFold(object.Kind(), q.Kind) {
			ofKind = append(ofKind, object.String())
		}
	}
	if len(ofKind) == 0 {
		ofKind = all
	}
	slices.Sort(ofKind)
	hint := "the instance has no objects"
	if len(all) > 0 {
		hint = diag.Suggest(q.Kind+"/"+q.Name, all, "there is "+diag.Enumerate(ofKind, 8))
	}
	return diag.Errorf(code.NothingSelected, diag.Position{}, "there is no %s", q).WithHint("%s", hint)
}
