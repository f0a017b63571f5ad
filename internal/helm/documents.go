package helm

import (
	"sync/atomic"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

// documentCache parses equal documents once. Much of a chart's output is the
// same on every cluster, and manifest data can be shared.
type documentCache struct {
	parsed parallel.Once[documentKey, manifest.Stream]
	bytes  atomic.Int64
}

type documentKey struct {
	text              string
	skipsFinalNewline bool
}

// Once maxCachedBytes of text are held, only large documents are added. Those
// are definitions and dashboards, which are slow to parse and rarely differ.
const (
	maxCachedBytes = 16 << 20
	largeDocument  = 16 << 10
)

// parse reads one document. Its positions are lines of text, with no file name.
func (c *documentCache) parse(text string, skipsFinalNewline bool) manifest.Stream {
	parse := func() manifest.Stream {
		c.bytes.Add(int64(len(text)))
		// Helm ends each document with a newline, which a last block scalar keeps.
		data := make([]byte, 0, len(text)+1)
		data = append(data, text...)
		if !skipsFinalNewline {
			data = append(data, '\n')
		}
		return manifest.ParseStream("", data)
	}
	if len(text) < largeDocument && c.bytes.Load() > maxCachedBytes {
		return parse()
	}
	return c.parsed.Do(documentKey{text, skipsFinalNewline}, parse)
}
