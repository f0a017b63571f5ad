package live

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Placed is an object and the stage that applies it. Address has only its
// Cluster set for what the parent applies: the Kustomizations.
type Placed struct {
	*manifest.Object
	Address spec.Address
	Stage   spec.Stage
}

// Preview is what Flux would make of a render. Secrets in it are not masked.
type Preview struct {
	// Live are the objects as they are, and Wanted as they would be, both without
	// what the server keeps for itself. One that is only in Live would be pruned,
	// unless it is protected.
	Live, Wanted []Placed
	// Answers are the refusals and warnings that the dry runs got.
	Answers []Answer
	// Problems say what Flux would fail on, and what could not be compared.
	Problems diag.List
}

// Answer is what the server had to say of an object. It quotes no secret.
type Answer struct {
	Placed
	// Refusal is why Flux would fail on the object, or "".
	Refusal  string
	Warnings []string
}

// preview is one call of Flux.Preview.
type preview struct {
	*Flux
	files tree.Files
	items []*item
	// namespaces and kinds are those that the render would create.
	namespaces map[string]bool
	kinds      map[manifest.GroupKind]bool
	// redefined are the kinds whose CRD would change first, so that the server cannot judge them yet.
	redefined map[manifest.GroupKind]bool
	// takenOver are live Kustomizations with another path that have the name of a
	// rendered one. Each keeps its inventory, so Flux prunes what its new path lacks.
	takenOver []*kustomization
	problems  diag.List
}

// item is an object that is rendered, or else one that a Kustomization has applied.
type item struct {
	// Placed has no Object for one that is not rendered.
	Placed
	id      manifest.ID
	version string
	// owner is the Kustomization that applies it, and settings the rendered form of that.
	owner    reference
	settings *settings
	// subject is the instance that the item's problems are reported at.
	subject spec.Address

	live, wanted map[string]any
	// refusal and warnings are what the server said in the dry run.
	refusal  string
	warnings []string
	problems diag.List
}

// refuse records that Flux would fail on the item. message is for the terminal, and reason for the report.
func (it *item) refuse(message diag.Problem, reason string) {
	it.problems.Add(message)
	it.refusal = reason
}

// Preview asks the server, in a dry run, what Flux would do with the files of the
// instances that picks takes, whether they are rendered or only in the cluster.
func (f *Flux) Preview(ctx context.Context, files tree.Files, picks func(spec.Address) bool) (*Preview, error) {
	p := &preview{Flux: f, files: files, namespaces: map[string]bool{}, kinds: map[manifest.GroupKind]bool{}, redefined: map[manifest.GroupKind]bool{}}
	uncompared := p.addRendered(picks)
	p.addApplied(func(address spec.Address) bool { return picks(address) && !uncompared[address] }, picks)
	isCRD := func(it *item) bool { return it.Object != nil && it.IsCRD() }
	if err := p.compareAll(ctx, isCRD); err != nil {
		return nil, err
	}
	for _, it := range p.items {
		if isCRD(it) && !manifest.Equal(it.live["spec"], it.wanted["spec"]) {
			p.redefined[it.Defines().GroupKind] = true
		}
	}
	if err := p.compareAll(ctx, func(it *item) bool { return !isCRD(it) }); err != nil {
		return nil, err
	}
	return p.result(), nil
}

// addRendered adds an item for each rendered object of the picked instances. It
// returns the instances whose objects cannot be compared.
func (p *preview) addRendered(picks func(spec.Address) bool) (uncompared map[spec.Address]bool) {
	uncompared = map[spec.Address]bool{}
	stages := map[tree.Place]*settings{}
	for _, name := range p.files.Paths() {
		place, _ := tree.PlaceOf(name)
		if place.Address.Cluster != p.cluster.Name || place.IsFlux || place.IsIndex {
			continue
		}
		p.noteProvided(name)
		if !picks(place.Address) {
			continue
		}
		s := stages[place]
		if s == nil {
			s = newSettings(p.decode(tree.FluxFile(place.Address, place.Stage)))
			stages[place] = s
		}
		if field := s.transformingField(); field != "" {
			uncompared[place.Address] = true
			p.warn(place.Address, "its objects are not compared: with flux.%s, Flux does not apply them as they are rendered", field)
			continue
		}
		for _, o := range p.decode(name) {
			p.items = append(p.items, &item{
				Placed: Placed{Object: o, Address: place.Address, Stage: place.Stage},
				id:     o.ID(), version: o.Version(), owner: s.reference, settings: s, subject: place.Address,
			})
		}
	}
	for _, name := range p.files.Paths() {
		place, _ := tree.PlaceOf(name)
		if place.IsIndex && place.Address.Cluster == p.cluster.Name && picks(place.Address) {
			p.addKustomization(place)
		}
	}
	return uncompared
}

func (p *preview) addKustomization(place tree.Place) {
	for _, o := range p.decode(tree.FluxFile(place.Address, place.Stage)) {
		k := p.all[reference{Namespace: o.Namespace(), Name: o.Name()}]
		if k != nil && k.place == (tree.Place{}) {
			k.place = tree.Place{Address: place.Address, Stage: place.Stage}
			p.takenOver = append(p.takenOver, k)
		}
		p.items = append(p.items, &item{
			Placed: Placed{Object: o, Address: spec.Address{Cluster: p.cluster.Name}, Stage: spec.Main},
			id:     o.ID(), version: o.Version(), settings: &settings{}, subject: place.Address,
		})
	}
}

