package fluxtree

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/substitute"
)

// origin is what a unit stands for: a group's plain objects, a release, or both.
type origin struct {
	group   *group
	release *release
}

// planner is one call of Plan.
type planner struct {
	*Tree
	result    *plan.Plan
	fates     map[*applied]fate
	names     plan.Names
	ofGroup   map[*group]*plan.Unit
	ofRelease map[*release]*plan.Unit
}

// Plan implements plan.Origin.
func (t *Tree) Plan(ctx context.Context) *plan.Plan {
	t.origins = map[*plan.Unit]origin{}
	p := &planner{
		Tree: t, result: &plan.Plan{From: t.root.dir}, fates: t.fates(), names: plan.NewNames(),
		ofGroup: map[*group]*plan.Unit{}, ofRelease: map[*release]*plan.Unit{},
	}
	for _, g := range t.groups {
		if g == t.root || !g.isConverted() {
			p.names[g.Name()] = true
		}
		if g.file == "" && g.dir != "" {
			p.result.AppliedFolders = append(p.result.AppliedFolders, g.dir)
		}
	}
	for _, r := range t.releases {
		for _, o := range r.installed {
			if o.GroupKind() == KustomizationKind() {
				p.names[o.Name()] = true
			}
		}
	}
	if t.isAppliedElsewhere(plan.ComponentsDir) {
		p.result.AppliedFolders = append(p.result.AppliedFolders, plan.ComponentsDir)
	}
	// Releases choose their names first, since they are what people look for.
	for _, r := range t.releases {
		if r.isConverted() {
			p.addRelease(r)
		}
	}
	for _, g := range t.groups {
		if g.isConverted() {
			p.addPlain(ctx, g)
		}
	}
	for _, g := range t.groups {
		if unit := p.ofGroup[g]; unit != nil {
			p.addObjects(g, unit.Plain)
		}
	}
	for r, unit := range p.ofRelease {
		p.addValues(r, unit)
	}
	p.order()
	p.shareSettings()
	p.addExisting()
	p.addRemarks()
	p.addFiles()
	return p.result
}

// Retreat implements plan.Origin.
func (t *Tree) Retreat(unit *plan.Unit, reason string) {
	from := t.origins[unit]
	switch {
	case from.group == nil:
		from.release.stays = reason
	case from.release != nil:
		from.group.form = alone
	case from.group.form < literal:
		from.group.form = max(from.group.form, alone) + 1
		from.group.whyForm = reason
	default:
		from.group.stays = reason
	}
}

func (p *planner) add(unit *plan.Unit, from origin) {
	p.result.Units = append(p.result.Units, unit)
	p.origins[unit] = from
}

func (p *planner) addRelease(r *release) {
	unit := &plan.Unit{
		Key:       r.ID().String(),
		Name:      p.names.Take(r.Name(), r.targetNamespace()+"-"+r.Name()),
		Namespace: r.targetNamespace(),
		Flux:      p.releaseSettings(r),
		Release: &plan.Release{
			Name: r.name(), From: r.built.Source, Chart: r.ref, Engine: spec.HelmV4,
			SkipCRDs: r.skipsCRDs(), SkipHooks: r.skipsHooks(), SkipsFinalNewline: r.showsNewline,
			SkipSchema: r.spec.Install.DisableSchemaValidation || r.spec.Upgrade.DisableSchemaValidation,
			AsksFor:    r.asksFor,
			Installed:  r.installed, Upgraded: r.upgraded,
		},
	}
	p.ofRelease[r] = unit
	p.add(unit, origin{release: r})
}

// addValues lays out a release's values. That must wait until the variables of its unit are known.
func (p *planner) addValues(r *release, unit *plan.Unit) {
	drafts := p.drafts(r)
	texts := slices.Clone(drafts)
	for _, file := range r.files {
		texts = append(texts, file.Data)
	}
	variables := neededFor(r.group.variables, texts...)
	for name, value := range unit.Substitute {
		variables[name] = spec.Text{Value: value}
	}
	unit.Substitute = asTexts(variables)
	unit.Release.Values = plan.Layer(r.whole, r.files, drafts, variables)
	unit.Release.LastStep = manifest.MapAt(plan.Escape(r.lastStep, variables))
}

func asTexts(variables substitute.Variables) map[string]string {
	texts := map[string]string{}
	for name, value := range variables {
		texts[name] = value.Value
	}
	return texts
}

// addPlain adds the objects of a group that are rendered as they are, if it has any.
func (p *planner) addPlain(ctx context.Context, g *group) {
	kept := p.keptOf(g)
	if len(kept) == 0 {
		return
	}
	plain := p.plainOf(ctx, g, kept)
	var texts [][]byte
	for _, o := range kept {
		if g.form < literal {
			texts = append(texts, manifest.AppendYAML(nil, o.built.Fields))
		}
	}
	unit := &plan.Unit{
		Key: g.ID().String(), Namespace: cmp.Or(g.spec.TargetNamespace, commonNamespace(kept)),
		Plain: plain, Substitute: asTexts(neededFor(g.variables, texts...)), Flux: p.groupSettings(g, kept),
	}
	if r := p.onlyRelease(g); r != nil && p.canShare(unit, g, r) {
		p.share(unit, g, r)
		return
	}
	name := g.Name()
	if g == p.root {
		name = "cluster"
	}
	unit.Name = p.names.Take(name, name+"-resources", g.Namespace()+"-"+name+"-resources")
	p.ofGroup[g] = unit
	p.add(unit, origin{group: g})
}

