package cross

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Input is what a render knows of a cluster.
type Input struct {
	Spec *spec.Cluster
	// Instances are those that have objects, sorted by address. They include the
	// generated one, which holds the Namespaces that no other instance renders.
	Instances []*Instance
	// IsIncomplete is set if an instance is neither selected nor in rendered/. An
	// object that seems to be missing may then be one of that instance's.
	IsIncomplete bool
	// Graph is the order in which Flux applies the instances.
	Graph *flux.Graph
	// Replaced returns the objects of rendered/ that this render deletes or changes,
	// other than those that Flux never prunes. It parses their files.
	Replaced func() []*Instance
	// CRD returns what the cluster knows of a custom kind.
	CRD func(manifest.GroupKind) (manifest.CRD, bool)
	// Workers is how many goroutines a check may use; 0 means one per core.
	Workers int
	// Memory holds the results that Remember stored in the last render.
	Memory *Memory
}

// Cluster is all the objects of one cluster. The lists that its methods return are
// shared, and are in the order of Instances and of their Objects.
type Cluster struct {
	Input
	byID        map[manifest.ID]*Object
	byKind      map[manifest.GroupKind][]*Object
	byScope     map[scope][]*Object
	byNamespace map[string][]*Object
}

// scope is one kind in one namespace.
type scope struct {
	kind      manifest.GroupKind
	namespace string
}

// NewCluster indexes the objects of the instances. It also sorts them, because a
// render and rendered/ list them in different orders.
func NewCluster(in Input) *Cluster {
	count := 0
	for _, instance := range in.Instances {
		count += len(instance.Objects)
	}
	c := &Cluster{
		Input:       in,
		byID:        make(map[manifest.ID]*Object, count),
		byKind:      map[manifest.GroupKind][]*Object{},
		byScope:     map[scope][]*Object{},
		byNamespace: map[string][]*Object{},
	}
	for _, instance := range in.Instances {
		slices.SortFunc(instance.Objects, func(a, b *Object) int { return compareIDs(a.ID, b.ID) })
		for _, o := range instance.Objects {
			o.Instance = instance
			own := scope{kind: o.ID.GroupKind, namespace: o.ID.Namespace}
			c.byID[o.ID] = o
			c.byKind[own.kind] = append(c.byKind[own.kind], o)
			c.byScope[own] = append(c.byScope[own], o)
			c.byNamespace[own.namespace] = append(c.byNamespace[own.namespace], o)
		}
	}
	return c
}

func compareIDs(a, b manifest.ID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Find returns the rendered object with the ID, or nil.
func (c *Cluster) Find(id manifest.ID) *Object { return c.byID[id] }

// OfKind returns the objects of a kind in all namespaces.
func (c *Cluster) OfKind(kind manifest.GroupKind) []*Object { return c.byKind[kind] }

// OfKindIn returns the objects of a kind in one namespace.
func (c *Cluster) OfKindIn(kind manifest.GroupKind, namespace string) []*Object {
	return c.byScope[scope{kind: kind, namespace: namespace}]
}

// InNamespace returns the objects in a namespace, or for "" the cluster-scoped ones.
func (c *Cluster) InNamespace(namespace string) []*Object { return c.byNamespace[namespace] }
