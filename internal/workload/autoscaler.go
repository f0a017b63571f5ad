package workload

import (
	"cmp"

	"platen.dev/platen/internal/manifest"
)

// Autoscaler is what a HorizontalPodAutoscaler or a KEDA ScaledObject does.
type Autoscaler struct {
	Target manifest.ID
	// Min and Max bound the number of replicas.
	Min, Max int64
	// WakesTarget is set if the autoscaler also scales a target that has no replicas.
	WakesTarget bool `json:",omitempty"`
	// IsPaused is set if the autoscaler has been told to leave its target as it is.
	IsPaused bool `json:",omitempty"`
}

// AutoscalerOf describes an autoscaler, and reports whether the object is one.
func AutoscalerOf(o *manifest.Object) (Autoscaler, bool) {
	var a Autoscaler
	apiVersion := o.Text("spec", "scaleTargetRef", "apiVersion")
	kind := o.Text("spec", "scaleTargetRef", "kind")
	switch o.GroupKind() {
	case manifest.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:
		a.Min = specNumber(o, "minReplicas", 1)
		a.Max = specNumber(o, "maxReplicas", 0)
		a.WakesTarget = a.Min == 0
	case manifest.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}:
		apiVersion = cmp.Or(apiVersion, "apps/v1")
		kind = cmp.Or(kind, "Deployment")
		a.Min = specNumber(o, "idleReplicaCount", specNumber(o, "minReplicaCount", 0))
		a.Max = specNumber(o, "maxReplicaCount", 100)
		a.WakesTarget = true
		// With paused-replicas, KEDA holds the target at that count, even if it is paused too.
		a.IsPaused = o.Annotation("autoscaling.keda.sh/paused") == "true" && o.Annotation("autoscaling.keda.sh/paused-replicas") == ""
	default:
		return Autoscaler{}, false
	}
	group, _ := manifest.SplitAPIVersion(apiVersion)
	a.Target = manifest.ID{
		GroupKind: manifest.GroupKind{Group: group, Kind: kind},
		Namespace: o.Namespace(),
		Name:      o.Text("spec", "scaleTargetRef", "name"),
	}
	return a, true
}

func specNumber(o *manifest.Object, key string, fallback int64) int64 {
	if number, ok := manifest.Dig(o.Fields, "spec", key).(int64); ok {
		return number
	}
	return fallback
}

// Changes reports whether the autoscaler may change a target that has so many replicas.
func (a Autoscaler) Changes(replicas int64) bool {
	isPinned := a.Min == replicas && a.Max == replicas
	isSwitchedOff := replicas == 0 && !a.WakesTarget
	return !isPinned && !isSwitchedOff && !a.IsPaused
}

// HasOptionalReplicas reports whether a kind is known to be scaled by spec.replicas,
// and to run one Pod without that field.
func HasOptionalReplicas(kind manifest.GroupKind) bool {
	switch kind.String() {
	case "ReplicationController", "Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps",
		"Rollout.argoproj.io", "CloneSet.apps.kruise.io", "StatefulSet.apps.kruise.io":
		return true
	}
	return false
}
