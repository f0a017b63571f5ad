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
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// maxLayers bounds the kustomizations in one build. Their number grows
// exponentially if each includes the next more than once.
const maxLayers = 2000

// plan is a kustomization and all that it refers to, read and checked.
type plan struct {
	fetch   Fetch
	edition spec.Edition
	// lastStep marks the plan of a component's kustomization step.
	lastStep bool
	// given is how many of the first inputs are the component's own objects.
	given int
	// namespace is the instance's namespace in a last step, and otherwise "".
	namespace string
	// optionalPatches lets a patch with a target match nothing.
	optionalPatches bool
	// configures marks a build of transformer or generator configurations.
	configures bool

	root   *layer
	layers []*layer
	// inputs are the objects of all layers, before any step.
	inputs        []*manifest.Object
	resourceFiles []resourceFile
	fetched       []fetched
	// emptyKeys holds the keys that an input's file leaves empty, by index of the input.
	emptyKeys map[int][]manifest.Path
	// steps are in the order in which Kustomize runs them.
	steps       []*step
	attachments []attachment
	vars        []variable
	// varFields are the fields in which the user's configurations allow vars.
	varFields    []types.FieldSpec
	schemaUse    schemaUse
	hasJSONPatch bool
	problems     diag.List

	// snapshots keeps the results of objectsAfter, by number of steps.
	snapshots parallel.Once[int, map[string]map[string]any]
}

// layer is one kustomization.
type layer struct {
	// name is the made-up folder in which Kustomize finds the layer.
	name string
	dir  source.Place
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
	// inputs spans the objects of the layer and of the layers that it includes.
	inputs span
}

// resourceEntry is another kustomization, or else some of the plan's inputs.
type resourceEntry struct {
	layer  *layer
	inputs span
}

// span is a range of indexes into plan.inputs. It excludes end.
type span struct{ start, end int }

func (s span) holds(i int) bool { return s.start <= i && i < s.end }

func (p *plan) newLayer(dir source.Place, file string, at site, parent *layer) *layer {
	l := &layer{
		name:     fmt.Sprintf("%s%d", layerPrefix, len(p.layers)),
		dir:      dir,
		file:     file,
		at:       at,
		parent:   parent,
		settings: map[string]any{},
		inputs:   span{start: len(p.inputs)},
	}
	p.layers = append(p.layers, l)
	return l
}

// folder reads the kustomization in dir. It returns nil after a problem.
func (p *plan) folder(dir source.Place, from site, parent *layer) *layer {
	depth := 0
	for above := parent; above != nil; above = above.parent {
		depth++
		// A last step has no file, so it may include the kustomization in its own folder.
		isCycle := above.dir == dir && above.file != ""
		if isCycle || depth > manifest.MaxDepth {
			p.problems.Add(from.errorf(code.InvalidKustomization, "the kustomization in %s includes itself", dir.Path).WithHint("remove this entry"))
			return nil
		}
	}
	if len(p.layers) >= maxLayers {
		// Every further include would repeat this error.
		if !p.problems.HasErrors() {
			p.problems.Add(from.errorf(code.LimitExceeded, "one build includes more than %d kustomizations", maxLayers).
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
		p.problems.Add(diag.Errorf(code.InvalidKustomization, diag.Position{File: file.Path, Line: 1}, "a kustomization is one YAML document, but this file has %d", len(documents)).
			WithHint("list objects in files of their own under resources; for none, write resources: []"))
		return nil
	}
	l := p.newLayer(dir, file.Path, site{locate: documents[0].Locate}, parent)
	p.read(l, documents[0].Value)
	return l
}

// kustomizationFiles returns the paths of the kustomization files in dir. Its error is
// a gap that may hide one.
func kustomizationFiles(dir source.Place) (found []string, gap error) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		_, err := dir.Files.Stat(path.Join(dir.Path, name))
		if err == nil {
			found = append(found, path.Join(dir.Path, name))
		} else if source.IsGap(err) {
			gap = err
		}
	}
	return found, gap
}

