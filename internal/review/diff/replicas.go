package diff

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// findLostReplicas reports a workload that loses its replica count. If Flux was the
// last to set that count, the API server puts its default of one in its place.
func (p *pair) findLostReplicas() {
	if p.before == nil {
		return
	}
	count, _ := manifest.Dig(p.before.Fields, "spec", "replicas").(int64)
	isLost := count > 1 && manifest.Dig(p.after.Fields, "spec", "replicas") == nil
	if isLost && workload.HasOptionalReplicas(p.id.GroupKind) {
		p.report(finding{
			kind:    RiskRestart,
			message: "may drop to one Pod, since replicas is no longer set",
			hint:    "to keep the count, first apply it server-side under another field manager",
		})
	}
}