// noteProvided records the Namespaces and CRDs in a file. The file's name says
// whether it has any, which spares parsing all of a large cluster.
func (p *preview) noteProvided(name string) {
	if !strings.Contains(name, "/namespace_") && !strings.Contains(name, "/customresourcedefinition_") {
		return
	}
	for _, o := range p.decode(name) {
		if o.IsNamespace() {
			p.namespaces[o.Name()] = true
		} else if o.IsCRD() {
			p.kinds[o.Defines().GroupKind] = true
		}
	}
}

func (p *preview) decode(name string) []*manifest.Object {
	// The render has checked these files.
	objects, _ := manifest.Decode(tree.Dir+"/"+name, p.files[name])
	return objects
}

func (p *preview) warn(address spec.Address, format string, args ...any) {
	p.problems.Add(diag.Warnf(code.IncompleteDiff, diag.Position{}, format, args...).At(address.String()))
}

// addApplied adds what is in the cluster and no longer rendered.
func (p *preview) addApplied(compares, picks func(spec.Address) bool) {
	rendered := make(map[manifest.ID]bool, len(p.items))
	for _, it := range p.items {
		rendered[it.id] = true
		// An inventory has no namespace for a cluster-scoped object, whatever its file says.
		rendered[manifest.ID{GroupKind: it.id.GroupKind, Name: it.id.Name}] = true
	}
	picked := slices.DeleteFunc(p.Instances(), func(a spec.Address) bool { return !picks(a) })
	for _, k := range append(p.stagesOf(picked), p.takenOver...) {
		address := k.place.Address
		if k.Spec.Suspend {
			p.warn(address, "it is suspended, so Flux changes nothing until it is resumed")
		}
		own := manifest.ID{GroupKind: kustomizationKind(), Namespace: k.Namespace, Name: k.Name}
		if !rendered[own] {
			inParent := Placed{Address: spec.Address{Cluster: p.cluster.Name}, Stage: spec.Main}
			p.items = append(p.items, &item{Placed: inParent, id: own, version: "v1", subject: address})
		}
		for _, entry := range k.Status.Inventory.Entries {
			id, ok := entry.id()
			if ok && !rendered[id] && compares(address) {
				inStage := Placed{Address: address, Stage: k.place.Stage}
				p.items = append(p.items, &item{Placed: inStage, id: id, version: entry.Version, owner: k.reference(), subject: address})
			}
		}
	}
}

func (p *preview) compareAll(ctx context.Context, takes func(*item) bool) error {
	items := slices.DeleteFunc(slices.Clone(p.items), func(it *item) bool { return !takes(it) })
	return parallel.Each(ctx, workers, len(items), func(i int) error {
		if items[i].Object == nil {
			return p.findStale(ctx, items[i])
		}
		return p.compare(ctx, items[i])
	})
}

// findStale reads an object that was applied and is no longer rendered. It sets
// it.live only if Flux would prune it: the object still exists, and has the same owner.
func (p *preview) findStale(ctx context.Context, it *item) error {
	found, err := p.anyResource(ctx, it.id.GroupKind, it.version)
	if errors.Is(err, errNotServed) {
		return nil
	}
	var live map[string]any
	if err == nil {
		live, err = p.object(ctx, found.path(it.id.Namespace, it.id.Name))
	}
	owner := ownerOf(live)
	// A Kustomization's item names no owner, and any parent may prune it.
	takesAnyOwner := it.owner == reference{}
	hasOwner := owner != reference{}
	isOwned := owner == it.owner || takesAnyOwner && hasOwner
	if isOwned && manifest.Dig(live, "metadata", "deletionTimestamp") == nil {
		it.live = live
	}
	return p.requestError(err, "read "+it.id.String())
}

func (p *preview) result() *Preview {
	result := &Preview{Problems: p.problems}
	for _, it := range p.items {
		result.Problems.Add(it.problems.At(it.subject.String())...)
		if it.refusal != "" || len(it.warnings) > 0 {
			result.Answers = append(result.Answers, Answer{Placed: it.Placed, Refusal: it.refusal, Warnings: it.warnings})
		}
		if it.live != nil {
			live := Placed{Object: &manifest.Object{Fields: comparedFields(it.live)}, Address: it.Address, Stage: it.Stage}
			k := p.all[ownerOf(it.live)]
			if k != nil && k.isStage() {
				live.Address = k.place.Address
				live.Stage = k.place.Stage
			} else if k != nil && !k.place.IsFlux && it.wanted != nil {
				result.Problems.Add(diag.Warnf(code.ForeignObject, diag.Position{}, "%s belongs to the %s, which is no part of this platform", it.id, k).
					At(it.subject.String()).WithHint("both would apply it in turn; protect it from pruning there, then remove it there"))
			}
			result.Live = append(result.Live, live)
		}
		if it.wanted != nil {
			result.Wanted = append(result.Wanted, Placed{Object: &manifest.Object{Fields: comparedFields(it.wanted)}, Address: it.Address, Stage: it.Stage})
		}
	}
	return result
}

// comparedFields keeps the fields that Flux compares, without Flux's own owner labels.
func comparedFields(fields map[string]any) map[string]any {
	metadata := map[string]any{}
	for _, key := range []string{"name", "namespace"} {
		if value := manifest.Dig(fields, "metadata", key); value != nil {
			metadata[key] = value
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		all := manifest.MapAt(fields, "metadata", key)
		own := maps.Clone(all)
		maps.DeleteFunc(own, func(name string, _ any) bool {
			return name == ownerName || name == ownerNamespace || name == manifest.LastApplied
		})
		if len(own) > 0 {
			metadata[key] = own
		}
	}
	return manifest.With(manifest.Without(fields, "status"), metadata, "metadata")
}
