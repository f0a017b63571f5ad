package diff

import (
	"fmt"
	"slices"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

const droppedReplicasHint = "an autoscaler brings the Pods back only afterwards; to keep them, first apply the count server-side under another field manager"

// findScaling reports a workload that loses all of its Pods, that loses some
// because it stops naming a count, or whose claims go with its Pods.
func (c *comparison) findScaling(p *pair) {
	if !p.isUpdate() {
		return
	}
	old, hadCount := p.replicas(p.before)
	next, hasCount := p.replicas(p.after)
	if !hadCount || !hasCount || next >= old {
		return
	}
	isDropped := manifest.Dig(p.after.Fields, "spec", "replicas") == nil
	deletesClaims := p.after.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
	if next > 0 && !isDropped && !deletesClaims {
		return
	}
	if c.ignoresReplicas(p) {
		p.report(finding{kind: RiskKeep, message: "keeps the Pods that it has, because Flux ignores", details: []string{"/spec/replicas"}})
		return
	}
	change := []string{fmt.Sprintf("replicas %d → %d", old, next)}
	if deletesClaims {
		p.report(finding{kind: RiskDelete, message: "deletes the claims of the Pods that stop, perhaps with their data:", details: change})
	}
	if next == 0 {
		p.report(finding{kind: RiskScale, message: "stops all of its Pods:", details: change})
	} else if isDropped {
		p.report(finding{
			kind: RiskScale, message: "names no count any more, so the server resets it, unless an autoscaler wrote it last:",
			details: change, hint: droppedReplicasHint,
		})
	}
}

// replicas returns how many Pods one side of the pair asks for, if that is known.
func (p *pair) replicas(side *Object) (count int64, isKnown bool) {
	value := manifest.Dig(side.Fields, "spec", "replicas")
	// A custom kind has its own default, or none.
	defaultsToOne := p.is("apps", "Deployment", "StatefulSet", "ReplicaSet") || p.is("", "ReplicationController")
	if value == nil && defaultsToOne {
		return 1, true
	}
	count, isKnown = value.(int64)
	return count, isKnown
}

// ignoresReplicas reports whether the object's Kustomization leaves the live count as it is.
func (c *comparison) ignoresReplicas(p *pair) bool {
	kustomization := c.newOwners[p.owner]
	if kustomization == nil {
		return false
	}
	ignored := flux.IgnoredPaths(manifest.ListAt(kustomization.Fields, "spec", "ignore"), p.after.Object)
	return slices.Contains(ignored, "/spec/replicas") || slices.Contains(ignored, "/spec")
}
