package kustomize

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// Kustomize's strategic merge drops a key that is left empty ("zones:") from the
// object that it patches, but keeps one that says null. Manifest data has one nil
// for both, so this file finds the empty keys and stages them as they were written.

// emptyMark stands for an empty value until the staged YAML is written.
const emptyMark = "platen-empty-value"

// resourceFile is a file under resources, and the inputs that came from it.
type resourceFile struct {
	source.Place
	inputs span
}

// findEmptyKeys fills plan.emptyKeys, if the plan has a patch that could drop one.
func (p *plan) findEmptyKeys() {
	if p.schemaUse == readsScopes {
		return
	}
	p.emptyKeys = map[int][]manifest.Path{}
	for _, file := range p.resourceFiles {
		inputs := p.inputs[file.inputs.start:file.inputs.end]
		if !slices.ContainsFunc(inputs, func(o *manifest.Object) bool { return manifest.HasNull(o.Fields) }) {
			continue
		}
		data, _ := file.Files.ReadFile(file.Path) // The plan has read it before.
		marked, _ := manifest.Decode(file.Path, withEmptyMarks(data))
		if len(marked) != len(inputs) {
			continue
		}
		for i, object := range marked {
			// An encrypted file is copied byte for byte, so it must keep its keys.
			if object.Encrypted != nil {
				continue
			}
			input := file.inputs.start + i
			manifest.Walk(object.Fields, func(at manifest.Path, value any) {
				if value == emptyMark {
					p.emptyKeys[input] = append(p.emptyKeys[input], slices.Clone(at))
				}
			})
		}
	}
}

// withEmptyMarks returns a YAML stream in which each empty key has emptyMark as its value.
func withEmptyMarks(data []byte) []byte {
	var marked bytes.Buffer
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	encoder := yaml.NewEncoder(&marked)
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return marked.Bytes()
		}
		// Kustomize unpacks a List by way of JSON, which spells every null out.
		var header struct{ Kind string }
		if document.Decode(&header) != nil || !strings.HasSuffix(header.Kind, "List") {
			markEmptyValues(&document)
		}
		if encoder.Encode(&document) != nil {
			return nil
		}
	}
}

func markEmptyValues(node *yaml.Node) {
	for i, child := range node.Content {
		// The content of a map holds keys and values in turn.
		isValue := node.Kind == yaml.MappingNode && i%2 == 1
		if isValue && child.Tag == "!!null" && child.Value == "" {
			child.SetString(emptyMark)
		}
		markEmptyValues(child)
	}
}

// stagesEmptyKeys reports whether a run shows Kustomize which keys were left empty.
func (p *plan) stagesEmptyKeys(v variant) bool {
	return len(p.emptyKeys) > 0 && (v.withEmptyKeys || p.edition.Has(code.PatchedEmptyKey))
}

// appendWithEmptyKeys is appendDocument for an input whose empty keys stay empty.
func (p *plan) appendWithEmptyKeys(data []byte, input int) []byte {
	fields := p.staged(input)
	for _, path := range p.emptyKeys[input] {
		if value, ok := path.Get(fields); ok && value == nil {
			fields = path.With(fields, emptyMark)
		}
	}
	start := len(data)
	data = appendDocument(data, fields)
	return append(data[:start], bytes.ReplaceAll(data[start:], []byte(": "+emptyMark+"\n"), []byte(":\n"))...)
}

// reportEmptyKeys warns of each result that still has a key which Kustomize would
// have dropped. That happens in edition 1, where dropping it could restart a Pod.
func (p *plan) reportEmptyKeys(results []built) {
	if len(p.emptyKeys) == 0 || p.edition.Has(code.PatchedEmptyKey) {
		return
	}
	corrected, _ := p.results(variant{steps: len(p.steps), withEmptyKeys: true})
	if len(corrected) != len(results) {
		return
	}
	for i, result := range results {
		input, ok := result.input()
		if !ok {
			continue
		}
		for _, path := range p.emptyKeys[input] {
			object := p.inputs[input]
			_, stays := path.Follow(object.Fields, result.fields).Get(result.fields)
			_, shouldStay := path.Follow(object.Fields, corrected[i].fields).Get(corrected[i].fields)
			if stays && !shouldStay {
				p.problems.Add(object.Warnf(code.PatchedEmptyKey, path, "%s: %s is left empty, and Kustomize drops such a key from an object that it patches", object, path).
					WithHint("edition 2 drops it too").About(result.object().ID().Subject()))
				break
			}
		}
	}
}
