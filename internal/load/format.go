package load

import (
	"strings"

	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/literal"
)

// Format returns CUE source as `cue fmt` prints it.
func Format(source []byte) ([]byte, error) { return format.Source(source) }

// QuoteBlock returns text as a CUE string. Text of several lines becomes a block, which Format indents.
func QuoteBlock(text string) string {
	if strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
		return literal.String.WithTabIndent(1).Quote(text)
	}
	return Quote(text)
}
