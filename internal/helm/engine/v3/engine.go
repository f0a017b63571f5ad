// Package v3 is the engine of Helm 3.
package v3

import (
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"platen.dev/platen/internal/helm/engine"
)

// Engine implements engine.Engine.
type Engine struct{}

// Load implements engine.Engine.
func (Engine) Load(files []engine.File) (engine.Loaded, error) {
	buffered := make([]*loader.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &loader.BufferedFile{Name: file.Name, Data: file.Data}
	}
	top, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, &engine.LoadError{Chart: top.Name(), Err: err}
	}
	l := &loaded{originals: map[*engine.Chart]*chart.Chart{}, described: map[*chart.File]*engine.Chart{}}
	l.top = l.describe(top)
	return l, nil
}

// ReadValues implements engine.Engine.
func (Engine) ReadValues(data []byte) (map[string]any, error) { return chartutil.ReadValues(data) }

// MergesDocuments implements engine.Engine.
func (Engine) MergesDocuments() bool { return false }

// SplitDocuments cuts at every line that starts with ---, and trims the space around
// each part. Helm's regular expression for it takes longer than running the templates.
func (Engine) SplitDocuments(text string) (documents []string) {
	const space = " \t\n\f\r"
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, "---"); ok {
		text = strings.TrimLeft(rest, space)
	}
	for text != "" {
		document, rest, _ := strings.Cut(text, "\n---")
		document = strings.TrimSpace(document)
		if document != "" {
			documents = append(documents, document)
		}
		text = strings.TrimLeft(rest, space)
	}
	return documents
}
