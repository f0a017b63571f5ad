package kustomize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"platen.dev/platen/internal/manifest"
)

// step is one generator or transformer: a field of a kustomization, or one
// entry of a field that is a list.
type step struct {
	layer *layer
	index int
	// field and value are what Kustomize is given.
	field string
	value any
	// at is the entry as the user wrote it.
	at site
	// patch is the patch that the step applies, if it is one document.
	patch *manifest.Document
	// target is the patch's target, if it has one.
	target *types.Selector
	// subject is the name of the only objects that the step can change, if known.
	subject string
	// early marks a transformer that must run before replicas, images and replacements.
	early bool
	// plugin is the configuration that a transformers or generators entry holds.
	plugin map[string]any
}

func (p *plan) addSteps(l *layer, fields map[string]any, names ...string) {
	for _, name := range names {
		entries, isList := fields[name].([]any)
		for i, entry := range entries {
			p.addStep(l, name, entry, l.at.key(name).index(i))
		}
		if value := fields[name]; !isList && (asText(value) != "" || len(asMap(value)) > 0) {
			p.addStep(l, name, value, l.at.key(name))
		}
	}
}

// addStep rewrites deprecated fields too, about which Kustomize would print.
func (p *plan) addStep(l *layer, field string, value any, at site) {
	s := step{layer: l, field: field, value: value, at: at}
	entry := asMap(value)
	switch field {
	case "configMapGenerator", "secretGenerator":
		p.prepareGenerator(&s, entry)
	case "generators", "transformers", "validators":
		p.addPlugins(s)
		return
	case "patchesStrategicMerge":
		s.field = "patches"
		p.addUntargeted(s, p.inlineOrFile(l, asText(value), at), nil)
		return
	case "patches":
		p.addPatch(s, entry)
		return
	case "patchesJson6902":
		p.addJSONPatch(s, entry)
		return
	case "commonLabels":
		s.field, s.value = "labels", map[string]any{"pairs": value, "includeSelectors": true}
	case "imageTags":
		s.field = "images"
	case "replicas":
		s.subject = asText(entry["name"])
	case "replacements":
		p.attachReplacement(l, entry, at)
	}
	p.append(s)
}

func (p *plan) append(s step) {
	s.index = len(p.steps)
	p.steps = append(p.steps, &s)
	s.layer.steps = append(s.layer.steps, &s)
}

func (p *plan) attachReplacement(l *layer, entry map[string]any, at site) {
	if file := asText(entry["path"]); file != "" {
		entry["path"], _ = p.attachYAML(l, file, at.key("path"))
	}
}

// patchDocuments reads the patch of an entry, which is inline or in a file.
func (p *plan) patchDocuments(l *layer, entry map[string]any, inline string, at site) []manifest.Document {
	text, file := asText(entry[inline]), asText(entry["path"])
	delete(entry, inline)
	delete(entry, "path")
	switch {
	case (text == "") == (file == ""):
		p.problems.Add(at.errorf("a patch needs either path or %s", inline).WithHint("give one of the two"))
		return nil
	case text != "":
		return p.inlineDocuments(text, at.key(inline))
	}
	_, documents := p.referencedDocuments(l, file, at.key("path"))
	return documents
}

// attachPatch hands documents to Kustomize as one patch.
func (p *plan) attachPatch(documents []manifest.Document, targeted bool) string {
	values := make([]any, len(documents))
	for i, document := range documents {
		values[i] = document.Value
		patch := manifest.Object{Fields: asMap(document.Value)}
		if patch.Fields == nil {
			p.hasJSONPatch = true
			continue
		}
		p.schemaUse = max(p.schemaUse, mergesLists)
		if patch.HasSOPS() {
			p.problems.Add(site{locate: document.Locate}.errorf("an encrypted file cannot be a patch").
				WithHint("encrypt the whole object, and list it under resources"))
		}
		if !targeted && patch.Namespace() == "" && p.namespace != "" && !p.inDefaultNamespace(&patch) {
			values[i] = manifest.With(patch.Fields, p.namespace, "metadata", "namespace")
		}
	}
	return p.attachValues("the patch", asList(p.shield(values))...)
}

