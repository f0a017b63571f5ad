package render

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
)

// checkUpgrade warns if a chart would render other objects on an upgrade. That
// rendering is transformed too, because a patch or exclude may remove the difference.
func (r *run) checkUpgrade(d *draft, others []*manifest.Object) diag.List {
	// An object that is unstable would seem to differ too.
	if d.problems.HasErrors() {
		return nil
	}
	if !slices.ContainsFunc(d.releases, func(o *helm.Output) bool { return o.Upgrade != nil }) {
		return nil
	}
	var installed, upgraded []*manifest.Object
	for _, release := range d.releases {
		installed = append(installed, release.Objects...)
		if release.Upgrade != nil {
			upgraded = append(upgraded, release.Upgrade...)
		} else {
			upgraded = append(upgraded, release.Objects...)
		}
	}
	transformed, problems := r.transform(d, slices.Concat(upgraded, others))
	// A target may miss in the upgrade. That keeps the kustomization from running,
	// and every object would then seem to differ.
	if problems.HasErrors() && len(d.component.Kustomization.Fields) > 0 {
		return helm.CheckUpgrade(installed, upgraded)
	}
	return helm.CheckUpgrade(d.objects, transformed)
}
