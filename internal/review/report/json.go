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
	// JSON lets some characters through that steer a terminal.
	steers := func(r rune) bool { return r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	var out []byte
	for rest := encoded.Bytes(); ; {
		i := bytes.IndexFunc(rest, steers)
		if i < 0 {
			return append(out, rest...), nil
		}
		character, size := utf8.DecodeRune(rest[i:])
		out, rest = fmt.Appendf(append(out, rest[:i]...), `\u%04x`, character), rest[i+size:]
	}
}
