package kustomize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/types"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// step is one generator or transformer: a field of a kustomization, or one
// entry of a field that is a list.
type step struct {
	layer *layer
	// index is the step's place in plan.steps.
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
	// subject is the name of the only objects that the step can make or change, if known.
	subject string
	// inputsBefore is how many of the plan's inputs Kustomize has read when the step runs.
	inputsBefore int
	// early marks a transformer that must run before replicas, images and replacements.
	early bool
	// plugin is the configuration that a transformers or generators entry holds.
	plugin map[string]any
}

// addSteps adds the steps of the named fields, in the order of the names.
func (p *plan) addSteps(l *layer, fields map[string]any, names ...string) {
	for _, name := range names {
		value := fields[name]
		for i, entry := range manifest.ListAt(value) {
			p.addStep(l, name, entry, l.at.key(name).index(i))
		}
		// A string or a map, such as namePrefix or commonLabels, is a single step.
		if manifest.TextAt(value) != "" || len(manifest.MapAt(value)) > 0 {
			p.addStep(l, name, value, l.at.key(name))
		}
	}
}

// addStep adds the steps for one field or list entry. It rewrites a deprecated
// field to its successor, because Kustomize would print a warning to stderr.
func (p *plan) addStep(l *layer, field string, value any, at site) {
	s := step{layer: l, field: field, value: value, at: at}
	entry := manifest.MapAt(value)
	switch field {
	case "configMapGenerator", "secretGenerator":
		s.subject = manifest.TextAt(entry, "name")
		p.prepareGenerator(&s, entry)
	case "generators", "transformers", "validators":
		p.addPlugins(s)
		return
	case "patchesStrategicMerge":
		s.field = "patches"
		p.addUntargeted(s, p.inlineOrFile(l, manifest.TextAt(value), at), nil)
		return
	case "patches":
		p.addPatch(s, entry)
		return
	case "patchesJson6902":
		p.addJSONPatch(s, entry)
		return
	case "commonLabels":
		s.field = "labels"
		s.value = map[string]any{"pairs": value, "includeSelectors": true}
	case "imageTags":
		s.field = "images"
	case "replicas":
		s.subject = manifest.TextAt(entry, "name")
	case "replacements":
		p.attachReplacement(l, entry, at)
	}
	p.appendStep(s)
}

func (p *plan) appendStep(s step) {
	s.index = len(p.steps)
	s.inputsBefore = len(p.inputs)
	p.steps = append(p.steps, &s)
	s.layer.steps = append(s.layer.steps, &s)
}

// attachReplacement attaches the file that an entry of replacements names, if any.
func (p *plan) attachReplacement(l *layer, entry map[string]any, at site) {
	if file := manifest.TextAt(entry, "path"); file != "" {
		entry["path"], _ = p.attachYAML(l, file, at.key("path"))
	}
}

// patchDocuments reads the patch of an entry, which stands under inlineKey or in
// the file under path. It deletes both keys, because the caller attaches the patch.
func (p *plan) patchDocuments(l *layer, entry map[string]any, inlineKey string, at site) []manifest.Document {
	text := manifest.TextAt(entry, inlineKey)
	file := manifest.TextAt(entry, "path")
	delete(entry, inlineKey)
	delete(entry, "path")
	switch {
	case text != "" && file == "":
		return p.inlineDocuments(text, at.key(inlineKey))
	case text == "" && file != "":
		_, documents := p.referencedDocuments(l, file, at.key("path"))
		return documents
	}
	p.problems.Add(at.errorf(code.InvalidKustomization, "a patch needs either path or %s", inlineKey).WithHint("give one of the two"))
	return nil
}

// attachPatch attaches documents as one patch, and returns the made-up file name.
func (p *plan) attachPatch(documents []manifest.Document, targeted bool) string {
	values := make([]any, len(documents))
	for i, document := range documents {
		values[i] = document.Value
		patch := manifest.Object{Fields: manifest.MapAt(document.Value)}
		if patch.Fields == nil { // A JSON patch is a list.
			p.hasJSONPatch = true
			continue
		}
		p.schemaUse = max(p.schemaUse, mergesLists)
		if patch.HasSOPS() {
			p.problems.Add(site{locate: document.Locate}.errorf(code.EncryptedFile, "an encrypted file cannot be a patch").
				WithHint("encrypt the whole object, and list it under resources"))
		}
		// A patch without a target finds its object by namespace too, and
		// plan.staged gives the objects the instance's namespace.
		needsNamespace := !targeted && patch.Namespace() == "" && p.namespace != ""
		if needsNamespace && !p.inDefaultNamespace(&patch) {
			values[i] = manifest.With(patch.Fields, p.namespace, "metadata", "namespace")
		}
	}
	return p.attachValues("the patch", manifest.ListAt(p.shield(values))...)
}

// inDefaultNamespace reports whether there are inputs with the patch's kind and
// name, and all are in the namespace "default". Kustomize matches such an input
// with a patch that has no namespace.
func (p *plan) inDefaultNamespace(patch *manifest.Object) bool {
	found := false
	for _, object := range p.inputs {
		if object.Kind() != patch.Kind() || object.Name() != patch.Name() {
			continue
		}
		if object.Namespace() != "default" {
			return false
		}
		found = true
	}
	return found
}

