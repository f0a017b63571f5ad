package diff

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const (
	helmGroup      = "helm.toolkit.fluxcd.io"
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
)

const (
	moveHint   = "to keep it, take two steps: merge the annotation `" + flux.DirectivePrefix + "prune: disabled` where it is now and let Flux apply that, then move it"
	renameHint = "to keep its objects, take two steps: merge `flux: deletionPolicy: \"Orphan\"` on the instance as it is now and let Flux apply that, then rename it"
	// skippedHint is for an object that tells Flux to skip it. Flux then does not
	// apply that directive either, so the live object may lack it.
	skippedHint = "Flux goes by the live object, to which it applies nothing while that is set; to keep it, first put `" + flux.DirectivePrefix + "prune: disabled` on it with kubectl"
)

// pruning finds the risks of objects that leave their owner. Those risks depend
// on other pairs, such as the removal of the object's Namespace.
type pruning struct {
	*comparison
	// lostNamespaces are the deleted Namespaces. All objects in them are deleted too, protected or not.
	lostNamespaces map[identity]bool
	// lostKinds are the kinds whose CRD is deleted, which deletes all of their objects.
	lostKinds map[clusterKind]bool
	// losesObjects holds the owners that an object leaves.
	losesObjects map[owner]bool
}

// findPruning reports what Flux does with each removed or moved object.
func (c *comparison) findPruning() {
	f := pruning{
		comparison:     c,
		lostNamespaces: map[identity]bool{},
		lostKinds:      map[clusterKind]bool{},
		losesObjects:   map[owner]bool{},
	}
	for _, p := range c.pairs {
		leavesOwner := p.action == Removed || p.action == Moved || (p.action == Replaced && p.before.owner() != p.after.owner())
		if !leavesOwner || p.before.isGenerated() {
			continue
		}
		f.losesObjects[p.before.owner()] = true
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

// lostWith returns "Namespace" or "CRD" if the deletion of either deletes the
// object in spite of any protection. Otherwise it returns "".
func (f pruning) lostWith(p *pair) string {
	namespace := manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: p.id.Namespace}
	switch {
	case f.lostNamespaces[identity{p.id.cluster, namespace}]:
		return "Namespace"
	case f.lostKinds[clusterKind{p.id.cluster, p.id.GroupKind}]:
		return "CRD"
	}
	return ""
}

// alsoLost returns a clause that says what else is deleted with the object, or "".
func alsoLost(p *pair) string {
	switch {
	case p.before.IsNamespace():
		return ", with everything in it"
	case p.before.IsCRD():
		return ", with every object of that kind"
	case p.is("", "PersistentVolumeClaim", "PersistentVolume"):
		return ", perhaps with its data"
	case p.is(helmGroup, "HelmRelease") && !isSuspended(p.before.Object):
		return ", with all that Helm installed"
	case p.is("apps", "StatefulSet") && p.before.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
		return ", with its claims and perhaps their data"
	case p.is(kustomizeGroup, "Kustomization") && deletionProtection(p.before.Object) == "":
		return ", with all that it applied"
	}
	return ""
}

// holdsData reports whether deleting the object may lose what git cannot bring back.
func (p *pair) holdsData() bool {
	if p.before.isGenerated() {
		return false // The objects that it applies have findings of their own.
	}
	if alsoLost(p) != "" || p.is("apps", "StatefulSet") || p.is("snapshot.storage.k8s.io", "VolumeSnapshot", "VolumeSnapshotContent") {
		return true
	}
	_, isBuiltin := kube.Builtin(p.id.GroupKind)
	return !isBuiltin && asksForStorage(p.before.Fields["spec"])
}

// asksForStorage guesses from the names of its fields whether a custom
// resource stands for a database, a bucket or the like.
func asksForStorage(spec any) bool {
	found := false
	eachMap(spec, nil, func(_ path, fields map[string]any) {
		for key := range fields {
			key = strings.ToLower(key)
			for _, word := range []string{"storage", "persisten", "volumeclaim", "bucket", "database", "backup"} {
				found = found || (strings.Contains(key, word) && key != "ephemeral-storage")
			}
		}
	})
	return found
}

// removed reports whether Flux deletes a removed object or leaves it in the cluster.
func (f pruning) removed(p *pair) {
	protection := f.protection(p.before)
	switch {
	case p.is(helmGroup, "HelmRelease") && f.isTakenOver(p):
		p.report(takeOver(p, protection))
	case protection == "" && p.before.skipDirective() != "":
		p.report(finding{
			kind: RiskDelete, message: "deleted by Flux" + alsoLost(p) + ", if it ever applied it, in spite of",
			details: []string{p.before.skipDirective()}, hint: skippedHint,
		})
	case protection == "":
		p.report(finding{kind: RiskDelete, message: "deleted by Flux" + alsoLost(p)})
	case f.lostWith(p) != "":
		p.report(finding{kind: RiskDelete, message: "deleted with its " + f.lostWith(p) + ", in spite of", details: []string{protection}})
	default:
		p.report(finding{kind: RiskKeep, message: "left in the cluster, no longer managed, because of", details: []string{protection}})
	}
}

// removedOwner reports on a generated Kustomization that is removed or renamed.
// It reports nothing where the findings of its objects already tell the effect.
func (f pruning) removedOwner(p *pair) {
	successor := f.newOwners[p.owner]
	protection := f.ownerProtection(p.owner)
	switch {
	case successor != nil && protection == "":
		p.report(finding{
			kind: RiskRecreate, message: "all of its objects are deleted and recreated by Flux, since it becomes",
			details: []string{successor.Namespace() + "/" + successor.Name()}, hint: renameHint,
			holdsData: true, // Its objects are unchanged, and so were not read.
		})
	case successor != nil:
		p.report(finding{kind: RiskKeep, message: "its objects stay as it is replaced, because of", details: []string{protection}})
	case !f.losesObjects[p.owner]:
		p.report(finding{kind: RiskDelete, message: "deleted by Flux"})
	}
}

// moved reports whether Flux deletes an object on its way to another owner.
func (f pruning) moved(p *pair) {
	from := p.before.owner()
	protection := f.protection(p.before)
	switch {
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

// isRename reports whether one instance disappears while the other is new.
func (f pruning) isRename(from, to spec.Address) bool {
	oldMain := owner{from, spec.Main}
	newMain := owner{to, spec.Main}
	isNew := f.oldOwners[newMain] == nil && f.newOwners[newMain] != nil
	return f.isGone(oldMain) && isNew
}

// isTakenOver reports whether plain objects replace a removed HelmRelease. Such
// objects carry the release's name, or are new in the release's instance.
func (f pruning) isTakenOver(release *pair) bool {
	o := release.before
	names := []string{o.Name(), o.Text("spec", "releaseName"), o.Text("spec", "targetNamespace") + "-" + o.Name()}
	namespace := cmp.Or(o.Text("spec", "targetNamespace"), o.Namespace())
	return slices.ContainsFunc(f.pairs, func(p *pair) bool {
		inNamespace := p.id.cluster == release.id.cluster && p.id.Namespace == namespace
		if p.after == nil || !inNamespace || p.is(helmGroup, "HelmRelease") {
			return false
		}
		name := cmp.Or(p.after.Label("app.kubernetes.io/instance"), p.after.Label("release"), p.id.Name)
		isNewInInstance := p.action == Added && p.after.Address == o.Address
		return slices.Contains(names, name) || isNewInInstance
	})
}

// takeOver returns the finding for a HelmRelease that plain objects replace.
func takeOver(p *pair, protection string) finding {
	const twoSteps = "take two steps: merge `spec.suspend: true` on the HelmRelease and let Flux apply that, then replace it"
	switch {
	case isSuspended(p.before.Object):
		return finding{kind: RiskKeep, message: "replaced by its objects, which Helm leaves in place because of", details: []string{"suspend: true"}}
	case protection != "":
		return finding{
			kind: RiskHelmRelease, message: "replaced by its objects, but Helm goes on managing them too, because of",
			details: []string{protection}, hint: twoSteps,
		}
	}
	return finding{kind: RiskHelmRelease, message: "replaced by its objects, which Helm uninstalls as it goes", hint: twoSteps}
}
