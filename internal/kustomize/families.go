package kustomize

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// Kustomize relates objects by name alone: it finds a patch's object, a repeated
// object and the target of a reference by a name that the object has or had. This
// file works out those names, so that a build can be split without Kustomize noticing.

// origin is an object as it enters a build: an input, or what a generator makes.
type origin struct {
	// input is the index of an input, or -1.
	input int
	// generator is nil for an input.
	generator *step
	name      string
}

// family is the objects that share a name at some point of a build.
type family struct {
	size int
	// names are all that its objects ever have, apart from a generator's hash.
	names []string
	// mentions are the families whose names stand in its objects or in their own patches.
	mentions []*family
}

// families are all the families of a plan.
type families struct {
	// inOrder lists them by their first object. Neighbours tend to mention each other.
	inOrder []*family
	byName  map[string]*family
	// mentionedEverywhere are those whose names stand in a step that may change any object.
	mentionedEverywhere []*family
	// hasHiddenNames is set if an annotation gives an object other names, or keeps it
	// out of the results, where its name could be checked.
	hasHiddenNames bool
}

// findFamilies sorts the objects of the plan into families.
func (p *plan) findFamilies() *families {
	f := &families{byName: map[string]*family{}}
	renames := slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return !s.renames() })
	for _, o := range p.origins() {
		f.add(p.namesOf(o, renames))
	}
	f.inOrder = slices.DeleteFunc(f.inOrder, func(merged *family) bool { return merged.size == 0 })

	for _, input := range p.inputs {
		own := f.byName[input.Name()]
		own.mentions = f.appendMentioned(own.mentions, input.Fields)
	}
	for _, s := range p.steps {
		texts := []any{s.value, s.patchValue()}
		if subject := f.byName[s.subject]; subject != nil {
			subject.mentions = f.appendMentioned(subject.mentions, texts)
		} else {
			f.mentionedEverywhere = f.appendMentioned(f.mentionedEverywhere, texts)
		}
	}
	for _, l := range p.layers {
		f.mentionedEverywhere = f.appendMentioned(f.mentionedEverywhere, l.settings)
	}
	return f
}

func (p *plan) origins() []origin {
	var origins []origin
	for i, input := range p.inputs {
		origins = append(origins, origin{input: i, name: input.Name()})
	}
	for _, s := range p.steps {
		if s.generates() {
			origins = append(origins, origin{input: -1, generator: s, name: s.subject})
		}
	}
	return origins
}

// namesOf returns each name that the renaming steps may give an object.
func (p *plan) namesOf(o origin, renames []*step) []string {
	current := o.name
	names := []string{current}
	for _, s := range renames {
		if !s.reaches(o) {
			continue
		}
		switch s.field {
		case "namePrefix":
			current = manifest.TextAt(s.value) + current
			names = append(names, current)
		case "nameSuffix":
			current += manifest.TextAt(s.value)
			names = append(names, current)
		case "namespace":
			if o.generator == nil && p.inputs[o.input].Kind() == "Namespace" {
				names = append(names, manifest.TextAt(s.value))
			}
		}
	}
	return names
}

func (s *step) generates() bool {
	return s.field == "configMapGenerator" || s.field == "secretGenerator"
}

// renames reports whether the step changes the name or namespace of every object that it reaches.
func (s *step) renames() bool {
	return s.field == "namePrefix" || s.field == "nameSuffix" || s.field == "namespace"
}

// reaches reports whether an object is among those that the step works on. A
// Component works on all that the kustomization which includes it has gathered so far.
func (s *step) reaches(o origin) bool {
	host := s.layer
	for host.component && host.parent != nil {
		host = host.parent
	}
	if o.generator == nil {
		return span{start: host.inputs.start, end: s.inputsBefore}.holds(o.input)
	}
	for l := o.generator.layer; l != nil; l = l.parent {
		if l == host {
			return o.generator.index < s.index
		}
	}
	return false
}

// add records an object, and merges the families that have any of its names.
func (f *families) add(names []string) {
	own := f.byName[names[0]]
	if own == nil {
		own = &family{}
		f.inOrder = append(f.inOrder, own)
	}
	own.size++
	for _, name := range names {
		other := f.byName[name]
		if other == own {
			continue
		}
		taken := []string{name}
		if other != nil {
			taken = other.names
			own.size += other.size
			*other = family{}
		}
		own.names = append(own.names, taken...)
		for _, name := range taken {
			f.byName[name] = own
		}
	}
}

// appendMentioned appends the families whose names stand anywhere in value. Any
// field counts, so there is no need to know which ones Kustomize takes for references.
func (f *families) appendMentioned(mentioned []*family, value any) []*family {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			f.hasHiddenNames = f.hasHiddenNames || hidesNames(key)
			mentioned = f.appendMentioned(mentioned, inner)
		}
	case []any:
		for _, item := range value {
			mentioned = f.appendMentioned(mentioned, item)
		}
	case string:
		// The path of a JSON patch is a value.
		f.hasHiddenNames = f.hasHiddenNames || hidesNames(value)
		if found := f.byName[value]; found != nil {
			mentioned = append(mentioned, found)
		}
	default:
		// Kustomize compares the text of a number, a bool or a null with names.
		return f.appendMentioned(mentioned, strings.TrimSpace(string(manifest.AppendYAML(nil, value))))
	}
	return mentioned
}

// hidesNames reports whether text is the key of, or a pointer to, an annotation that
// sets hasHiddenNames.
func hidesNames(text string) bool {
	_, key, isKustomizes := strings.Cut(text, "config.kubernetes.io")
	return isKustomizes && (strings.HasSuffix(key, "local-config") || strings.Contains(key, "previous"))
}