// inDefaultNamespace reports whether the only object that a patch can mean says
// that it is in the namespace "default", which Kustomize takes for none.
func (p *plan) inDefaultNamespace(patch *manifest.Object) bool {
	found := false
	for _, object := range p.inputs {
		if object.Kind() == patch.Kind() && object.Name() == patch.Name() {
			if found = object.Namespace() == "default"; !found {
				return false
			}
		}
	}
	return found
}

func (p *plan) addPatch(s step, entry map[string]any) {
	documents := p.patchDocuments(s.layer, entry, "patch", s.at)
	if s.target = selectorOf(entry["target"]); s.target == nil {
		p.addUntargeted(s, documents, entry)
		return
	}
	if len(documents) > 0 {
		s.patch, entry["path"] = &documents[0], p.attachPatch(documents, true)
		p.append(s)
	}
}

// addUntargeted makes a step of each document, so that each has its own line.
func (p *plan) addUntargeted(s step, documents []manifest.Document, entry map[string]any) {
	for i, document := range documents {
		s.patch, s.subject = &documents[i], asText(manifest.Dig(document.Value, "metadata", "name"))
		s.value = manifest.With(entry, p.attachPatch(documents[i:i+1], false), "path")
		p.append(s)
	}
}

func (p *plan) addJSONPatch(s step, entry map[string]any) {
	documents := p.patchDocuments(s.layer, entry, "patch", s.at)
	if s.target = selectorOf(entry["target"]); s.target == nil {
		p.problems.Add(s.at.errorf("a JSON patch needs a target").WithHint("add target, with the kind and name of the object"))
	} else if len(documents) > 0 {
		s.field, s.early, s.patch = "transformers", true, &documents[0]
		p.appendPlugin(s, map[string]any{
			"apiVersion": "builtin", "kind": "PatchJson6902Transformer", "metadata": map[string]any{"name": fmt.Sprint("patch-", len(p.steps))},
			"target": entry["target"], "path": p.attachPatch(documents, true),
		})
	}
}

func selectorOf(value any) *types.Selector {
	var selector *types.Selector
	if decodeInto(&selector, value) != nil {
		return nil
	}
	return selector
}

func decodeInto(typed, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, typed)
}

// prepareGenerator attaches a generator's files, and marks what it will make.
func (p *plan) prepareGenerator(s *step, entry map[string]any) {
	var files, envs []any
	for i, item := range asList(entry["files"]) {
		key, file, named := strings.Cut(asText(item), "=")
		if !named || looksRemote(key) {
			key, file = path.Base(key), asText(item)
		}
		files = append(files, key+"="+p.attachData(s.layer, file, s.at.key("files").index(i), false))
	}
	for i, item := range asList(entry["envs"]) {
		envs = append(envs, p.attachData(s.layer, asText(item), s.at.key("envs").index(i), true))
	}
	if file := asText(entry["env"]); file != "" {
		envs = append(envs, p.attachData(s.layer, file, s.at.key("env"), true))
	}
	delete(entry, "env")
	entry["files"], entry["envs"] = files, envs
	if p.namespace != "" && asText(entry["namespace"]) == "" {
		entry["namespace"] = p.namespace
	}
	behavior := asText(entry["behavior"])
	if !slices.Contains([]string{"", "create", "merge", "replace"}, behavior) {
		p.problems.Add(s.at.key("behavior").errorf("unknown behavior %q", behavior).WithHint("write create, merge or replace"))
	}
	if behavior == "" || behavior == "create" {
		entry["options"] = manifest.With(asMap(entry["options"]), generatedToken(len(p.steps)), "annotations", tokenKey)
	}
}

func (p *plan) attachData(l *layer, reference string, at site, isEnv bool) string {
	file, _, ok := p.resolve(l, reference, at)
	if !ok {
		return ""
	}
	data, _ := p.contents(file, at)
	if isEnv && bytes.Contains(data, []byte("sops_mac=ENC[")) {
		p.problems.Add(at.errorf("%s is encrypted, and its ciphertext would become the values", file).
			WithHint("encrypt a whole Secret with sops, and list it under resources"))
	}
	return p.attach(file, data)
}
