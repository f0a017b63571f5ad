package flux

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

const ttlKey = "ttlSecondsAfterFinished"

// withoutTTL keeps a Job that is no hook from running at every interval: Kubernetes
// would delete it, and Flux would create it again.
//
// The TTL also made room for the Job's next version. So from now on Flux replaces
// the Job when it changes.
func (st *staging) withoutTTL(job *manifest.Object) *manifest.Object {
	if manifest.Dig(job.Fields, "spec", ttlKey) == nil || isNeverApplied(job.Fields) {
		return job
	}
	fault := job.Warnf(code.JobTTL, manifest.Keys("spec", ttlKey), "%s has a TTL, so Flux creates and runs it again each time that it is cleaned up", job)
	if job.Encrypted != nil {
		st.problems.Add(fault.WithHint("remove %s with `sops edit`", ttlKey))
		return job
	}
	if !st.corrects(fault.WithHint("edition 2 drops the TTL, and runs the Job once per change")) {
		return job
	}
	fields := manifest.Without(job.Fields, "spec", ttlKey)
	if canBeReplaced(fields) {
		fields = replacedOnChange(fields, runName(job.Name(), fields, st.inputs(job)))
	}
	return job.Changed(fields, "Job that runs once per change", nil)
}
