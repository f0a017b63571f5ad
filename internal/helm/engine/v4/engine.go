// Package v4 is the engine of Helm 4. Its code follows that of package v3,
// but can share none of it, because the two versions have no type in common.
package v4

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"platen.dev/platen/internal/helm/engine"
)

// Engine implements engine.Engine.
type Engine struct{}

// Load implements engine.Engine.
func (Engine) Load(files []engine.File) (engine.Loaded, error) {
	buffered := make([]*archive.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
	}
	top, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, &engine.LoadError{Chart: top.Name(), Err: err}
	}
	// Helm's command chooses a loader by the format, and installs only these two.
	if format := top.Metadata.APIVersion; format != chart.APIVersionV1 && format != chart.APIVersionV2 {
		return nil, &engine.LoadError{Chart: top.Name(), Err: fmt.Errorf("apiVersion is %q, but Helm 4 installs only v1 and v2", format)}
	}
	l := &loaded{originals: map[*engine.Chart]*chart.Chart{}, described: map[*common.File]*engine.Chart{}}
	l.top = l.describe(top)
	return l, nil
}

// ReadValues implements engine.Engine.
func (Engine) ReadValues(data []byte) (map[string]any, error) {
	return loader.LoadValues(bytes.NewReader(data))
}

// MergesDocuments implements engine.Engine.
func (Engine) MergesDocuments() bool { return true }

// SplitDocuments cuts at every line that starts with ---. It keeps the space at the end
// of each part, which can belong to a block scalar. Helm's regular expression for it is slow.
func (Engine) SplitDocuments(text string) (documents []string) {
	const separator = "---"
	add := func(document string) {
		document = strings.TrimLeftFunc(document, unicode.IsSpace)
		if document != "" {
			documents = append(documents, document)
		}
	}
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	documentStart, lineStart := 0, 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, separator) {
			add(text[documentStart:lineStart])
			documentStart = lineStart + len(separator)
		}
		lineStart += len(line)
	}
	add(text[documentStart:])
	return documents
}
