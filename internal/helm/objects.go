package helm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
)

func isNotes(name string) bool { return strings.HasSuffix(name, "NOTES.txt") }

// objects decodes the crds/ folders and the output of the templates.
func (rel *release) objects(run *execution) (objects []*manifest.Object, problems diag.List) {
	if rel.CRDs {
		eachChart(run.chart, func(c *engine.Enabled) {
			found, more := rel.chart.node(c).crds()
			for _, object := range found {
				copied := *object
				objects = append(objects, &copied)
			}
			problems.Add(more...)
		})
	}
	templates := rel.chart.templatesOf(run.chart)
	size := 0
	for _, name := range slices.Sorted(maps.Keys(run.texts)) {
		size += len(run.texts[name])
		if size > maxOutputBytes {
			at := diag.Position{File: templates[name].path}
			problems.Add(diag.Errorf(code.LimitExceeded, at, "the chart renders more than %d MiB", maxOutputBytes>>20).WithHint(limitHint))
			return nil, problems
		}
		if isNotes(name) {
			continue
		}
		for _, text := range rel.helm.SplitDocuments(run.texts[name]) {
			found, more := rel.decode(origin{template: templates[name], rendered: text, values: rel.values, scope: scopeOf(name)})
			objects = append(objects, found...)
			problems.Add(more...)
		}
	}
	objects, conflicts := mergeCRDs(objects)
	return objects, append(problems, conflicts...)
}

// scopeOf returns the keys under which the chart of a template finds its values.
func scopeOf(name string) (keys []string) {
	// Helm names a subchart's template as in top/charts/db/templates/a.yaml.
	parts := strings.Split(name, "/")[1:]
	for len(parts) > 2 && parts[0] == "charts" {
		keys = append(keys, parts[1])
		parts = parts[2:]
	}
	return keys
}

// decode reads one document of a template's output.
func (rel *release) decode(from origin) (objects []*manifest.Object, problems diag.List) {
	parsed := rel.documents.parse(from.rendered, rel.SkipsFinalNewline)
	// The parser's problems count unless the document is a hook that is left out.
	kept := len(parsed.Documents) == 0
	for _, document := range parsed.Documents {
		locate := from.locator(document)
		hook, keep, unknownEvent := readHook(document.Value, rel.Hooks)
		if unknownEvent != nil {
			problems.Add(diag.Warnf(code.StrayHook, locate(manifest.Keys("metadata", "annotations", hookAnnotation)), "the object is left out, because %q is not a hook event", *unknownEvent).
				WithHint("%s", hookEventHint(*unknownEvent)))
		}
		if !keep {
			continue
		}
		found, more := manifest.Objects(document.Value, from.template.path, locate)
		for _, object := range found {
			object.Hook = hook
		}
		objects = append(objects, found...)
		problems.Add(more...)
		kept = true
	}
	if len(parsed.Problems) == 0 || !kept {
		return objects, problems
	}
	isApplied := func(o *manifest.Object) bool { return !rel.isExcluded(o) }
	// A document that has objects has only warnings, and those are moot if the objects are excluded.
	if len(objects) > 0 && !slices.ContainsFunc(objects, isApplied) {
		return objects, problems
	}
	for _, problem := range parsed.Problems {
		problems.Add(from.translate(problem, parsed.Reason))
	}
	return objects, problems
}

// decodeCRDs reads a chart's own crds/ folder, which holds no templates.
func decodeCRDs(c *engine.Chart, dir string) (objects []*manifest.Object, problems diag.List) {
	for _, crd := range c.CRDs {
		found, more := manifest.Decode(path.Join(dir, crd.Name), crd.Data)
		objects = append(objects, found...)
		problems.Add(more...)
	}
	return objects, problems
}

// mergeCRDs keeps one copy of a definition that several subcharts carry.
func mergeCRDs(objects []*manifest.Object) (merged []*manifest.Object, problems diag.List) {
	seen := map[string]*manifest.Object{}
	for _, object := range objects {
		if !object.IsCRD() || object.Name() == "" {
			merged = append(merged, object)
			continue
		}
		first := seen[object.Name()]
		if first == nil {
			seen[object.Name()] = object
			merged = append(merged, object)
		} else if !sameFields(first, object) {
			problems.Add(differingCopy(first, object))
		}
	}
	return merged, problems
}

func differingCopy(first, second *manifest.Object) diag.Problem {
	field := differences(nil, first.Fields, second.Fields)[0]
	inFirst := first.Locate(field)
	return diag.Errorf(code.DuplicateObject, second.Locate(field), "%s differs from its copy at %s", second, inFirst).
		WithHint("disable one of the subcharts or align their versions; or set crds: false and render the definition elsewhere").
		Naming(inFirst)
}
