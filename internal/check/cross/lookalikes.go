package cross

import (
	"fmt"
	"regexp"
	"slices"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// lookalikes finds the object that a dangling reference was meant to name.
//
// Most dangling references are sound: an operator or a person makes their target. A
// mistake is plain only if a rendered object is nearly the one that is named. That
// nothing else uses this object is further evidence.
type lookalikes struct {
	byScope map[scope][]*supply
	// byName holds the supplies by their ID without its namespace.
	byName map[manifest.ID][]*supply
	// byPlace holds the supplies by their name, and the instance that they come from.
	byPlace map[place][]*supply
	// generated holds the supplies with a hash in their name, by their ID without the hash.
	generated map[manifest.ID]*supply
	// spellings holds the names of each scope that has been searched.
	spellings map[scope]spellings
	stock     *stock
}

type place struct {
	instance *Instance
	name     string
}

// hashSuffix matches what a Kustomize generator adds to a name.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

func newLookalikes(s *stock) *lookalikes {
	l := &lookalikes{
		byScope:   map[scope][]*supply{},
		byName:    map[manifest.ID][]*supply{},
		byPlace:   map[place][]*supply{},
		generated: map[manifest.ID]*supply{},
		spellings: map[scope]spellings{},
		stock:     s,
	}
	for _, supplied := range s.supplies {
		id := supplied.id
		own := scope{kind: id.GroupKind, namespace: id.Namespace}
		l.byScope[own] = append(l.byScope[own], supplied)
		name := manifest.ID{GroupKind: id.GroupKind, Name: id.Name}
		l.byName[name] = append(l.byName[name], supplied)
		at := place{instance: supplied.source.Instance, name: id.Name}
		l.byPlace[at] = append(l.byPlace[at], supplied)
		if isData(id.GroupKind) && hashSuffix.MatchString(id.Name) {
			id.Name = hashSuffix.ReplaceAllString(id.Name, "")
			l.generated[id] = supplied
		}
	}
	return l
}

// plainMistake returns a hint that names the object which the link was meant to name,
// or "" if there is no such object.
func (l *lookalikes) plainMistake(dangling link) string {
	if meant := l.misspelt(dangling.To); meant != nil {
		return fmt.Sprintf("did you mean %s, %s?", meant.id.Name, meant.origin())
	}
	if meant := l.inOtherNamespace(dangling); meant != nil {
		return fmt.Sprintf("the namespaces differ: there is %s, %s", meant.id, meant.origin())
	}
	if meant := l.ofOtherKind(dangling); meant != nil {
		return fmt.Sprintf("the kinds differ: there is %s, %s", meant.id, meant.origin())
	}
	if meant := l.withHash(dangling); meant != nil {
		return fmt.Sprintf("a generator has added a hash: there is %s, %s;\nset disableNameSuffixHash for an object that other instances use", meant.id.Name, meant.origin())
	}
	return ""
}

func (l *lookalikes) misspelt(id manifest.ID) *supply {
	searched := scope{kind: id.GroupKind, namespace: id.Namespace}
	if l.spellings[searched] == nil {
		l.spellings[searched] = spellings{}
		for _, candidate := range l.byScope[searched] {
			l.spellings[searched].add(candidate.id.Name)
		}
	}
	for _, name := range l.spellings[searched].near(id.Name) {
		candidate := l.stock.byID[manifest.ID{GroupKind: id.GroupKind, Namespace: id.Namespace, Name: name}]
		if isSlip(id.Name, name, !candidate.isUsed) {
			return candidate
		}
	}
	return nil
}

func (l *lookalikes) inOtherNamespace(dangling link) *supply {
	from := dangling.from.Instance
	for _, candidate := range l.byPlace[place{instance: from, name: dangling.To.Name}] {
		// An object that names both, as a binding may, means two different ones.
		isCandidate := func(r reference) bool { return r.To == candidate.id }
		if candidate.id.GroupKind == dangling.To.GroupKind && !slices.ContainsFunc(dangling.from.Facts.References, isCandidate) {
			return candidate
		}
	}
	// A name that several namespaces have is a convention, which others may follow by hand.
	namesakes := l.byName[manifest.ID{GroupKind: dangling.To.GroupKind, Name: dangling.To.Name}]
	if len(namesakes) != 1 {
		return nil
	}
	candidate := namesakes[0]
	if isSlip(dangling.To.Namespace, candidate.id.Namespace, false) {
		return candidate
	}
	owner := candidate.source.Instance
	isSpare := !candidate.isUsed && !areStrangers(from, owner)
	isAwaited := slices.ContainsFunc(from.DependsOn, func(d spec.Dependency) bool { return d.Address == owner.Address })
	if owner != from && (isSpare || isAwaited) {
		return candidate
	}
	return nil
}

// areStrangers reports whether two instances are in different projects. Tenants
// choose their names without regard for each other.
func areStrangers(a, b *Instance) bool {
	return a.Address.Project != "" && b.Address.Project != "" && a.Address.Project != b.Address.Project
}

// ofOtherKind finds an unused object of the same instance that has the name, and a
// kind that is easily taken for the named one.
func (l *lookalikes) ofOtherKind(dangling link) *supply {
	wanted := dangling.To
	for _, candidate := range l.byPlace[place{instance: dangling.from.Instance, name: wanted.Name}] {
		found := candidate.id
		isInReach := found.Namespace == wanted.Namespace || found.Namespace == "" || wanted.Namespace == ""
		if isInReach && !candidate.isUsed && family(found.GroupKind) != "" && family(found.GroupKind) == family(wanted.GroupKind) {
			return candidate
		}
	}
	return nil
}

// family names the kinds that can stand in the same field. It returns "" for a kind that has no such relatives.
func family(kind manifest.GroupKind) string {
	switch kind.Kind {
	case "ConfigMap", "Secret":
		return "data"
	case "Role", "ClusterRole":
		return "role"
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Rollout":
		return "workload"
	}
	return ""
}

func isData(kind manifest.GroupKind) bool { return kind.Group == "" && family(kind) == "data" }

// withHash finds an object of another instance that a generator has renamed. The link
// has the name without the hash, or with an earlier one.
func (l *lookalikes) withHash(dangling link) *supply {
	id := dangling.To
	id.Name = hashSuffix.ReplaceAllString(id.Name, "")
	candidate := l.generated[id]
	if candidate == nil || candidate.source.Instance == dangling.from.Instance {
		return nil
	}
	return candidate
}
