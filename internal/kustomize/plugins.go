package kustomize

import (
	"path"
	"reflect"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// addPlugins makes a step of each configuration in an entry of generators,
// transformers or validators.
func (p *plan) addPlugins(s step) {
	for _, object := range p.configurations(s.layer, manifest.TextAt(s.value), s.at) {
		s := s
		s.at = site{locate: object.Locate}
		if object.APIVersion() != konfig.BuiltinPluginApiVersion {
			p.problems.Add(s.at.errorf(code.UnsupportedKustomization, "%s is a plugin, and rendering runs no other program", object).
				WithHint("use Kustomize's built-in transformers or CUE, or commit the plugin's output"))
			continue
		}
		fields, ok := p.preparePlugin(&s, object)
		if ok {
			p.appendPlugin(s, fields)
		}
	}
}

func (p *plan) appendPlugin(s step, fields map[string]any) {
	s.plugin = fields
	s.value = p.attachValues("the configuration", fields)
	p.appendStep(s)
}

// configurations reads an entry that is YAML, a file, or a kustomization to build.
func (p *plan) configurations(l *layer, entry string, at site) (objects []*manifest.Object) {
	if isInline(entry) {
		for _, document := range p.inlineDocuments(entry, at) {
			found, problems := manifest.Objects(document.Value, l.file, document.Locate)
			objects = append(objects, found...)
			p.problems.Add(problems...)
		}
		return objects
	}
	place, isFolder, ok := p.resolve(l, entry, at)
	if !ok {
		return nil
	}
	if !isFolder {
		return p.objects(place, at)
	}
	// The inner plan shares the list of layers, so that maxLayers holds for the whole build.
	inner := &plan{fetch: p.fetch, fetched: p.fetched, edition: p.edition, optionalPatches: p.optionalPatches, configures: true, layers: p.layers}
	inner.root = inner.folder(place, at, l)
	objects = inner.build()
	p.layers = inner.layers
	p.fetched = inner.fetched
	p.problems.Add(inner.problems...)
	return objects
}

// preparePlugin attaches the files that a built-in plugin reads, and returns the
// configuration for Kustomize. An unknown kind is refused, because that plugin
// might read files that are not attached.
func (p *plan) preparePlugin(s *step, object *manifest.Object) (map[string]any, bool) {
	// Kustomize ignores the case of keys, so "Path" names a file just as "path" does.
	fields := map[string]any{}
	for _, key := range sortedKeys(object.Fields) {
		name := properCase(key, []string{"path", "paths", "patch", "patches", "jsonOp", "target", "targetFilePath", "replacements"})
		fields[name] = object.Fields[key]
	}
	switch object.Kind() {
	case "AnnotationsTransformer", "HashTransformer", "ImageTagTransformer", "LabelTransformer", "NamespaceTransformer", "IAMPolicyGenerator",
		"PrefixSuffixTransformer", "PrefixTransformer", "SuffixTransformer", "ReplicaCountTransformer":
		// These plugins read no files.
	case "ConfigMapGenerator", "SecretGenerator":
		return p.generatorPlugin(s, object), true
	case "PatchTransformer":
		p.patchPlugin(s, fields, "patch")
	case "PatchJson6902Transformer":
		p.patchPlugin(s, fields, "jsonOp")
	case "PatchStrategicMergeTransformer":
		var documents []manifest.Document
		for i, entry := range manifest.ListAt(fields, "paths") {
			documents = append(documents, p.inlineOrFile(s.layer, manifest.TextAt(entry), s.at.key("paths").index(i))...)
		}
		documents = append(documents, p.inlineDocuments(manifest.TextAt(fields, "patches"), s.at.key("patches"))...)
		fields["paths"] = []any{p.attachPatch(documents, false)}
		fields["patches"] = nil
	case "ReplacementTransformer":
		at := s.at.key("replacements")
		fields["replacements"] = p.conform(fields["replacements"], reflect.TypeFor[[]types.ReplacementField](), at)
		for i, entry := range manifest.ListAt(fields, "replacements") {
			p.attachReplacement(s.layer, manifest.MapAt(entry), at.index(i))
		}
	case "ValueAddTransformer":
		if file := fields["targetFilePath"]; file != nil {
			fields["targetFilePath"], _ = p.attachYAML(s.layer, manifest.TextAt(file), s.at.key("targetFilePath"))
		}
		if fields["value"] == nil {
			// Kustomize would use the name of the folder, which here is made up.
			fields["value"] = path.Base(s.layer.dir.Path)
		}
	case "HelmChartInflationGenerator":
		p.problems.Add(refuseHelm(s.at, object.Kind()))
		return nil, false
	default:
		p.problems.Add(s.at.key("kind").errorf(code.InvalidKustomization, "Kustomize has no built-in generator or transformer %s", object.Kind()).
			WithHint("the Kustomize reference lists them under built-ins"))
		return nil, false
	}
	return fields, true
}

// patchPlugin attaches the patch of a plugin that applies one patch. It changes fields.
func (p *plan) patchPlugin(s *step, fields map[string]any, inlineKey string) {
	documents := p.patchDocuments(s.layer, fields, inlineKey, s.at)
	s.target = selectorOf(fields["target"])
	fields["path"] = p.attachPatch(documents, s.target != nil)
	if len(documents) == 1 {
		s.patch = &documents[0]
	}
}

// generatorPlugin returns the configuration of a ConfigMap or Secret generator,
// with its files attached. SecretArgs has all the fields of ConfigMapArgs.
func (p *plan) generatorPlugin(s *step, object *manifest.Object) map[string]any {
	arguments := object.Fields
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		arguments = manifest.Without(arguments, key)
	}
	fields := p.conformFields(arguments, reflect.TypeFor[types.SecretArgs](), s.at)
	if fields["namespace"] == nil {
		fields["namespace"] = object.Namespace()
	}
	p.prepareGenerator(s, fields)
	fields["apiVersion"] = object.APIVersion()
	fields["kind"] = object.Kind()
	fields["metadata"] = object.Fields["metadata"]
	return fields
}
