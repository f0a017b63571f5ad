package fluxtree

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/manifest"
)

// order gives each unit what its Kustomization, that one's parents and its HelmRelease wait for.
func (p *planner) order() {
	for _, unit := range p.result.Units {
		from := p.origins[unit]
		g := from.group
		if from.release != nil {
			g = from.release.group
		}
		p.followGroup(unit, g, map[*group]bool{})
	}
	for _, r := range p.releases {
		// A HelmRelease that stays cannot name a Kustomization, so the instance that holds it waits in its place.
		// That must not be an instance with Namespaces or CRDs, for which the others wait.
		unit := p.unitHolding(r)
		if unit == nil || !r.isConverted() && preparesGround(unit) {
			continue
		}
		for _, id := range targetsOf(r.Object, "dependsOn") {
			if other := p.releaseAt(id); other != nil && (r.isConverted() || other.isConverted()) {
				p.follow(unit, p.unitHolding(other), id)
			}
		}
	}
}

func preparesGround(unit *plan.Unit) bool {
	return slices.ContainsFunc(unit.Plain.Objects, func(o *manifest.Object) bool { return o.IsNamespace() || o.IsCRD() })
}

// unitHolding returns the unit with a release's objects or, if it stays, with the HelmRelease itself.
func (p *planner) unitHolding(r *release) *plan.Unit {
	if r.isConverted() {
		return p.ofRelease[r]
	}
	return p.ofGroup[r.group]
}

// followGroup makes a unit wait for all that g and its parents wait for.
func (p *planner) followGroup(unit *plan.Unit, g *group, seen map[*group]bool) {
	for ; g != nil && g != p.root && !seen[g]; g = g.parent {
		seen[g] = true
		for _, item := range manifest.ListAt(g.Fields, "spec", "dependsOn") {
			p.followDependency(unit, manifest.MapAt(item), targetOfItem(g.Object, item), seen)
		}
	}
}

func (p *planner) followDependency(unit *plan.Unit, item map[string]any, id manifest.ID, seen map[*group]bool) {
	if !p.isReplaced(id) {
		entry := manifest.With(item, id.Namespace, "namespace")
		listed := manifest.ListAt(unit.Flux, "dependsOn")
		if !slices.ContainsFunc(listed, func(other any) bool { return manifest.Equal(entry, other) }) {
			unit.Flux["dependsOn"] = append(listed, entry)
		}
		return
	}
	dependency := p.groupAt(id)
	successors := p.successorsOf(dependency)
	for _, other := range successors {
		p.follow(unit, other, id)
	}
	if len(successors) == 0 {
		p.followGroup(unit, dependency, seen)
	}
}

// successorsOf returns the units that are ready where the group was. A group that
// waits for health has waited for its children too.
func (p *planner) successorsOf(g *group) []*plan.Unit {
	var units []*plan.Unit
	if unit := p.ofGroup[g]; unit != nil {
		units = append(units, unit)
	}
	checked := targetsOf(g.Object, "healthChecks")
	for _, r := range p.releases {
		if r.isConverted() && (r.group == g || slices.Contains(checked, r.ID())) {
			units = append(units, p.ofRelease[r])
		}
	}
	for _, child := range g.children {
		if child.isConverted() && (g.spec.Wait || slices.Contains(checked, child.ID())) {
			units = append(units, p.successorsOf(child)...)
		}
	}
	return units
}

func (p *planner) follow(unit, other *plan.Unit, dependency manifest.ID) {
	if other != nil && !unit.Follow(other) {
		p.result.Doubts = append(p.result.Doubts, plan.Remark{
			Subject: unit.Key,
			Text:    "it no longer waits for the " + dependency.String() + ", because the instance " + other.Name + " waits for it in turn",
		})
	}
}

// targetsOf returns the objects that the items of dependsOn or healthChecks name.
func targetsOf(o *manifest.Object, field string) []manifest.ID {
	var ids []manifest.ID
	for _, item := range manifest.ListAt(o.Fields, "spec", field) {
		ids = append(ids, targetOfItem(o, item))
	}
	return ids
}

func targetOfItem(o *manifest.Object, item any) manifest.ID {
	named := reference{Name: manifest.TextAt(item, "name"), Namespace: manifest.TextAt(item, "namespace")}
	kind := o.GroupKind()
	if name := manifest.TextAt(item, "kind"); name != "" {
		group, _ := manifest.SplitAPIVersion(manifest.TextAt(item, "apiVersion"))
		kind = manifest.GroupKind{Group: group, Kind: name}
	}
	return named.in(kind, o.Namespace())
}

// Awaited returns the objects that a Kustomization or a HelmRelease waits for by name.
func Awaited(o *manifest.Object) []manifest.ID {
	return slices.Concat(targetsOf(o, "dependsOn"), targetsOf(o, "healthChecks"))
}

func (p *planner) itemsThatStay(o *manifest.Object, field string) []any {
	items := slices.Clone(manifest.ListAt(o.Fields, "spec", field))
	return slices.DeleteFunc(items, func(item any) bool { return p.isReplaced(targetOfItem(o, item)) })
}

// withoutReplaced takes the converted objects out of what a Kustomization or a HelmRelease
// that stays waits for, because Flux would wait for ever. A Kustomization waits for their instances instead.
func (p *planner) withoutReplaced(o *applied) (*applied, []plan.Edit) {
	if o.GroupKind() != KustomizationKind() && o.GroupKind() != ReleaseKind() {
		return o, nil
	}
	fields := o.Fields
	var edits []plan.Edit
	for _, field := range []string{"dependsOn", "healthChecks"} {
		items := p.itemsThatStay(o.Object, field)
		if len(items) == len(manifest.ListAt(fields, "spec", field)) {
			continue
		}
		if field == "dependsOn" && o.GroupKind() == KustomizationKind() {
			items = append(items, p.successorItems(o.Object)...)
		}
		fields = manifest.With(fields, items, "spec", field)
		if len(items) == 0 {
			fields = manifest.Without(fields, "spec", field)
		}
		edits = append(edits, plan.Edit{Object: o.built.ID(), Field: field, Items: items})
		p.result.Replaced = append(p.result.Replaced, remark(o, "its %s no longer names what is converted", field))
	}
	edited := *o
	edited.Object = &manifest.Object{Fields: fields}
	return &edited, edits
}

// successorItems returns items of dependsOn for the instances that replace what a Kustomization waits for.
func (p *planner) successorItems(o *manifest.Object) []any {
	var items []any
	for _, id := range targetsOf(o, "dependsOn") {
		if !p.isReplaced(id) {
			continue
		}
		for _, unit := range slices.Compact(p.successorsOf(p.groupAt(id))) {
			items = append(items, map[string]any{"name": unit.Name, "namespace": cmp.Or(manifest.TextAt(unit.Flux, "namespace"), p.root.Namespace())})
		}
	}
	return items
}