// kustomizationFile returns the only kustomization file in dir, or reports why
// there is not exactly one.
func (p *plan) kustomizationFile(dir source.Place, from site) (source.Place, bool) {
	found, gap := kustomizationFiles(dir)
	if len(found) == 1 {
		return source.Place{Files: dir.Files, Path: found[0], Top: dir.Top}, true
	}
	info, err := dir.Files.Stat(dir.Path)
	switch {
	case gap != nil:
		p.problems.Add(diag.From(gap, from.position())...)
	case err != nil:
		p.problems.Add(from.errorf(code.InvalidKustomization, "%v", err).WithHint("%s", suggestFile(dir)))
	case !info.IsDir():
		p.problems.Add(from.errorf(code.InvalidKustomization, "%s is a file", dir.Path).WithHint("name the folder that holds kustomization.yaml"))
	case len(found) == 0:
		p.problems.Add(from.errorf(code.InvalidKustomization, "%s has no kustomization.yaml", dir.Path).WithHint("for plain YAML, list the files instead"))
	default:
		p.problems.Add(from.errorf(code.InvalidKustomization, "there are several kustomizations in one folder: %s", strings.Join(found, ", ")).WithHint("keep one"))
	}
	return source.Place{}, false
}

// read fills a layer from its kustomization, in the order in which Kustomize works.
// It drops a field that it does not name, so TestEveryKustomizationFieldHasAFate
// fails when Kustomize gains a field.
func (p *plan) read(l *layer, value any) {
	problemsBefore := len(p.problems)
	fields := manifest.MapAt(p.conform(value, reflect.TypeFor[types.Kustomization](), l.at))
	if len(p.problems) > problemsBefore {
		return
	}
	l.component = fields["kind"] == types.ComponentKind && l.file != ""
	p.checkType(l, fields)
	p.refuseUnsupported(l, fields)
	for _, field := range []string{"resources", "bases"} {
		for i, entry := range manifest.ListAt(fields, field) {
			p.addResource(l, manifest.TextAt(entry), l.at.key(field).index(i))
		}
	}
	p.addSettings(l, fields)
	p.addSteps(l, fields, "configMapGenerator", "secretGenerator", "generators")
	for i, entry := range manifest.ListAt(fields, "components") {
		p.addComponent(l, manifest.TextAt(entry), l.at.key("components").index(i))
	}
	l.inputs.end = len(p.inputs)
	p.addSteps(l, fields, "patchesStrategicMerge", "patches", "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels",
		"commonAnnotations", "patchesJson6902", "replicas", "images", "imageTags", "replacements", "transformers", "validators")
	p.addVars(l, manifest.ListAt(fields, "vars"))
}

// checkType checks the kind and apiVersion of a kustomization. Both may be left out.
func (p *plan) checkType(l *layer, fields map[string]any) {
	expect := func(field, want string) {
		given := manifest.TextAt(fields, field)
		if given != "" && given != want {
			p.problems.Add(l.at.key(field).errorf(code.InvalidKustomization, "the %s of a kustomization is %s, not %s", field, want, given).
				WithHint("correct it, or leave it out"))
		}
	}
	if l.component {
		expect("kind", types.ComponentKind)
		expect("apiVersion", types.ComponentVersion)
	} else {
		expect("kind", types.KustomizationKind)
		expect("apiVersion", types.KustomizationVersion)
	}
}

func (p *plan) refuseUnsupported(l *layer, fields map[string]any) {
	for _, field := range []string{"helmCharts", "helmChartInflationGenerator"} {
		if len(manifest.ListAt(fields, field)) > 0 {
			p.problems.Add(refuseHelm(l.at.key(field), field))
		}
	}
	// Kustomize itself ignores the buildMetadata of an included kustomization.
	if l.parent == nil && len(manifest.ListAt(fields, "buildMetadata")) > 0 {
		p.problems.Add(diag.Warnf(code.InvalidKustomization, l.at.key("buildMetadata").position(), "buildMetadata has no effect").
			WithHint("remove it: each rendered file names its source, and `platen explain` lists the steps"))
	}
}

