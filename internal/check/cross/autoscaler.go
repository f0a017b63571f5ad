package cross

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// Autoscalers finds a workload that sets its replicas although another instance's
// autoscaler scales it. Within one instance, package repair removes the count. It
// cannot do so here, because an instance's files must not depend on other instances.
func Autoscalers() Check {
	return Check{Codes: []code.Code{code.AutoscaledReplicas}, Run: checkAutoscalers}
}

func checkAutoscalers(c *Cluster) []Finding {
	var findings []Finding
	for _, instance := range c.Instances {
		for _, scaler := range instance.Objects {
			if scaler.Facts.Autoscaler != nil {
				findings = append(findings, checkScaledTarget(c, scaler)...)
			}
		}
	}
	return findings
}

func checkScaledTarget(c *Cluster, scaler *Object) []Finding {
	scaling := scaler.Facts.Autoscaler
	target := c.Find(scaling.Target)
	if target == nil || target.Instance == scaler.Instance || !workload.HasOptionalReplicas(target.ID.GroupKind) {
		return nil
	}
	settings := target.Instance.Flux
	key := []string{"autoscaler", Digest(scaler, target), string(manifest.AppendYAML(nil, settings.Spec.Fields))}
	return Remember(c, key, func() []Finding {
		path := manifest.Keys("spec", "replicas")
		replicas, isSet := manifest.Dig(target.Load().Fields, "spec", "replicas").(int64)
		if !isSet || !scaling.Changes(replicas) || flux.LeavesAlone(settings, target.Load(), path) {
			return nil
		}
		return []Finding{target.Warnf(code.AutoscaledReplicas, path,
			"it sets spec.replicas, so Flux will undo the work of %s, from %s, at every reconcile", scaler, scaler.Instance.Address.Local()).
			WithHint("remove spec.replicas; a patch removes a field by setting it to null")}
	})
}

func gatherAutoscaler(o *manifest.Object) *workload.Autoscaler {
	if scaling, ok := workload.AutoscalerOf(o); ok {
		return &scaling
	}
	return nil
}
