package repair

import (
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// dropAutoscaledReplicas removes the replica count of a workload that an autoscaler of
// its instance scales. Flux would put that count back at every reconcile.
func dropAutoscaledReplicas(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	_, isBuiltIn := kube.Builtin(o.GroupKind())
	isOptional := workload.HasOptionalReplicas(o.GroupKind())
	if isBuiltIn && !isOptional {
		return o, nil
	}
	scaler, scaling := s.autoscalerOf(o)
	if scaler == nil {
		return o, nil
	}
	keys := []string{"spec", "replicas"}
	if !isOptional {
		keys = s.scaledField(o)
	}
	path := manifest.Keys(keys...)
	replicas, isSet := manifest.Dig(o.Fields, keys...).(int64)
	if !isSet || !scaling.Changes(replicas) || flux.LeavesAlone(s.Flux, o, path) {
		return o, nil
	}
	warning := func() diag.Problem {
		return o.Warnf(code.AutoscaledReplicas, path, "%s sets %s, so Flux will undo the work of %s at every reconcile", o, path, scaler)
	}
	if !isOptional {
		// Only the operator knows what its kind does without the field, and the
		// API server cannot scale an object that lacks it.
		return o, diag.List{warning().WithHint("remove the field if its CRD gives it a default;\n"+
			"or, with Flux 2.9, set flux: ignore: [{paths: [%q], target: {kind: %q, name: %q}}]", path.Pointer(), o.Kind(), o.Name())}
	}
	return s.correct(o, correction{
		code: code.AutoscaledReplicas, step: "replicas that an autoscaler sets", fields: manifest.Without(o.Fields, keys...),
		warn: func() diag.Problem { return warning().WithHint("remove %s", path) },
	})
}

// autoscalerOf returns the object that scales target, or nil.
func (s Subject) autoscalerOf(target *manifest.Object) (*manifest.Object, workload.Autoscaler) {
	for _, o := range s.Objects {
		if manifest.Dig(o.Fields, "spec", "scaleTargetRef", "name") != target.Name() {
			continue
		}
		if scaling, ok := workload.AutoscalerOf(o); ok && scaling.Target == target.ID() {
			return o, scaling
		}
	}
	return nil, workload.Autoscaler{}
}

// scaledField returns the keys of the field that scaling a custom resource writes.
// It returns nil if the CRD is not known or names no such field.
func (s Subject) scaledField(o *manifest.Object) []string {
	crd, _ := s.CRD(o.GroupKind())
	if crd.Definition == nil {
		return nil
	}
	// The check of the object's schema reports a CRD that cannot be read.
	definition, err := crd.Definition()
	if err != nil {
		return nil
	}
	for _, version := range manifest.ListAt(definition.Fields, "spec", "versions") {
		path := manifest.TextAt(version, "subresources", "scale", "specReplicasPath")
		if manifest.TextAt(version, "name") == o.Version() && path != "" {
			return strings.Split(strings.TrimPrefix(path, "."), ".")
		}
	}
	return nil
}