func refuseHelm(at site, what string) diag.Problem {
	return at.errorf(code.UnsupportedKustomization, "%s is not supported, since Kustomize would run the helm program", what).
		WithHint("put the chart under helm in the component, and these changes under its patches or kustomization")
}

// addResource adds an entry of resources: a file of objects, or a kustomization.
func (p *plan) addResource(l *layer, reference string, at site) {
	place, isFolder, ok := p.resolve(l, reference, at)
	if !ok {
		return
	}
	if !isFolder {
		start := len(p.inputs)
		p.addObjects(l, p.objects(place, at))
		p.resourceFiles = append(p.resourceFiles, resourceFile{Place: place, inputs: span{start, len(p.inputs)}})
		return
	}
	included := p.folder(place, at, l)
	if included == nil {
		return
	}
	if included.component {
		p.problems.Add(at.errorf(code.InvalidKustomization, "%s is a Component", place.Path).WithHint("list it under components"))
		return
	}
	l.resources = append(l.resources, resourceEntry{layer: included})
}

// addComponent adds an entry of components, which must be a Kustomize Component.
func (p *plan) addComponent(l *layer, reference string, at site) {
	place, _, ok := p.resolve(l, reference, at)
	if !ok {
		return
	}
	problemsBefore := len(p.problems)
	included := p.folder(place, at, l)
	if included != nil && included.component {
		l.components = append(l.components, included)
		return
	}
	// After another problem, the kind of the kustomization may not have been read.
	if len(p.problems) == problemsBefore {
		p.problems.Add(at.errorf(code.InvalidKustomization, "%s is not a Component", place.Path).WithHint("list it under resources, or give it kind: Component"))
	}
}

func (p *plan) addObjects(l *layer, objects []*manifest.Object) {
	start := len(p.inputs)
	p.inputs = slices.Grow(p.inputs, len(objects))
	for _, object := range objects {
		if object.Name() == "" {
			p.problems.Add(diag.Errorf(code.NotAnObject, object.Locate(manifest.Keys("metadata", "name")), "%s has no metadata.name", object).
				WithHint("Kustomize and Flux need a name as text; generateName does not do"))
		}
		if p.configures && isLocalConfig(object) {
			// Plugin configurations often have this annotation, and must survive their build.
			kept := *object
			kept.Fields = manifest.Without(object.Fields, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation)
			object = &kept
		}
		p.inputs = append(p.inputs, object)
	}
	l.resources = append(l.resources, resourceEntry{inputs: span{start, len(p.inputs)}})
}

// isLocalConfig reports whether Kustomize leaves the object out of its output.
func isLocalConfig(object *manifest.Object) bool {
	value := manifest.Dig(object.Fields, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation)
	return value != nil && value != "false" && value != false
}

// addSettings reads the fields that only affect how steps work.
func (p *plan) addSettings(l *layer, fields map[string]any) {
	if options := fields["generatorOptions"]; options != nil {
		l.settings["generatorOptions"] = options
	}
	for _, field := range []string{"configurations", "crds"} {
		var names []any
		for i, entry := range manifest.ListAt(fields, field) {
			name, documents := p.attachYAML(l, manifest.TextAt(entry), l.at.key(field).index(i))
			names = append(names, name)
			p.addVarFields(documents)
		}
		if names != nil {
			l.settings[field] = names
		}
	}
	if schema := manifest.MapAt(fields, "openapi"); len(schema) > 0 {
		p.schemaUse = replacesSchema
		if file, ok := schema["path"]; ok {
			schema["path"], _ = p.attachYAML(l, manifest.TextAt(file), l.at.key("openapi").key("path"))
		}
		l.settings["openapi"] = schema
	}
}
