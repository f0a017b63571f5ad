package helm

import (
	"strings"
	"sync/atomic"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

// splitDocuments cuts a template's output as Helm does: at every line that
// starts with ---, with the space around each part trimmed. Helm's regular
// expression for it takes longer than running the templates.
func splitDocuments(text string) (documents []string) {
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

// documentCache parses equal documents once. Much of a chart's output is the
// same on every cluster, and manifest data can be shared.
type documentCache struct {
	parsed parallel.Once[string, manifest.Stream]
	bytes  atomic.Int64
}

// Once maxCachedBytes of text are held, only large documents are added. Those
// are definitions and dashboards, which are slow to parse and rarely differ.
const (
	maxCachedBytes = 16 << 20
	largeDocument  = 16 << 10
)

// parse reads one document. Its positions are lines of text, with no file name.
func (c *documentCache) parse(text string) manifest.Stream {
	parse := func() manifest.Stream {
		c.bytes.Add(int64(len(text)))
		// Helm ends each document with a newline, which a last block scalar keeps.
		data := make([]byte, 0, len(text)+1)
		data = append(data, text...)
		data = append(data, '\n')
		return manifest.ParseStream("", data)
	}
	if len(text) < largeDocument && c.bytes.Load() > maxCachedBytes {
		return parse()
	}
	return c.parsed.Do(text, parse)
}
