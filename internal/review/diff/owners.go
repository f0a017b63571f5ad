package diff

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

const fluxKeys = "kustomize.toolkit.fluxcd.io/"

// owner stands for the Flux Kustomization that applies an object.
type owner struct {
	address spec.Address
	stage   spec.Stage
}

// nameBeside names the owner within its cluster, so that it differs from another.
func (o owner) nameBeside(other owner) string {
	if o.stage == other.stage {
		return o.address.Local()
	}
	return o.address.Local() + " (" + o.stage.String() + " stage)"
}

func (o *Object) isGenerated() bool { return o.Address.Name == "" && o.Kind() == "Kustomization" }

// applies returns the owner that a generated Kustomization is, by the end of its path.
func (o *Object) applies() owner {
	for rest, more := o.Text("spec", "path"), true; more; _, rest, more = strings.Cut(rest, "/") {
		if place, ok := tree.PlaceOf(rest + "/" + tree.IndexName); ok && place.Address.Cluster == o.Address.Cluster {
			return owner{place.Address, place.Stage}
		}
	}
	return owner{o.Address, spec.Main}
}

func ownersOf(objects []Object) map[owner]*manifest.Object {
	owners := map[owner]*manifest.Object{}
	for i := range objects {
		if o := &objects[i]; o.isGenerated() {
			owners[o.applies()] = o.Object
		}
	}
	return owners
}

// tellsFlux reads a label or an annotation as Flux does.
func (o *Object) tellsFlux(key, value string) bool {
	return strings.EqualFold(o.Annotation(fluxKeys+key), value) || strings.EqualFold(o.Label(fluxKeys+key), value)
}

// firstSetting returns the first of some "key: value" that the object tells Flux, or "".
func (o *Object) firstSetting(settings ...string) string {
	for _, setting := range settings {
		if key, value, _ := strings.Cut(setting, ": "); o.tellsFlux(key, value) {
			return fluxKeys + setting
		}
	}
	return ""
}

// findIgnored reports whether Flux leaves the existing object as it is.
func (p *pair) findIgnored() bool {
	if skipped := p.after.skipSetting(); p.action == Added && skipped != "" {
		p.report(finding{kind: RiskKeep, message: "Flux does not create it, because of", details: []string{skipped}})
	}
	if p.action != Changed {
		return false
	}
	setting := cmp.Or(p.after.firstSetting("ssa: IfNotPresent"), p.after.skipSetting())
	if setting != "" && slices.ContainsFunc(p.edits, func(e edit) bool { return e.noise == "" }) {
		p.report(finding{kind: RiskKeep, message: "Flux ignores the change, because of", details: []string{setting}})
	}
	return setting != ""
}

// isGone reports whether Flux deletes the owner's own Kustomization.
func (c *comparison) isGone(o owner) bool {
	old, fresh := c.oldOwners[o], c.newOwners[o]
	return old != nil && (fresh == nil || fresh.ID() != old.ID())
}

// protection returns the setting that keeps Flux from deleting an object that
// leaves its owner, or "". Only what is in the cluster already counts.
func (c *comparison) protection(o *Object) string {
	own := o.firstSetting("prune: disabled")
	if skipped := o.skipSetting(); c.isLive {
		own = cmp.Or(own, skipped)
	} else if skipped != "" {
		own = "" // Flux does not apply such an object, so nothing that git says of it is live.
	}
	return cmp.Or(own, c.ownerProtection(owner{o.Address, o.Stage}))
}

// skipSetting returns the setting for which Flux neither creates nor changes the object, or "".
func (o *Object) skipSetting() string { return o.firstSetting("reconcile: disabled", "ssa: Ignore") }

// findSuspended says that a change waits, since all else in the report reads as if it came at once.
func (c *comparison) findSuspended(p *pair) {
	k := c.newOwners[p.owner]
	if k != nil && !p.latest().isGenerated() && manifest.Dig(k.Fields, "spec", "suspend") == true {
		p.report(finding{kind: RiskKeep, message: "the change waits until its instance is resumed, because of", details: []string{"suspend: true"}})
	}
}

func (c *comparison) ownerProtection(o owner) string {
	old := c.oldOwners[o]
	if old == nil {
		return ""
	}
	if c.isGone(o) {
		return deletionProtection(old)
	}
	// Flux may go by either, depending on whether the parent or the child is first.
	if !prunes(old) && !prunes(c.newOwners[o]) {
		return "prune: false"
	}
	return ""
}

func prunes(kustomization *manifest.Object) bool {
	return manifest.Dig(kustomization.Fields, "spec", "prune") != false
}

// deletionProtection returns the setting by which a Kustomization's objects outlive it, or "".
func deletionProtection(kustomization *manifest.Object) string {
	switch policy := kustomization.Text("spec", "deletionPolicy"); {
	case policy == "Orphan":
		return "deletionPolicy: Orphan"
	case manifest.Dig(kustomization.Fields, "spec", "suspend") == true:
		return "suspend: true"
	case (policy == "" || policy == "MirrorPrune") && !prunes(kustomization):
		return "prune: false"
	}
	return ""
}
