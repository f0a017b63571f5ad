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
	// fields are the edits that the report shows, and folded counts the others.
	fields []Field
	folded map[FoldKind]int
	// relabelled are the folded changes of version labels.
	relabelled []string
}

// identity tells an object from all others on all clusters.
type identity struct {
	cluster string
	manifest.ID
}

// latest returns the object after the change, or before it if the object is removed.
func (p *pair) latest() *Object { return cmp.Or(p.after, p.before) }

// sides returns the fields of both sides, with nil for a missing side.
func (p *pair) sides() (before, after map[string]any) {
	if p.before != nil {
		before = p.before.Fields
	}
	if p.after != nil {
		after = p.after.Fields
	}
	return before, after
}

// is reports whether the object is in the API group and of one of the kinds.
func (p *pair) is(group string, kinds ...string) bool {
	return p.id.Group == group && slices.Contains(kinds, p.id.Kind)
}

// identify returns an object's identity. It ignores a namespace on a
// cluster-scoped object, as the API server does.
func (c *comparison) identify(o *Object) identity {
	id := identity{o.Address.Cluster, o.ID()}
	clusterScoped, _ := kube.Builtin(id.GroupKind)
	if clusterScoped || c.definitions[clusterKind{id.cluster, id.GroupKind}].ClusterScoped {
		id.Namespace = ""
	}
	return id
}

// matchKey is what two objects must have in common to be paired.
type matchKey struct {
	id    identity
	owner owner
}

// match pairs the objects in four rounds, from the closest match to the
// loosest. Objects that no round pairs are removed or added.
func (c *comparison) match(oldObjects, newObjects []Object) {
	before, after := pointers(oldObjects), pointers(newObjects)
	before, after = c.matchBy(Changed, before, after, func(o *Object) matchKey {
		return matchKey{id: c.identify(o), owner: o.owner()}
	})
	before, after = c.matchBy(Moved, before, after, func(o *Object) matchKey {
		return matchKey{id: c.identify(o)}
	})
	before, after = c.matchBy(Replaced, before, after, func(o *Object) matchKey {
		return matchKey{id: withoutContentHash(c.identify(o)), owner: o.owner()}
	})
	before, after = c.matchBy(Replaced, before, after, c.jobKey)
	for _, o := range before {
		c.addPair(o, nil, Removed)
	}
	for _, o := range after {
		c.addPair(nil, o, Added)
	}
	slices.SortStableFunc(c.pairs, comparePairs)
}

// jobKey is the same for all runs of a hook Job within its instance. A new edition
// may give the Job another stage, or take the hash out of its name.
func (c *comparison) jobKey(o *Object) matchKey {
	id := c.identify(o)
	if id.GroupKind == (manifest.GroupKind{Group: "batch", Kind: "Job"}) {
		id.Name = strings.TrimSuffix(withoutContentHash(id).Name, "/")
	}
	return matchKey{id: id, owner: owner{address: o.Address}}
}

// matchBy pairs the objects that have the same key, and returns the other
// objects of each side. It overwrites both lists.
func (c *comparison) matchBy(action Action, before, after []*Object, key func(*Object) matchKey) (oldLeft, newLeft []*Object) {
	oldIndex := make(map[matchKey]int, len(before))
	for i, o := range before {
		oldIndex[key(o)] = i
	}
	newLeft = after[:0]
	for _, o := range after {
		i, found := oldIndex[key(o)]
		if !found || before[i] == nil {
			newLeft = append(newLeft, o)
			continue
		}
		c.addPair(before[i], o, action)
		before[i] = nil // An old object gets only one partner.
	}
	oldLeft = slices.DeleteFunc(before, func(o *Object) bool { return o == nil })
	return oldLeft, newLeft
}

func comparePairs(a, b *pair) int {
	return cmp.Or(
		a.owner.address.Compare(b.owner.address),
		cmp.Compare(a.id.Kind, b.id.Kind),
		cmp.Compare(a.id.Namespace, b.id.Namespace),
		cmp.Compare(a.id.Name, b.id.Name),
		cmp.Compare(a.id.Group, b.id.Group),
	)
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
	c.pairs = append(c.pairs, c.newPair(before, after, action))
}

func (c *comparison) newPair(before, after *Object, action Action) *pair {
	p := &pair{before: before, after: after, action: action}
	o := p.latest()
	p.id = c.identify(o)
	p.owner = o.owner()
	p.place = Place{
		Cluster:    p.id.cluster,
		Stage:      o.Stage.String(),
		APIVersion: o.APIVersion(),
		Kind:       p.id.Kind,
		Namespace:  p.id.Namespace,
		Name:       p.id.Name,
	}
	// A generated Kustomization is listed with the instance that it applies.
	if o.isGenerated() {
		p.owner = o.asOwner()
		p.place.Stage = FluxStage
	}
	p.place.Instance = p.owner.address.String()
	if p.owner.address.Name == "" {
		p.place.Instance = p.id.cluster
	}
	if action == Moved {
		p.place.FromInstance = before.Address.String()
		p.place.FromStage = before.Stage.String()
	}
	return p
}

// withoutContentHash removes the hash from a name, so that an object matches its
// successor. Kustomize's generators add such a hash to the names of ConfigMaps
// and Secrets, and platen to those of hook Jobs.
func withoutContentHash(id identity) identity {
	var length int
	var alphabet string
	switch id.GroupKind {
	case manifest.GroupKind{Group: "batch", Kind: "Job"}:
		length = 8
		alphabet = "0123456789abcdef"
	case manifest.GroupKind{Kind: "ConfigMap"}, manifest.SecretKind():
		length = 10
		alphabet = "2456789bcdfghkmt"
	default:
		return id
	}
	dash := len(id.Name) - length - 1
	if dash > 0 && id.Name[dash] == '-' && strings.Trim(id.Name[dash+1:], alphabet) == "" {
		// No real name has a slash, so the result cannot match an object without a hash.
		id.Name = id.Name[:dash] + "/"
	}
	return id
}