// addPatch adds the steps for an entry of patches.
func (p *plan) addPatch(s step, entry map[string]any) {
	documents := p.patchDocuments(s.layer, entry, "patch", s.at)
	s.target = selectorOf(entry["target"])
	if s.target == nil {
		p.addUntargeted(s, documents, entry)
		return
	}
	if len(documents) > 0 {
		s.patch = &documents[0]
		entry["path"] = p.attachPatch(documents, true)
		p.appendStep(s)
	}
}

// addUntargeted makes a step of each document, so that each has its own line.
func (p *plan) addUntargeted(s step, documents []manifest.Document, entry map[string]any) {
	for i, document := range documents {
		s.patch = &documents[i]
		s.subject = manifest.TextAt(document.Value, "metadata", "name")
		s.value = manifest.With(entry, p.attachPatch(documents[i:i+1], false), "path")
		p.appendStep(s)
	}
}

// addJSONPatch adds an entry of the deprecated patchesJson6902 as the built-in
// transformer that Kustomize uses for that field.
func (p *plan) addJSONPatch(s step, entry map[string]any) {
	documents := p.patchDocuments(s.layer, entry, "patch", s.at)
	s.target = selectorOf(entry["target"])
	if s.target == nil {
		p.problems.Add(s.at.errorf(code.InvalidKustomization, "a JSON patch needs a target").WithHint("add target, with the kind and name of the object"))
		return
	}
	if len(documents) == 0 {
		return
	}
	s.field = "transformers"
	s.early = true
	s.patch = &documents[0]
	p.appendPlugin(s, map[string]any{
		"apiVersion": "builtin",
		"kind":       "PatchJson6902Transformer",
		"metadata":   map[string]any{"name": fmt.Sprint("patch-", len(p.steps))},
		"target":     entry["target"],
		"path":       p.attachPatch(documents, true),
	})
}

// selectorOf returns value as Kustomize's selector, or nil if value is no selector.
func selectorOf(value any) *types.Selector {
	var selector *types.Selector
	if decodeInto(&selector, value) != nil {
		return nil
	}
	return selector
}

// decodeInto fills one of Kustomize's Go types from manifest data.
func decodeInto(typed, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, typed)
}

// prepareGenerator attaches the files of a ConfigMap or Secret generator, and
// gives a token to the object that the generator creates. It changes entry.
func (p *plan) prepareGenerator(s *step, entry map[string]any) {
	var files, envs []any
	for i, item := range manifest.ListAt(entry, "files") {
		// An item is FILE or KEY=FILE. The = of a URL's query separates no key.
		key, file, hasKey := strings.Cut(manifest.TextAt(item), "=")
		if !hasKey || looksRemote(key) {
			key = path.Base(key)
			file = manifest.TextAt(item)
		}
		attached := p.attachData(s.layer, file, s.at.key("files").index(i), false)
		files = append(files, key+"="+attached)
	}
	for i, item := range manifest.ListAt(entry, "envs") {
		envs = append(envs, p.attachData(s.layer, manifest.TextAt(item), s.at.key("envs").index(i), true))
	}
	if file := manifest.TextAt(entry, "env"); file != "" {
		envs = append(envs, p.attachData(s.layer, file, s.at.key("env"), true))
	}
	delete(entry, "env")
	entry["files"] = files
	entry["envs"] = envs
	if p.namespace != "" && manifest.TextAt(entry, "namespace") == "" {
		entry["namespace"] = p.namespace
	}
	behavior := manifest.TextAt(entry, "behavior")
	// Kustomize takes any other word for "create", and upstream bases rely on that.
	changesExisting := []string{"merge", "replace"}
	if !slices.Contains(changesExisting, behavior) {
		if meant := diag.Closest(behavior, changesExisting); meant != "" {
			p.problems.Add(diag.Warnf(code.InvalidKustomization, s.at.key("behavior").position(), "Kustomize takes the behavior %q for create", behavior).
				WithHint("did you mean %s?", meant))
		}
		entry["options"] = manifest.With(manifest.MapAt(entry, "options"), generatedToken(len(p.steps)), "annotations", tokenKey)
	}
}

// attachData attaches a file that a generator reads, and returns the made-up name.
func (p *plan) attachData(l *layer, reference string, at site, isEnv bool) string {
	file, _, ok := p.resolve(l, reference, at)
	if !ok {
		return ""
	}
	data, ok := p.contents(file, at)
	if ok && !isEnv && p.edition.Has(code.LineEnds) {
		data, _ = file.Files.ReadPayload(file.Path)
	}
	// Kustomize's own error would quote the line, which may hold a secret.
	if isEnv && !utf8.Valid(data) {
		p.problems.Add(diag.From(source.NotUTF8(file.Path), at.position())...)
	}
	if isEnv && bytes.Contains(data, []byte("sops_mac=ENC[")) {
		p.problems.Add(at.errorf(code.EncryptedFile, "%s is encrypted, and its ciphertext would become the values", file.Path).
			WithHint("encrypt a whole Secret with sops, and list it under resources"))
	}
	return p.attach(file.Path, data)
}
