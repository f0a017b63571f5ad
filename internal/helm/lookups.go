package helm

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Lookup finds nothing, as under `helm template`.
func (c callback) Lookup(_, _, _, _ string) map[string]any {
	c.record(&c.tracer.lookups, "lookup")
	return map[string]any{}
}

// GetHostByName finds nothing, as under Helm without --enable-dns.
func (c callback) GetHostByName(string) string {
	c.record(&c.tracer.lookups, "getHostByName")
	return ""
}

// checkLookups warns of the first lookup whose answer could change an object. It
// warns once for a release, since one setting accepts all of its calls.
func (rel *release) checkLookups(run *execution, objects []*manifest.Object) diag.List {
	if rel.AllowLookup {
		return nil
	}
	var traced *tracedChart
	for _, made := range run.lookups {
		site := rel.chart.sites[made.site]
		if rel.isNeverApplied(run, site.file, objects) {
			continue
		}
		if traced == nil {
			traced = rel.trace(run)
		}
		files, isKnown := traced.filesReachedBy(made.site)
		matters := func(file *templateFile) bool {
			return !rel.isNeverApplied(run, file, objects) && !rel.isAllExcluded(file, objects)
		}
		if isKnown && !slices.ContainsFunc(files, matters) {
			continue
		}
		return diag.List{diag.Warnf(code.ChartLookup, site.position(), "%s finds nothing, because rendering asks no cluster and no network", made.function).
			WithHint("give the chart what it looks for through its values; if the output is right as it is,\nset allowLookup: true on release %s", rel.Name)}
	}
	return nil
}

// isNeverApplied reports whether a template is the chart's notes, or yields only hooks that are left out.
func (rel *release) isNeverApplied(run *execution, file *templateFile, objects []*manifest.Object) bool {
	if isNotes(file.path) {
		return true
	}
	if slices.ContainsFunc(objects, func(o *manifest.Object) bool { return o.Source == file.path }) {
		return false
	}
	for name, template := range rel.chart.templatesOf(run.chart) {
		if template == file && strings.Contains(run.texts[name], hookAnnotation) {
			return true
		}
	}
	return false
}

// isAllExcluded reports whether the component excludes every object of a template.
// The answer is no if the template spells out more objects than it has rendered,
// because a lookup may decide on the others.
func (rel *release) isAllExcluded(file *templateFile, objects []*manifest.Object) bool {
	excluded := 0
	for _, object := range objects {
		if object.Source != file.path {
			continue
		}
		if !rel.isExcluded(object) {
			return false
		}
		excluded++
	}
	spelledOut := strings.Count("\n"+file.text, "\nkind:")
	return excluded > 0 && excluded >= spelledOut
}
