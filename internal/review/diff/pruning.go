package diff

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const (
	moveHint   = "to keep it, take two steps: merge the annotation `" + fluxKeys + "prune: disabled` where it is now and let Flux apply that, then move it"
	renameHint = "to keep its objects, take two steps: merge `flux: deletionPolicy: \"Orphan\"` on the instance as it is now and let Flux apply that, then rename it"
	// skippedHint is for an object that tells Flux to skip it, which keeps that very setting from the cluster.
	skippedHint = "Flux goes by the live object, to which it applies nothing while that is set; to keep it, first put `" + fluxKeys + "prune: disabled` on it with kubectl"
)

// pruning is what all pairs together say about the objects that leave an owner.
type pruning struct {
	*comparison
	// lostNamespaces take everything in them along, protected or not.
	lostNamespaces map[identity]bool
	// lostKinds do the same to the objects of a CRD.
	lostKinds map[clusterKind]bool
	// left are the owners that lose an object.
	left map[owner]bool
}

func (c *comparison) findPruning() {
	f := pruning{comparison: c, lostNamespaces: map[identity]bool{}, lostKinds: map[clusterKind]bool{}, left: map[owner]bool{}}
	for _, p := range c.pairs {
		if p.action != Removed && p.action != Moved || p.before.isGenerated() {
			continue
		}
		f.left[owner{p.before.Address, p.before.Stage}] = true
		if p.before.IsNamespace() && c.protection(p.before) == "" {
			f.lostNamespaces[p.id] = true
		}
		if p.before.IsCRD() && c.protection(p.before) == "" {
			f.lostKinds[clusterKind{p.id.cluster, p.before.Defines().GroupKind}] = true
		}
	}
	for _, p := range c.pairs {
		switch {
		case p.action == Moved:
			f.moved(p)
		case p.action == Removed && p.before.isGenerated():
			f.removedOwner(p)
		case p.action == Removed:
			f.removed(p)
		}
	}
}

// lostWith names what takes an object along however it is protected, or is "".
func (f pruning) lostWith(p *pair) string {
	switch {
	case f.lostNamespaces[identity{p.id.cluster, manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: p.id.Namespace}}]:
		return "Namespace"
	case f.lostKinds[clusterKind{p.id.cluster, p.id.GroupKind}]:
		return "CRD"
	}
	return ""
}

// alsoLost says what a deletion takes along.
func alsoLost(p *pair) string {
	switch {
	case p.before.IsNamespace():
		return ", with everything in it"
	case p.before.IsCRD():
		return ", with every object of that kind"
	case p.is("", "PersistentVolumeClaim", "PersistentVolume"):
		return ", perhaps with its data"
	case p.is(helmGroup, "HelmRelease") && !isSuspended(p.before):
		return ", with all that Helm installed"
	case p.is("apps", "StatefulSet") && p.before.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
		return ", with its claims and perhaps their data"
	case p.is(kustomizeGroup, "Kustomization") && deletionProtection(p.before.Object) == "":
		return ", with all that it applied"
	}
	return ""
}

func (f pruning) removed(p *pair) {
	protection := f.protection(p.before)
	switch {
	case p.is(helmGroup, "HelmRelease") && f.isTakenOver(p):
		p.report(takeOver(p, protection))
	case protection == "" && p.before.skipSetting() != "":
		p.report(finding{
			kind: RiskDelete, message: "deleted by Flux" + alsoLost(p) + ", if it ever applied it, in spite of",
			details: []string{p.before.skipSetting()}, hint: skippedHint,
		})
	case protection == "":
		p.report(finding{kind: RiskDelete, message: "deleted by Flux" + alsoLost(p)})
	case f.lostWith(p) != "":
		p.report(finding{kind: RiskDelete, message: "deleted with its " + f.lostWith(p) + ", in spite of", details: []string{protection}})
	default:
		p.report(finding{kind: RiskKeep, message: "left in the cluster, no longer managed, because of", details: []string{protection}})
	}
}

// removedOwner speaks of a Kustomization only where its objects do not.
func (f pruning) removedOwner(p *pair) {
	successor := f.newOwners[p.owner]
	switch protection := f.ownerProtection(p.owner); {
	case successor != nil && protection == "":
		p.report(finding{
			kind: RiskRecreate, message: "all of its objects are deleted and recreated by Flux, since it becomes",
			details: []string{successor.Namespace() + "/" + successor.Name()}, hint: renameHint,
		})
	case successor != nil:
		p.report(finding{kind: RiskKeep, message: "its objects stay as it is replaced, because of", details: []string{protection}})
	case !f.left[p.owner]:
		p.report(finding{kind: RiskDelete, message: "deleted by Flux"})
	}
}

func (f pruning) moved(p *pair) {
	from := owner{p.before.Address, p.before.Stage}
	switch protection := f.protection(p.before); {
	case protection != "" && f.lostWith(p) != "":
		p.report(finding{kind: RiskDelete, message: "deleted with its " + f.lostWith(p) + ", in spite of", details: []string{protection}})
	case protection != "":
		p.report(finding{kind: RiskKeep, message: "changes owner and is not deleted, because of", details: []string{protection}})
	case f.isGone(from) && f.isRename(from.address, p.owner.address):
		p.report(finding{
			kind: RiskRecreate, message: "deleted and recreated by Flux" + alsoLost(p) + ", since the instance is renamed from",
			details: []string{from.address.Local()}, hint: renameHint,
		})
	default:
		p.report(finding{
			kind: RiskRecreate, message: "deleted and recreated by Flux" + alsoLost(p) + ", since it moves from",
			details: []string{from.nameBeside(p.owner)}, hint: moveHint,
		})
	}
}

func (f pruning) isRename(from, to spec.Address) bool {
	return f.isGone(owner{from, spec.Main}) && f.oldOwners[owner{to, spec.Main}] == nil && f.newOwners[owner{to, spec.Main}] != nil
}

const helmGroup, kustomizeGroup = "helm.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"

func isSuspended(o *Object) bool { return manifest.Dig(o.Fields, "spec", "suspend") == true }

// isTakenOver reports whether objects arrive that look like those of a
// HelmRelease: in its own instance, or with its name on them.
func (f pruning) isTakenOver(release *pair) bool {
	o := release.before
	names := []string{o.Name(), o.Text("spec", "releaseName"), o.Text("spec", "targetNamespace") + "-" + o.Name()}
	namespace := cmp.Or(o.Text("spec", "targetNamespace"), o.Namespace())
	return slices.ContainsFunc(f.pairs, func(p *pair) bool {
		if p.after == nil || p.id.cluster != release.id.cluster || p.id.Namespace != namespace || p.is(helmGroup, "HelmRelease") {
			return false
		}
		name := cmp.Or(p.after.Label("app.kubernetes.io/instance"), p.after.Label("release"), p.id.Name)
		return slices.Contains(names, name) || p.action == Added && p.after.Address == o.Address
	})
}

func takeOver(p *pair, protection string) finding {
	const twoSteps = "take two steps: merge `spec.suspend: true` on the HelmRelease and let Flux apply that, then replace it"
	switch {
	case isSuspended(p.before):
		return finding{kind: RiskKeep, message: "replaced by its objects, which Helm leaves in place because of", details: []string{"suspend: true"}}
	case protection != "":
		return finding{
			kind: RiskHelmRelease, message: "replaced by its objects, but Helm goes on managing them too, because of",
			details: []string{protection}, hint: twoSteps,
		}
	}
	return finding{kind: RiskHelmRelease, message: "replaced by its objects, which Helm uninstalls as it goes", hint: twoSteps}
}
