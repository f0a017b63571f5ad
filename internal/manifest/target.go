package manifest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// CoreGroup stands for the group without a name, where "" would mean any.
const CoreGroup = "core"

// Target picks objects. An empty field matches everything, and * in the others
// stands for any text.
type Target struct {
	Group, Version, Kind, Name, Namespace string
	Labels, Annotations                   Selector
	// Optional means that matching nothing is no mistake.
	Optional bool
	Position diag.Position
}

// Matches reports whether the target picks the object.
func (t Target) Matches(o *Object) bool {
	return t.MatchesID(o.ID()) && (t.Version == "" || Wildcard(t.Version, o.Version())) &&
		t.Labels.matches(o, "labels") && t.Annotations.matches(o, "annotations")
}

// MatchesID reports whether an ID meets the target's conditions on group, kind, namespace and name.
func (t Target) MatchesID(id ID) bool {
	if id.Group == "" {
		id.Group = CoreGroup
	}
	matches := func(pattern, text string) bool { return pattern == "" || Wildcard(pattern, text) }
	return matches(t.Kind, id.Kind) && matches(t.Name, id.Name) && matches(t.Group, id.Group) && matches(t.Namespace, id.Namespace)
}

// MatchesAll reports whether the target has no condition, and so picks every object.
func (t Target) MatchesAll() bool { return t.String() == "{}" }

// String gives the target as it is written in CUE.
func (t Target) String() string {
	var parts []string
	for _, field := range [][2]string{
		{"group", t.Group}, {"version", t.Version}, {"kind", t.Kind}, {"name", t.Name}, {"namespace", t.Namespace},
		{"labelSelector", t.Labels.text}, {"annotationSelector", t.Annotations.text},
	} {
		if field[1] != "" {
			parts = append(parts, fmt.Sprintf("%s: %q", field[0], field[1]))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// Unmatched is the error for a target that picks none of the objects. The
// argument what names the target's owner, such as `patch "memory"`.
func (t Target) Unmatched(what string, objects []*Object) diag.Problem {
	hint := t.Hint(objects, "correct the target, or set optional: true if it may match nothing")
	return diag.Errorf(code.UnmatchedTarget, t.Position, "%s matches no object: %s", what, t).WithHint("%s", hint)
}

// Hint says what to do about a target that picks none of the objects. It names
// the kind or name that was probably meant, and otherwise ends with remedy.
func (t Target) Hint(objects []*Object, remedy string) string {
	var kinds, names []string
	for _, o := range objects {
		kinds = append(kinds, o.Kind())
		if t.Kind == "" || Wildcard(t.Kind, o.Kind()) {
			names = append(names, o.Name())
		}
	}
	switch {
	case len(names) == 0:
		return diag.Suggest(t.Kind, kinds, remedy)
	case t.Name != "":
		return diag.Suggest(t.Name, names, "there is "+diag.Enumerate(names, 5)+"; "+remedy)
	}
	return remedy
}

// Wildcard reports whether text fits pattern, in which * stands for any text.
func Wildcard(pattern, text string) bool {
	prefix, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return text == prefix
	}
	text, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return false
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		_, after, found := strings.Cut(text, part)
		if !found {
			return false
		}
		text = after
		pattern = rest
	}
}

// Selector is a Kubernetes label selector. The zero value matches everything.
type Selector struct {
	text   string
	parsed labels.Selector
}

// ParseSelector reads a selector such as "app=web,tier in (a, b)".
func ParseSelector(text string) (Selector, error) {
	parsed, err := labels.Parse(text)
	return Selector{text: text, parsed: parsed}, err
}

// String gives the selector as it was written.
func (s Selector) String() string { return s.text }

// MarshalText gives the selector as it was written, for the render cache.
func (s Selector) MarshalText() ([]byte, error) { return []byte(s.text), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Selector) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSelector(string(text))
	return err
}

// Matches reports whether a set of labels satisfies the selector.
func (s Selector) Matches(set map[string]string) bool {
	return s.parsed == nil || s.parsed.Matches(labels.Set(set))
}

// IsDecidedBy reports whether the set has every key that the selector asks about.
func (s Selector) IsDecidedBy(set map[string]string) bool {
	if s.parsed == nil {
		return true
	}
	requirements, _ := s.parsed.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !labels.Set(set).Has(r.Key()) })
}

func (s Selector) matches(o *Object, field string) bool {
	if s.parsed == nil {
		return true
	}
	fields := MapAt(o.Fields, "metadata", field)
	set := make(map[string]string, len(fields))
	for key, value := range fields {
		set[key] = fmt.Sprint(value)
	}
	return s.Matches(set)
}
