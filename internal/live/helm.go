package live

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// IsHelmManager reports whether a field manager is helm-controller or Helm's own command.
func IsHelmManager(name string) bool { return name == "helm-controller" || name == "helm" }

// IsFluxManager reports whether a field manager is the one that Flux applies as.
func IsFluxManager(name string) bool { return name == fluxManager }

// withoutHelmsFields removes the fields of a Pod template that only Helm has set. A dry run
// keeps them, so a render that lacks one would look equal to what runs.
func (p *preview) withoutHelmsFields(ctx context.Context, it *item, path string, outcome map[string]any, managed []metav1.ManagedFieldsEntry) map[string]any {
	template, hasTemplate := workload.TemplateOf(&manifest.Object{Fields: outcome})
	// The server cannot put the defaults back into a template that never changes.
	if !hasTemplate || workload.IsJob(it.Object) || workload.IsPod(it.Object) {
		return outcome
	}
	helms, others := splitFields(managed, func(entry metav1.ManagedFieldsEntry) bool { return IsHelmManager(entry.Manager) })
	for _, segment := range template.Path {
		helms = manifest.MapAt(helms, "f:"+segment.Key)
		others = manifest.MapAt(others, "f:"+segment.Key)
	}
	reduced := withoutFields(template.Fields, helms, others)
	if manifest.Equal(reduced, template.Fields) {
		return outcome
	}
	defaulted, _ := template.Path.Get(p.withDefaults(ctx, it, path, template.Path.With(outcome, reduced)))
	wanted := template.Path.With(outcome, defaulted)
	if fields := manifest.Differences(outcome, wanted); len(fields) > 0 {
		it.problems.Add(diag.Warnf(code.HelmOwnedField, diag.Position{}, "only Helm has set %s of %s, so the report shows that as removed", diag.Enumerate(fields, 3), it.id).
			WithHint("Flux leaves such a field, but a new cluster would lack it; render it too, or remove it through Helm first"))
	}
	return wanted
}
