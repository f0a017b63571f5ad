package flux

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// Member is an object of a unit, with as much of it as the Kustomizations depend on.
type Member struct {
	ID    manifest.ID
	Stage spec.Stage
	// APIVersion is set only if there is a point in waiting for the object.
	APIVersion string `json:",omitempty"`
	// IsHookJob is set for a Job that is a Helm hook, or that stages has moved.
	IsHookJob bool `json:",omitempty"`
	// IsAppliedOnce is set if Flux skips the object once it exists.
	IsAppliedOnce bool     `json:",omitempty"`
	Claims        ClaimUse `json:",omitzero"`
	// NamedJobs are the Jobs that the object refers to by name.
	NamedJobs []manifest.ID `json:",omitempty"`
}

// Member describes the object for ordering. It goes by the object's fields and
// stage alone, because those are all that a file in rendered/ tells.
func (s Staged) Member() Member {
	m := Member{ID: s.ID(), Stage: s.Stage, NamedJobs: namedJobs(s.Object)}
	if !hasHealth(m.ID.GroupKind) || isNeverApplied(s.Fields) {
		return m
	}
	m.APIVersion = s.APIVersion()
	m.Claims = claimUseOf(s.Object)
	m.IsAppliedOnce = Directs(s.Fields, "ssa", "IfNotPresent")
	m.IsHookJob = workload.IsJob(s.Object) && (s.Stage != spec.Main || s.Annotation(hookKey) != "")
	return m
}

// hasHealth is false for the common kinds that are ready as soon as they exist.
func hasHealth(kind manifest.GroupKind) bool {
	switch kind.Group {
	case "":
		return kind.Kind != "ConfigMap" && kind.Kind != "Secret" && kind.Kind != "ServiceAccount"
	case rbacGroup:
		return false
	}
	return true
}

// isNeverApplied reports whether an object tells Flux to leave it out.
func isNeverApplied(fields map[string]any) bool {
	return Directs(fields, "ssa", "Ignore") || Directs(fields, "reconcile", "disabled")
}
