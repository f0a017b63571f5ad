package cross

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// stock is all that some instances put in a cluster, themselves or through a controller.
type stock struct {
	// supplies are in the order of the instances, and byID has each of them.
	supplies []*supply
	byID     map[manifest.ID]*supply
	pods     *podIndex
}

// supply is an object that a reference can name.
type supply struct {
	id manifest.ID
	// source is the object itself, or the one from which a controller makes it.
	source  *Object
	content content
	// hasSeveralSources is set if another object gives the same one, or adds to it.
	hasSeveralSources bool
	// isUsed is set once a reference to the object has been seen.
	isUsed bool
}

// anyNamespace stands for the namespace of an object that a controller puts in many.
const anyNamespace = "*"

func newStock(instances []*Instance) *stock {
	s := &stock{byID: map[manifest.ID]*supply{}, pods: newPodIndex()}
	for _, instance := range instances {
		// Flux applies such an instance to another cluster.
		if instance.Flux.Spec.Fields["kubeConfig"] != nil {
			continue
		}
		for _, o := range instance.Objects {
			id := instance.applied(o.ID)
			s.add(supply{id: id, source: o, content: o.Facts.Content})
			for _, m := range o.Facts.Makes {
				if m.ID.Namespace == o.ID.Namespace {
					m.ID.Namespace = id.Namespace
				}
				s.add(supply{id: m.ID, source: o, content: m.Content})
			}
			if o.Facts.Pods != nil {
				s.pods.add(o, id.Namespace)
			}
		}
	}
	return s
}

func (s *stock) add(added supply) {
	if added.content.IsEverywhere && added.id.Namespace != anyNamespace {
		everywhere := added
		everywhere.id.Namespace = anyNamespace
		s.add(everywhere)
	}
	first := s.byID[added.id]
	if first == nil {
		s.byID[added.id] = &added
		s.supplies = append(s.supplies, &added)
		return
	}
	first.hasSeveralSources = true
	if len(first.content.Keys) == 0 || len(added.content.Keys) == 0 {
		first.content.Keys = nil
	} else {
		first.content.Keys = slices.Concat(first.content.Keys, added.content.Keys)
	}
}

// find returns the supply of the object with the ID, or nil.
func (s *stock) find(id manifest.ID) *supply {
	if found := s.byID[id]; found != nil {
		return found
	}
	if id.Kind == "PersistentVolumeClaim" {
		id.Name = strings.TrimSuffix(strings.TrimRight(id.Name, "0123456789"), "-") + anyOrdinal
	} else {
		id.Namespace = anyNamespace
	}
	return s.byID[id]
}

// origin says where the object comes from, as in "which web renders".
func (s *supply) origin() string {
	instance := s.source.Instance.Address.Local()
	if s.source.ID.GroupKind == s.id.GroupKind {
		return "which " + instance + " renders"
	}
	return "which is made from " + s.source.String() + " of " + instance
}

// applied returns the ID that an object has once Flux has renamed or moved it.
func (i *Instance) applied(id manifest.ID) manifest.ID {
	settings := i.Flux.Spec.Fields
	if id.Namespace != "" {
		id.Namespace = cmp.Or(manifest.TextAt(settings, "targetNamespace"), id.Namespace)
	}
	if id.Kind != "Namespace" {
		id.Name = manifest.TextAt(settings, "namePrefix") + id.Name + manifest.TextAt(settings, "nameSuffix")
	}
	return id
}

// isAppliedAsWritten reports whether the instance's references reach the cluster
// as its files have them. Flux rewrites some of them when it renames or moves objects.
func (i *Instance) isAppliedAsWritten() bool {
	isSet := func(key string) bool { return i.Flux.Spec.Fields[key] != nil }
	return !slices.ContainsFunc([]string{"targetNamespace", "namePrefix", "nameSuffix", "kubeConfig"}, isSet)
}