func (p *planner) keptOf(g *group) []*applied {
	return slices.DeleteFunc(slices.Clone(g.objects), func(o *applied) bool { return p.fates[o] != rendered })
}

// addObjects says what a group's unit must render. That must wait until every unit has
// its name, because a Kustomization that stays may have to wait for one.
func (p *planner) addObjects(g *group, plain *plan.Plain) {
	for _, o := range p.keptOf(g) {
		o, edits := p.withoutReplaced(o)
		plain.Objects = append(plain.Objects, plan.WithMetadata(o.Object, manifest.MapAt(g.Fields, "spec", "commonMetadata")))
		switch {
		case g.form < literal:
			plain.Edits = append(plain.Edits, edits...)
		case !o.HasSOPS():
			plain.Literal = append(plain.Literal, o.Object)
		}
	}
}

// onlyRelease returns a group's release if it has just one, and that one is converted.
func (p *planner) onlyRelease(g *group) *release {
	own := slices.DeleteFunc(slices.Clone(p.releases), func(r *release) bool { return r.group != g })
	if len(own) != 1 || !own[0].isConverted() {
		return nil
	}
	return own[0]
}

// canShare reports whether a group's plain objects can be in the instance of its release. Nothing
// that is meant for one of the two may then reach the other. A release from a shared base stays
// by itself, so that other clusters can use its component.
func (p *planner) canShare(unit *plan.Unit, g *group, r *release) bool {
	shared := p.ofRelease[r]
	hasStep := len(unit.Plain.LastStep) > 0 || len(r.lastStep) > 0
	hasOwnSetting := slices.ContainsFunc([]string{"commonMetadata", "healthChecks", "force", "prune", "ignore"}, func(field string) bool {
		return unit.Flux[field] != nil || shared.Flux[field] != nil
	})
	isSameAccount := unit.Flux["serviceAccountName"] == shared.Flux["serviceAccountName"] &&
		(unit.Flux["namespace"] == shared.Flux["namespace"] || shared.Flux["serviceAccountName"] == nil)
	isSameNamespace := unit.Namespace == "" || unit.Namespace == shared.Namespace
	isInOwnFolder := isWithin(path.Dir(r.built.Source), g.dir)
	isLeaf := g != p.root && len(g.children) == 0
	return g.form == withRelease && isLeaf && isInOwnFolder && isSameNamespace && isSameAccount && !hasStep && !hasOwnSetting
}

func (p *planner) share(unit *plan.Unit, g *group, r *release) {
	shared := p.ofRelease[r]
	shared.Key += " in " + unit.Key
	shared.Plain = unit.Plain
	shared.Substitute = unit.Substitute
	// Whether the instance waits for health is the release's choice.
	delete(unit.Flux, "wait")
	maps.Copy(unit.Flux, shared.Flux)
	shared.Flux = unit.Flux
	p.ofGroup[g] = shared
	p.origins[shared] = origin{group: g, release: r}
}

// commonNamespace returns the namespace that most of the objects are in, or "".
func commonNamespace(objects []*applied) string {
	var namespaces []string
	for _, o := range objects {
		if o.Namespace() != "" {
			namespaces = append(namespaces, o.Namespace())
		}
	}
	return mostCommon(namespaces)
}

// mostCommon returns the first of the texts that occur most often, or "".
func mostCommon(texts []string) string {
	counts := map[string]int{}
	best := ""
	for _, text := range texts {
		counts[text]++
		if counts[text] > counts[best] {
			best = text
		}
	}
	return best
}

// addExisting lists the namespaces that no instance may create, and the Secrets that none renders.
func (p *planner) addExisting() {
	p.result.Existing = p.result.UnprovidedNamespaces(func(namespace string) bool {
		isCreated := slices.ContainsFunc(p.releases, func(r *release) bool {
			return r.isConverted() && r.spec.Install.CreateNamespace && r.targetNamespace() == namespace
		})
		return isCreated && p.objects[plan.NamespaceID(namespace)] == nil
	})
	// With existing, a render wants every reference to find its object. So the field is given only for a namespace's sake.
	if len(p.result.Existing) > 0 {
		p.result.Existing = append(p.result.Existing, idsOf(p.withFate(secret))...)
	}
}

// withFate returns the objects that have a fate, in the order of the tree.
func (p *planner) withFate(wanted fate) []*applied {
	var objects []*applied
	for _, g := range p.groups {
		for _, o := range g.objects {
			if f, isDecided := p.fates[o]; isDecided && f == wanted {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

func idsOf(objects []*applied) []manifest.ID {
	ids := make([]manifest.ID, len(objects))
	for i, o := range objects {
		ids[i] = o.ID()
	}
	return ids
}
