package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf8"

	"platen.dev/platen/internal/review/diff"
)

// JSON returns the report for a program.
func JSON(r *diff.Report) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	return escapeControls(encoded.Bytes()), nil
}

// escapeControls writes as \uXXXX the characters that can steer a terminal, and
// that the JSON encoder leaves as they are.
func escapeControls(data []byte) []byte {
	var out []byte
	for {
		i := bytes.IndexFunc(data, steersTerminal)
		if i < 0 {
			return append(out, data...)
		}
		character, size := utf8.DecodeRune(data[i:])
		out = append(out, data[:i]...)
		out = fmt.Appendf(out, `\u%04x`, character)
		data = data[i+size:]
	}
}

func steersTerminal(r rune) bool {
	// The encoder has escaped the controls below DEL, except for its own line ends.
	const del = 0x7f
	if r < del {
		return false
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
