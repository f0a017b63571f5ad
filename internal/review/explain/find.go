// Package explain answers why an object, or one of its fields, is as it is.
package explain

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// Query names an object. Group and Namespace are empty where any will do.
type Query struct{ Kind, Group, Namespace, Name string }

// ParseQuery reads KIND/NAME or KIND/NAMESPACE/NAME, where KIND may end in .GROUP.
func ParseQuery(text string) (Query, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return Query{}, diag.Errorf(diag.Position{}, "%q does not name an object", text).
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

func (q Query) matches(id manifest.ID) bool {
	return strings.EqualFold(q.Kind, id.Kind) && q.Name == id.Name && (q.Namespace == "" || q.Namespace == id.Namespace) &&
		(q.Group == "" || q.Group == id.Group || q.Group == manifest.CoreGroup && id.Group == "")
}

// Find returns the index of the object that has the name or, if none has, that
// had it before a step renamed it.
func (q Query) Find(objects []*manifest.Object) (int, error) {
	var current, former []int
	for i, object := range objects {
		if q.matches(object.ID()) {
			current = append(current, i)
		} else if slices.ContainsFunc(object.Steps, func(s manifest.Step) bool { return q.matches((&manifest.Object{Fields: s.Before}).ID()) }) {
			former = append(former, i)
		}
	}
	if len(current) == 0 {
		current = former
	}
	switch len(current) {
	case 0:
		return 0, q.notFound(objects)
	case 1:
		return current[0], nil
	}
	choices := make([]string, len(current))
	for i, index := range current {
		full := queryFor(objects[index].ID())
		if full.Group == "" && slices.ContainsFunc(current, func(other int) bool { return objects[other].GroupKind().Group != "" }) {
			full.Group = manifest.CoreGroup
		}
		choices[i] = full.String()
	}
	return 0, diag.Errorf(diag.Position{}, "%s names %d objects", q, len(current)).WithHint("write one of %s", diag.Enumerate(choices, 8))
}

func (q Query) notFound(objects []*manifest.Object) error {
	var all, ofKind []string
	for _, object := range objects {
		if all = append(all, object.String()); strings.EqualFold(object.Kind(), q.Kind) {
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
	return diag.Errorf(diag.Position{}, "there is no %s", q).WithHint("%s", hint)
}
