package flux

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// replacingRevisions makes a Job that is named after the release's revision run
// once per change. Helm makes a new Job for each upgrade, but the revision that
// platen gives a chart never grows, and the old Job cannot be changed.
func (st *staging) replacingRevisions(job *manifest.Object) *manifest.Object {
	if !job.IsNamedByRevision || RunsAgainInPlace(job) || !canBeReplaced(job.Fields) {
		return job
	}
	fault := job.Warnf(code.JobRevision, manifest.Keys("metadata", "name"), "%s gets a new name with each Helm upgrade, but not here, so Flux can never apply a change to it", job).
		WithHint("edition 2 runs the Job once per change")
	if !st.corrects(fault) {
		return job
	}
	fields := replacedOnChange(job.Fields, runName(job.Name(), job.Fields, st.inputs(job)))
	return job.Changed(fields, "Job that runs once per change", nil)
}
