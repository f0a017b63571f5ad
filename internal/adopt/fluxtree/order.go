package fluxtree

import (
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
		if unit := p.unitHolding(r); unit != nil {
			for _, id := range targetsOf(r.Object, "dependsOn") {
				if other := p.releaseAt(id); other != nil && (r.isConverted() || other.isConverted()) {
					p.follow(unit, p.unitHolding(other), id)
				}
			}
		}
	}
	// A Kustomization that stays loses its converted dependencies. The instance that holds it waits in its place.
	for _, g := range p.groups {
		if unit := p.ofGroup[g.parent]; unit != nil && !g.isConverted() {
			for _, id := range targetsOf(g.Object, "dependsOn") {
				if p.isReplaced(id) {
					p.followDependency(unit, id, map[*group]bool{})
				}
			}
		}
	}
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
		for _, id := range targetsOf(g.Object, "dependsOn") {
			p.followDependency(unit, id, seen)
		}
	}
}

func (p *planner) followDependency(unit *plan.Unit, id manifest.ID, seen map[*group]bool) {
	if !p.isReplaced(id) {
		entry := map[string]any{"name": id.Name, "namespace": id.Namespace}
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
// that stays waits for. Flux would wait for a missing one for ever.
func (p *planner) withoutReplaced(o *applied) (*applied, []plan.Edit) {
	if o.GroupKind() != KustomizationKind() && o.GroupKind() != ReleaseKind() {
		return o, nil
	}
	fields := o.Fields
	var edits []plan.Edit
	for _, field := range []string{"dependsOn", "healthChecks"} {
		items := p.itemsThatStay(o.Object, field)
		switch len(items) {
		case len(manifest.ListAt(fields, "spec", field)):
			continue
		case 0:
			fields = manifest.Without(fields, "spec", field)
		default:
			fields = manifest.With(fields, items, "spec", field)
		}
		edits = append(edits, plan.Edit{Object: o.built.ID(), Field: field, Items: items})
		p.result.Replaced = append(p.result.Replaced, remark(o, "its %s no longer names what is converted", field))
	}
	edited := *o
	edited.Object = &manifest.Object{Fields: fields}
	return &edited, edits
}
