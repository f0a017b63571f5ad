package helm

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// userValues are the values that the user gave, with numbers as Helm has them.
type userValues struct {
	merged map[string]any
	// layers are the values files and then the CUE, with integers exact.
	layers []spec.Data
}

type valuesFile struct {
	// values is the file as Helm's parser reads it.
	values map[string]any
	// layers are its documents as platen's parser reads them, with lines and exact integers.
	layers   []spec.Data
	problems diag.List
}

type valuesKey struct {
	name string
	helm engine.Engine
}

// readValues merges a release's values files, in order, and then its values from CUE.
func (r *Renderer) readValues(req Request) (*userValues, diag.List) {
	var problems diag.List
	values := &userValues{}
	for _, name := range req.Release.ValuesFiles {
		file := r.valuesFile(req, name.Value)
		problems.Add(diag.From(file.problems, name.Position)...)
		values.merged = manifest.Merge(values.merged, file.values)
		values.layers = append(values.layers, file.layers...)
	}
	fromCUE := withFloats(req.Release.Values.Fields).(map[string]any)
	values.merged = manifest.Merge(values.merged, fromCUE)
	values.layers = append(values.layers, req.Release.Values)
	return values, problems
}

// valuesFile reads a file once for all releases, unless this one edits it.
func (r *Renderer) valuesFile(req Request, name string) valuesFile {
	helm := engineOf(req.Release.Engine)
	if req.EditValuesFile != nil {
		return readValuesFile(helm, req.Files, name, req.EditValuesFile)
	}
	read := func(files *source.FS) valuesFile { return readValuesFile(helm, files, name, nil) }
	return r.valuesFiles.Do(req.Files, valuesKey{name: name, helm: helm}, read)
}

func readValuesFile(helm engine.Engine, files *source.FS, name string, edit func(string, []byte) ([]byte, diag.List)) valuesFile {
	data, err := files.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return valuesFile{problems: diag.List{diag.Errorf(code.MissingFile, diag.Position{}, "the values file %s does not exist", name).
			WithHint("paths are relative to the component's folder")}}
	}
	if err != nil {
		return valuesFile{problems: diag.From(err, diag.Position{})}
	}
	if edit != nil {
		edited, problems := edit(name, data)
		if problems.HasErrors() {
			return valuesFile{problems: problems}
		}
		data = edited
	}
	return parseValuesFile(helm, name, data)
}

func parseValuesFile(helm engine.Engine, name string, data []byte) valuesFile {
	documents, problems := manifest.Parse(name, data)
	file := valuesFile{problems: problems}
	if len(documents) == 0 {
		return file
	}
	read := documents
	if !helm.MergesDocuments() {
		read = documents[:1]
	}
	for _, document := range read {
		fields, isMap := document.Value.(map[string]any)
		if !isMap {
			file.problems.Add(diag.Errorf(code.InvalidValue, document.Locate(nil), "a values file holds a map, but this is %s", manifest.TypeName(document.Value)).
				WithHint("write values as key: value"))
			return file
		}
		if manifest.Dig(fields, "sops", "mac") != nil {
			file.problems.Add(diag.Errorf(code.EncryptedFile, document.Locate(manifest.Keys("sops")), "the values file is encrypted, and the chart would get its ciphertext").
				WithHint("put the secrets in a SOPS-encrypted Secret under files, and point the chart at it"))
			return file
		}
		file.layers = append(file.layers, spec.Data{Fields: fields, Locate: document.Locate})
	}
	values, err := helm.ReadValues(data)
	file.values = values
	// Helm 3 finds nothing if an empty document comes before the one with the values.
	followsEmptyDocument := len(values) == 0 && len(file.layers[0].Fields) > 0
	switch {
	case err != nil:
		file.problems.Add(manifest.SyntaxProblem(name, data, err))
	case len(read) < len(documents) || followsEmptyDocument:
		file.problems.Add(diag.Errorf(code.InvalidValue, documents[len(documents)-1].Locate(nil), "Helm reads only the first document of a values file, and would ignore this one").
			WithHint("remove the --- above it, or make it a file of its own"))
	}
	return file
}

// withFloats returns a copy in which every number is a float64, as after Helm's parser.
func withFloats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, inner := range value {
			copied[key] = withFloats(inner)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = withFloats(item)
		}
		return copied
	case int64:
		return float64(value)
	}
	return value
}

// locate returns the line that set the value at path, if the user did. A
// subchart's global may have been set at the top.
func (v *userValues) locate(path manifest.Path) (diag.Position, bool) {
	candidates := []manifest.Path{path}
	if i := slices.Index(path, manifest.Segment{Key: engine.GlobalKey}); i > 0 {
		candidates = []manifest.Path{path[i:], path}
	}
	for _, path := range candidates {
		for _, layer := range slices.Backward(v.layers) {
			_, isSet := path.Get(layer.Fields)
			if isSet && layer.Locate != nil && len(layer.Fields) > 0 {
				return layer.Locate(path), true
			}
		}
	}
	return diag.Position{}, false
}

// valuePosition returns the user's line for a value, or the nearest one above it.
func (rel *release) valuePosition(path manifest.Path) diag.Position {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if position, ok := rel.values.locate(path); ok {
			return position.Or(rel.Position)
		}
	}
	return rel.Position
}

// isUnchecked reports whether uncheckedValues covers the value at path.
func (rel *release) isUnchecked(path manifest.Path) bool {
	if len(rel.UncheckedValues) == 0 {
		return false
	}
	text := path.String()
	return slices.ContainsFunc(rel.UncheckedValues, func(entry string) bool {
		isBelow := strings.HasPrefix(text, entry+".") || strings.HasPrefix(text, entry+"[")
		return entry == "*" || text == entry || isBelow
	})
}
