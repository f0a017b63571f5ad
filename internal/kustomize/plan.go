package kustomize

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// maxLayers bounds the kustomizations in one build, which multiply where each
// includes the next more than once.
const maxLayers = 2000

// plan is a kustomization and all that it refers to, read and checked.
type plan struct {
	files *source.FS
	// lastStep marks a component's kustomization step. The first given inputs
	// are then the component's objects, and namespace is the instance's.
	lastStep        bool
	given           int
	namespace       string
	optionalPatches bool
	// configures marks a build of transformer or generator configurations.
	configures bool

	root   *layer
	layers []*layer
	inputs []*manifest.Object
	// steps are in the order in which Kustomize runs them.
	steps        []*step
	attachments  []attachment
	vars         []variable
	varFields    []types.FieldSpec
	schemaUse    schemaUse
	hasJSONPatch bool
	problems     diag.List

	// stages holds the results after some of the steps, to tell which set a field.
	stages parallel.Once[int, map[string]map[string]any]
}

// layer is one kustomization.
type layer struct {
	name string
	dir  string
	// file is "" for a component's last step.
	file      string
	at        site
	parent    *layer
	component bool

	resources  []resourceEntry
	components []*layer
	// settings are the fields that change no object by themselves.
	settings map[string]any
	steps    []*step
	// inputs spans the objects of the layer and of those below it.
	inputs span
}

// resourceEntry is another kustomization, or else some of the plan's inputs.
type resourceEntry struct {
	layer  *layer
	inputs span
}

type span struct{ start, end int }

func (s span) holds(i int) bool { return s.start <= i && i < s.end }

func (p *plan) newLayer(dir, file string, at site, parent *layer) *layer {
	l := &layer{
		name: fmt.Sprintf("%s%d", layerPrefix, len(p.layers)), dir: dir, file: file, at: at, parent: parent,
		settings: map[string]any{}, inputs: span{start: len(p.inputs)},
	}
	p.layers = append(p.layers, l)
	return l
}

// folder reads the kustomization in dir. It returns nil after a problem.
func (p *plan) folder(dir string, from site, parent *layer) *layer {
	depth := 0
	for above := parent; above != nil; above = above.parent {
		if depth++; above.dir == dir && above.file != "" || depth > manifest.MaxDepth {
			p.problems.Add(from.errorf("the kustomization in %s includes itself", dir).WithHint("remove this entry"))
			return nil
		}
	}
	if len(p.layers) >= maxLayers {
		if !p.problems.HasErrors() {
			p.problems.Add(from.errorf("one build includes more than %d kustomizations", maxLayers).
				WithHint("look for bases that include one another several times"))
		}
		return nil
	}
	file, ok := p.kustomizationFile(dir, from)
	if !ok {
		return nil
	}
	documents, ok := p.documents(file, from)
	if !ok {
		return nil
	}
	if len(documents) != 1 {
		p.problems.Add(diag.Errorf(diag.Position{File: file, Line: 1}, "a kustomization is one YAML document, but this file has %d", len(documents)).
			WithHint("list objects in files of their own under resources; for none, write resources: []"))
		return nil
	}
	l := p.newLayer(dir, file, site{locate: documents[0].Locate}, parent)
	p.read(l, documents[0].Value)
	return l
}

func (p *plan) kustomizationFile(dir string, from site) (string, bool) {
	var found []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := p.files.Stat(path.Join(dir, name)); err == nil {
			found = append(found, path.Join(dir, name))
		}
	}
	if len(found) == 1 {
		return found[0], true
	}
	switch info, err := p.files.Stat(dir); {
	case err != nil:
		p.problems.Add(from.errorf("%v", err).WithHint("%s", p.suggestFile(dir)))
	case !info.IsDir():
		p.problems.Add(from.errorf("%s is a file", dir).WithHint("name the folder that holds kustomization.yaml"))
	case len(found) == 0:
		p.problems.Add(from.errorf("%s has no kustomization.yaml", dir).WithHint("for plain YAML, list the files instead"))
	default:
		p.problems.Add(from.errorf("there are several kustomizations in one folder: %s", strings.Join(found, ", ")).WithHint("keep one"))
	}
	return "", false
}

