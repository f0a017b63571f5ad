package manifest

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// appendLine writes text on one line, quoted unless every reader takes it for a string.
func appendLine(out []byte, text string) []byte {
	if isPlain(text) {
		return append(out, text...)
	}
	// Single quotes spare JSON and regular expressions their escapes.
	if strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, needsDoubleQuotes) {
		out = append(out, '\'')
		out = append(out, text...)
		return append(out, '\'')
	}
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r == '\r':
			out = append(out, `\r`...)
		case needsEscape(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

func needsDoubleQuotes(r rune) bool { return r == '\'' || r == utf8.RuneError || needsEscape(r) }

// needsEscape reports whether a character is written as an escape. It lists its
// own ranges, because Unicode tables change with the Go version.
func needsEscape(r rune) bool {
	switch {
	case r < 0x7f:
		return r < 0x20
	case r < 0xa0: // more control characters
		return true
	case r >= 0x2028 && r <= 0x202e, r >= 0x2066 && r <= 0x2069:
		// Line separators, and the direction overrides that could mislead a reviewer.
		return true
	}
	return r == 0xfeff || r == 0xfffe || r == 0xffff
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// isPlain reports whether text can be written without quotes.
func isPlain(text string) bool {
	if text == "" || !startsPlain(text) {
		return false
	}
	for i, r := range text {
		last := i == len(text)-1
		switch {
		case r == ':' && (last || text[i+1] == ' '),
			r == ' ' && (last || text[i+1] == '#'),
			r == utf8.RuneError, needsEscape(r):
			return false
		}
	}
	return true
}

// startsPlain reports whether the start of text rules out YAML's syntax, and every type but a string.
func startsPlain(text string) bool {
	switch c := text[0]; {
	case isLetter(c):
		return len(text) > len("false") || !isKeyword(text)
	case isDigit(c):
		// Quantities such as 100m have a letter that no number, date or time has.
		return strings.Trim(text, "0123456789abcdefABCDEFxXoO_.,:+- tTzZ") != ""
	case c == '-':
		flag := strings.TrimPrefix(text[1:], "-")
		return flag != "" && isLetter(flag[0])
	default:
		return c == '/' || c == '$' || strings.HasPrefix(text, "./")
	}
}

func isKeyword(text string) bool {
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return true
	}
	return false
}

// fitsBlock reports whether text has several lines that a literal block keeps
// exactly. Parsers disagree about a block that opens with a tab or is all blank.
func fitsBlock(text string) bool {
	if !strings.Contains(text, "\n") {
		return false
	}
	if opening := strings.TrimLeft(text, " \n"); opening == "" || opening[0] == '\t' {
		return false
	}
	for _, r := range text {
		if r != '\n' && r != '\t' && (needsEscape(r) || r == utf8.RuneError) {
			return false
		}
	}
	return true
}
