package helm

import (
	"strings"
	"sync/atomic"

	"platen.dev/platen/internal/diag"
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
		if document = strings.TrimSpace(document); document != "" {
			documents = append(documents, document)
		}
		text = strings.TrimLeft(rest, space)
	}
	return documents
}

// documentCache parses equal output once: much of a chart's is the same on
// every cluster, and manifest data can be shared.
type documentCache struct {
	parsed parallel.Once[string, parsedText]
	bytes  atomic.Int64
}

// Once maxCachedBytes of text are held, only large documents are added. Those
// are definitions and dashboards, which are slow to parse and rarely differ.
const (
	maxCachedBytes = 16 << 20
	largeDocument  = 16 << 10
)

// parsedText has positions in the rendered text, with no file name.
type parsedText struct {
	documents []manifest.Document
	problems  diag.List
}

func (c *documentCache) parse(text string) parsedText {
	parse := func() parsedText {
		c.bytes.Add(int64(len(text)))
		// Helm ends each document with a newline, which a last block scalar keeps.
		documents, problems := manifest.Parse("", append(append(make([]byte, 0, len(text)+1), text...), '\n'))
		return parsedText{documents, problems}
	}
	if len(text) < largeDocument && c.bytes.Load() > maxCachedBytes {
		return parse()
	}
	return c.parsed.Do(text, parse)
}
