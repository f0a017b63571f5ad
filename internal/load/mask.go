package load

import (
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// isSensitive reports whether the fault may be about a secret value.
func (f fault) isSensitive() bool {
	return slices.ContainsFunc(f.path, func(segment manifest.Segment) bool {
		key := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(segment.Key))
		return slices.ContainsFunc([]string{
			"secret", "stringdata", "password", "passphrase", "token", "credential", "credentials", "apikey", "secretkey", "privatekey",
		}, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
	})
}

// withoutValues cuts a message short where CUE starts to quote values.
func withoutValues(message string) string {
	for _, opening := range quotingOpenings() {
		if i := strings.Index(message, opening); i >= 0 {
			return message[:i+len(opening)]
		}
	}
	return message
}

// quotingOpenings start the part of a message in which CUE quotes values.
func quotingOpenings() []string {
	return []string{"conflicting values", "invalid value", "invalid operand", "incomplete value", "cannot use", "cannot range over", "error in call"}
}

// withoutBodies shortens quoted structs and lists to {...} and [...]: they are
// long, and nothing says what is in them.
func withoutBodies(message string) string {
	var out strings.Builder
	for depth := 0; message != ""; {
		piece := message[:1]
		if quoted, err := strconv.QuotedPrefix(message); err == nil {
			piece = quoted
		}
		message = message[len(piece):]
		if (piece == "}" || piece == "]") && depth > 0 {
			depth--
		}
		if depth == 0 {
			out.WriteString(piece)
		}
		if piece == "{" || piece == "[" {
			if depth++; depth == 1 && message != "" && message[0] != '}' && message[0] != ']' {
				out.WriteString("...")
			}
		}
	}
	return out.String()
}
