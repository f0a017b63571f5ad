package cross

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// gatherScaleTarget records the workload of a horizontal or a KEDA autoscaler.
func (f *Facts) gatherScaleTarget(o *manifest.Object) {
	scaling, _ := workload.AutoscalerOf(o)
	f.refer(reference{To: scaling.Target, Path: "spec.scaleTargetRef.name"})
}

// gatherVerticalTarget records the workload of a VerticalPodAutoscaler.
func (f *Facts) gatherVerticalTarget(o *manifest.Object, root field) {
	target := root.key("spec", "targetRef")
	group, _ := manifest.SplitAPIVersion(target.text("apiVersion"))
	f.refer(referenceAt(target.key("name"), manifest.GroupKind{Group: group, Kind: target.text("kind")}, o.Namespace()))
}
