package diff

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// owner stands for the Flux Kustomization that applies an object.
type owner struct {
	address spec.Address
	stage   spec.Stage
}

// nameBeside names the owner within its cluster. It adds the stage if other is in a different stage.
func (o owner) nameBeside(other owner) string {
	if o.stage == other.stage {
		return o.address.Local()
	}
	return o.address.Local() + " (" + o.stage.String() + " stage)"
}

// owner returns the Kustomization that applies the object.
func (o *Object) owner() owner { return owner{o.Address, o.Stage} }

// isGenerated reports whether the object is a Flux Kustomization that platen generated.
func (o *Object) isGenerated() bool { return o.Address.Name == "" && o.Kind() == "Kustomization" }

// asOwner returns the instance and stage that a generated Kustomization applies.
// Its spec.path ends in their folder. What comes before that folder varies, so
// leading folders are dropped until the rest is a place in the tree.
func (o *Object) asOwner() owner {
	folder := o.Text("spec", "path")
	for {
		place, ok := tree.PlaceOf(folder + "/" + tree.IndexName)
		if ok && place.Address.Cluster == o.Address.Cluster {
			return owner{place.Address, place.Stage}
		}
		_, rest, hasMore := strings.Cut(folder, "/")
		if !hasMore {
			return owner{o.Address, spec.Main}
		}
		folder = rest
	}
}

// ownersOf returns the generated Kustomizations among the objects.
func ownersOf(objects []Object) map[owner]*manifest.Object {
	owners := map[owner]*manifest.Object{}
	for i := range objects {
		o := &objects[i]
		if o.isGenerated() {
			owners[o.asOwner()] = o.Object
		}
	}
	return owners
}

// directive returns a directive to Flux as "key: value" if the object sets it, or else "".
func (o *Object) directive(name, value string) string {
	if !flux.Directs(o.Fields, name, value) {
		return ""
	}
	return flux.DirectivePrefix + name + ": " + value
}

// skipDirective returns the directive for which Flux neither creates nor changes the object, or "".
func (o *Object) skipDirective() string {
	return cmp.Or(o.directive("reconcile", "disabled"), o.directive("ssa", "Ignore"))
}

// ignoringDirective returns the directive for which Flux leaves a changed object as it is, or "".
func (p *pair) ignoringDirective() string {
	if p.action != Changed {
		return ""
	}
	return cmp.Or(p.after.directive("ssa", "IfNotPresent"), p.after.skipDirective())
}

// findSkipped reports a new object that Flux will not create.
func (p *pair) findSkipped() {
	if p.action != Added {
		return
	}
	if directive := p.after.skipDirective(); directive != "" {
		p.report(finding{kind: RiskKeep, message: "Flux does not create it, because of", details: []string{directive}})
	}
}

// reportIgnored reports that Flux will not apply a change, unless the change is only noise.
func (p *pair) reportIgnored(directive string) {
	isShown := func(e edit) bool { return e.noise == "" }
	if slices.ContainsFunc(p.edits, isShown) {
		p.report(finding{kind: RiskKeep, message: "Flux ignores the change, because of", details: []string{directive}})
	}
}

// isGone reports whether Flux deletes the owner's own Kustomization, because
// it is removed or renamed.
func (c *comparison) isGone(o owner) bool {
	before, after := c.oldOwners[o], c.newOwners[o]
	if before == nil {
		return false
	}
	return after == nil || after.ID() != before.ID()
}

// protection returns the setting that keeps Flux from deleting an object that
// leaves its owner, or "". Only what is in the cluster already counts.
func (c *comparison) protection(o *Object) string {
	own := o.directive("prune", "disabled")
	skip := o.skipDirective()
	if c.isLive {
		own = cmp.Or(own, skip)
	} else if skip != "" {
		// Flux does not apply a skipped object, so the directives that it has in
		// git may never have reached the cluster.
		own = ""
	}
	return cmp.Or(own, c.ownerProtection(o.owner()))
}

// findSuspended reports a change to a suspended instance. Without this finding,
// the report would read as if Flux applied the change at once.
func (c *comparison) findSuspended(p *pair) {
	kustomization := c.newOwners[p.owner]
	if kustomization != nil && !p.latest().isGenerated() && isSuspended(kustomization) {
		p.report(finding{kind: RiskKeep, message: "the change waits until its instance is resumed, because of", details: []string{"suspend: true"}})
	}
}

// ownerProtection returns the setting of a Kustomization that keeps Flux from
// deleting the objects that leave it, or "".
func (c *comparison) ownerProtection(o owner) string {
	old := c.oldOwners[o]
	if old == nil {
		return ""
	}
	if c.isGone(o) {
		return deletionProtection(old)
	}
	// Flux may prune by the old setting or the new, depending on whether it updates
	// the Kustomization before or after it applies the change. Both must be off.
	if !prunes(old) && !prunes(c.newOwners[o]) {
		return "prune: false"
	}
	return ""
}

// isSuspended reports whether a Kustomization or a HelmRelease is suspended.
func isSuspended(o *manifest.Object) bool { return manifest.Dig(o.Fields, "spec", "suspend") == true }

func prunes(kustomization *manifest.Object) bool {
	return manifest.Dig(kustomization.Fields, "spec", "prune") != false
}

// deletionProtection returns the setting by which a Kustomization's objects outlive it, or "".
func deletionProtection(kustomization *manifest.Object) string {
	policy := kustomization.Text("spec", "deletionPolicy")
	followsPrune := policy == "" || policy == "MirrorPrune"
	switch {
	case policy == "Orphan":
		return "deletionPolicy: Orphan"
	case isSuspended(kustomization):
		return "suspend: true"
	case followsPrune && !prunes(kustomization):
		return "prune: false"
	}
	return ""
}
