package diff

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// pair is an object that differs. One of its sides may be nil.
type pair struct {
	before, after *Object
	action        Action
	id            identity
	owner         owner
	place         Place

	edits    []edit
	findings []finding
	fields   []Field
	folded   map[FoldKind]int
	// relabelled are the folded changes of version labels.
	relabelled []string
}

// identity tells an object from all others on all clusters.
type identity struct {
	cluster string
	manifest.ID
}

func (p *pair) latest() *Object { return cmp.Or(p.after, p.before) }

// sides returns the fields of both sides, or nil for one that is missing.
func (p *pair) sides() (before, after map[string]any) {
	if p.before != nil {
		before = p.before.Fields
	}
	if p.after != nil {
		after = p.after.Fields
	}
	return before, after
}

func (p *pair) is(group string, kinds ...string) bool {
	return p.id.Group == group && slices.Contains(kinds, p.id.Kind)
}

func (c *comparison) identify(o *Object) identity {
	id := identity{o.Address.Cluster, o.ID()}
	if clusterScoped, _ := kube.Builtin(id.GroupKind); clusterScoped || c.definitions[clusterKind{id.cluster, id.GroupKind}].ClusterScoped {
		id.Namespace = ""
	}
	return id
}

// match pairs objects in three rounds, each with those that the last left over.
func (c *comparison) match(oldObjects, newObjects []Object) {
	type key struct {
		id    identity
		owner owner
	}
	before, after := pointers(oldObjects), pointers(newObjects)
	for _, round := range []struct {
		action Action
		key    func(*Object) key
	}{
		{Changed, func(o *Object) key { return key{c.identify(o), owner{o.Address, o.Stage}} }},
		{Moved, func(o *Object) key { return key{id: c.identify(o)} }},
		{Replaced, func(o *Object) key { return key{withoutContentHash(c.identify(o)), owner{o.Address, o.Stage}} }},
	} {
		waiting := make(map[key]int, len(before))
		for i, o := range before {
			waiting[round.key(o)] = i
		}
		after = slices.DeleteFunc(after, func(o *Object) bool {
			i, found := waiting[round.key(o)]
			if found = found && before[i] != nil; found {
				c.addPair(before[i], o, round.action)
				before[i] = nil
			}
			return found
		})
		before = slices.DeleteFunc(before, func(o *Object) bool { return o == nil })
	}
	for _, o := range before {
		c.addPair(o, nil, Removed)
	}
	for _, o := range after {
		c.addPair(nil, o, Added)
	}
	slices.SortStableFunc(c.pairs, comparePairs)
}

func comparePairs(a, b *pair) int {
	return cmp.Or(a.owner.address.Compare(b.owner.address), cmp.Compare(a.id.Kind, b.id.Kind),
		cmp.Compare(a.id.Namespace, b.id.Namespace), cmp.Compare(a.id.Name, b.id.Name), cmp.Compare(a.id.Group, b.id.Group))
}

func pointers(objects []Object) []*Object {
	list := make([]*Object, len(objects))
	for i := range objects {
		list[i] = &objects[i]
	}
	return list
}

func (c *comparison) addPair(before, after *Object, action Action) {
	if action == Changed && manifest.Equal(before.Fields, after.Fields) {
		c.unchanged++
		return
	}
	p := &pair{before: before, after: after, action: action}
	o := p.latest()
	p.id, p.owner = c.identify(o), owner{o.Address, o.Stage}
	p.place = Place{
		Cluster: p.id.cluster, Stage: o.Stage.String(),
		APIVersion: o.APIVersion(), Kind: p.id.Kind, Namespace: p.id.Namespace, Name: p.id.Name,
	}
	if o.isGenerated() {
		p.owner, p.place.Stage = o.applies(), FluxStage
	}
	if p.place.Instance = p.owner.address.String(); p.owner.address.Name == "" {
		p.place.Instance = p.id.cluster
	}
	if action == Moved {
		p.place.FromInstance, p.place.FromStage = before.Address.String(), before.Stage.String()
	}
	c.pairs = append(c.pairs, p)
}

// withoutContentHash evens out the suffix that Kustomize's generators give to
// ConfigMaps and Secrets, and platen to hook Jobs.
func withoutContentHash(id identity) identity {
	length, alphabet := 10, "2456789bcdfghkmt"
	switch id.GroupKind {
	case manifest.GroupKind{Group: "batch", Kind: "Job"}:
		length, alphabet = 8, "0123456789abcdef"
	case manifest.GroupKind{Kind: "ConfigMap"}, manifest.GroupKind{Kind: "Secret"}:
	default:
		return id
	}
	dash := len(id.Name) - length - 1
	if dash > 0 && id.Name[dash] == '-' && strings.Trim(id.Name[dash+1:], alphabet) == "" {
		id.Name = id.Name[:dash] + "/"
	}
	return id
}
