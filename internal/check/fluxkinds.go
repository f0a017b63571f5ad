package check

import (
	"strings"

	"platen.dev/platen/internal/check/fluxcrd"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// fluxKind checks the current object against Flux's own CRD, and reports whether there is one.
// The cluster may run another version of Flux, so each finding is only a warning.
func (c *Checker) fluxKind(r *report) bool {
	kind := r.object.GroupKind()
	crd := c.fluxCRDs.Do(kind, func() *manifest.CRD {
		if crd, found := fluxcrd.Find(kind); found {
			return &crd
		}
		return nil
	})
	if crd == nil {
		return false
	}
	earlier := len(r.findings)
	c.custom(r, *crd)
	const hint = "platen checks against Flux " + fluxcrd.Release + "; for another version, list its CRDs in the cluster's crds"
	for _, f := range r.findings[earlier:] {
		f.problem.Severity = diag.Warning
		f.problem.Code = code.FluxSchema
		f.problem.Hint = strings.TrimPrefix(f.problem.Hint+"\n"+hint, "\n")
	}
	return true
}