// read fills a layer from its kustomization, in the order in which Kustomize works.
func (p *plan) read(l *layer, value any) {
	known := len(p.problems)
	fields := asMap(p.conform(value, reflect.TypeFor[types.Kustomization](), l.at))
	if len(p.problems) > known {
		return
	}
	p.checkType(l, fields)
	p.refuseUnsupported(l, fields)
	for _, field := range []string{"resources", "bases"} {
		for i, entry := range asList(fields[field]) {
			p.addResource(l, asText(entry), l.at.key(field).index(i))
		}
	}
	p.addSettings(l, fields)
	p.addSteps(l, fields, "configMapGenerator", "secretGenerator", "generators")
	for i, entry := range asList(fields["components"]) {
		p.addComponent(l, asText(entry), l.at.key("components").index(i))
	}
	l.inputs.end = len(p.inputs)
	p.addSteps(l, fields, "patchesStrategicMerge", "patches", "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels",
		"commonAnnotations", "patchesJson6902", "replicas", "images", "imageTags", "replacements", "transformers", "validators")
	p.addVars(l, asList(fields["vars"]))
}

func (p *plan) checkType(l *layer, fields map[string]any) {
	kind, version := types.KustomizationKind, types.KustomizationVersion
	if l.component = fields["kind"] == types.ComponentKind && l.file != ""; l.component {
		kind, version = types.ComponentKind, types.ComponentVersion
	}
	for _, field := range [][2]string{{"kind", kind}, {"apiVersion", version}} {
		if given := asText(fields[field[0]]); given != "" && given != field[1] {
			p.problems.Add(l.at.key(field[0]).errorf("the %s of a kustomization is %s, not %s", field[0], field[1], given).
				WithHint("correct it, or leave it out"))
		}
	}
}

func (p *plan) refuseUnsupported(l *layer, fields map[string]any) {
	for _, field := range []string{"helmCharts", "helmChartInflationGenerator"} {
		if len(asList(fields[field])) > 0 {
			p.problems.Add(refuseHelm(l.at.key(field), field))
		}
	}
	// Kustomize heeds only the outermost.
	if l.parent == nil && len(asList(fields["buildMetadata"])) > 0 {
		p.problems.Add(diag.Warnf(l.at.key("buildMetadata").position(), "buildMetadata has no effect").
			WithHint("remove it: each rendered file names its source, and `platen explain` lists the steps"))
	}
}

func refuseHelm(at site, what string) diag.Problem {
	return at.errorf("%s is not supported, since Kustomize would run the helm program", what).
		WithHint("put the chart under helm in the component, and these changes under its patches or kustomization")
}

func (p *plan) addResource(l *layer, reference string, at site) {
	name, isFolder, ok := p.resolve(l, reference, at)
	switch {
	case !ok:
	case !isFolder:
		p.addObjects(l, p.objects(name, at))
	default:
		if below := p.folder(name, at, l); below != nil && below.component {
			p.problems.Add(at.errorf("%s is a Component", name).WithHint("list it under components"))
		} else if below != nil {
			l.resources = append(l.resources, resourceEntry{layer: below})
		}
	}
}

func (p *plan) addComponent(l *layer, reference string, at site) {
	if name, _, ok := p.resolve(l, reference, at); ok {
		known := len(p.problems)
		if below := p.folder(name, at, l); below != nil && below.component {
			l.components = append(l.components, below)
		} else if len(p.problems) == known {
			p.problems.Add(at.errorf("%s is not a Component", name).WithHint("list it under resources, or give it kind: Component"))
		}
	}
}

func (p *plan) addObjects(l *layer, objects []*manifest.Object) {
	start := len(p.inputs)
	p.inputs = slices.Grow(p.inputs, len(objects))
	for _, object := range objects {
		if object.Name() == "" {
			p.problems.Add(diag.Errorf(object.Locate(manifest.Keys("metadata", "name")), "%s has no metadata.name", object).
				WithHint("Kustomize and Flux need a name as text; generateName does not do"))
		}
		if p.configures && isLocalConfig(object) {
			kept := *object
			kept.Fields = manifest.Without(object.Fields, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation)
			object = &kept
		}
		p.inputs = append(p.inputs, object)
	}
	l.resources = append(l.resources, resourceEntry{inputs: span{start, len(p.inputs)}})
}

func isLocalConfig(object *manifest.Object) bool {
	value := manifest.Dig(object.Fields, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation)
	return value != nil && value != "false" && value != false
}

func (p *plan) addSettings(l *layer, fields map[string]any) {
	if options := fields["generatorOptions"]; options != nil {
		l.settings["generatorOptions"] = options
	}
	for _, field := range []string{"configurations", "crds"} {
		var names []any
		for i, entry := range asList(fields[field]) {
			name, documents := p.attachYAML(l, asText(entry), l.at.key(field).index(i))
			names = append(names, name)
			p.addVarFields(documents)
		}
		if names != nil {
			l.settings[field] = names
		}
	}
	if schema := asMap(fields["openapi"]); len(schema) > 0 {
		p.schemaUse = replacesSchema
		if file, ok := schema["path"]; ok {
			schema["path"], _ = p.attachYAML(l, asText(file), l.at.key("openapi").key("path"))
		}
		l.settings["openapi"] = schema
	}
}
