package helm

import (
	"iter"
	"strings"
)

// text/template's parser does not say where a node ends, which editing a
// template in place needs. This scanner finds the tokens of each action and
// leaves judging them to Helm.

type tokenKind byte

const (
	tokenWord  tokenKind = iota // a function, keyword or constant
	tokenField                  // .a.b, $x.a or a lone dot
	tokenText                   // a quoted string or character
	tokenOpen
	tokenClose
	tokenPipe
	tokenOther
)

type token struct {
	kind       tokenKind
	start, end int
	text       string
}

// action is the tokens between {{ and }}. It has at least one.
type action []token

// actions yields the actions of a template, up to the first that is not closed.
// An action is valid only until the next is yielded.
func actions(text string) iter.Seq[action] {
	return func(yield func(action) bool) {
		var tokens action
		for at := 0; ; {
			open := strings.Index(text[at:], "{{")
			if open < 0 {
				return
			}
			if tokens, at = scanAction(text, at+open+2, tokens[:0]); at < 0 || len(tokens) > 0 && !yield(tokens) {
				return
			}
		}
	}
}

// scanAction reads from just after {{, and returns the offset after }} or -1.
func scanAction(text string, at int, tokens action) (action, int) {
	if at+1 < len(text) && text[at] == '-' && isSpace(text[at+1]) {
		at += 2
	}
	if strings.HasPrefix(text[at:], "/*") {
		length := strings.Index(text[at+2:], "*/")
		if length < 0 {
			return nil, -1
		}
		at += length + 4
	}
	for at < len(text) {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "}}"):
			return tokens, at + 2
		case isSpace(rest[0]) && strings.HasPrefix(rest[1:], "-}}"):
			return tokens, at + 4
		case isSpace(rest[0]):
			at++
		default:
			kind, length := scanToken(rest)
			tokens = append(tokens, token{kind, at, at + length, rest[:length]})
			at += length
		}
	}
	return nil, -1
}

func scanToken(text string) (kind tokenKind, length int) {
	switch first := text[0]; {
	case first == '(':
		return tokenOpen, 1
	case first == ')':
		return tokenClose, 1
	case first == '|':
		return tokenPipe, 1
	case first == '"' || first == '\'' || first == '`':
		return tokenText, quotedLength(text)
	case first == '.' || first == '$':
		kind = tokenField
	case !isWordByte(first) && first != '-' && first != '+':
		return tokenOther, 1
	}
	// A dot continues a chain or a number, but ends the name of a function.
	dots := text[0] <= '9'
	for length = 1; length < len(text) && (isWordByte(text[length]) || dots && text[length] == '.'); {
		length++
	}
	return kind, length
}

func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i + 1
		}
		if text[i] == '\\' && text[0] != '`' {
			i++
		}
	}
	return len(text)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || c >= 0x80
}

// operandEnd returns the index after the operand that starts at i, or i if the
// command ends there.
func (a action) operandEnd(i int) int {
	if i >= len(a) || a[i].kind == tokenClose || a[i].kind == tokenPipe {
		return i
	}
	for depth := 0; i < len(a); i++ {
		switch a[i].kind {
		case tokenOpen:
			depth++
		case tokenClose:
			depth--
		}
		if depth == 0 {
			if i+1 < len(a) && a[i+1].kind == tokenField && a[i+1].start == a[i].end {
				i++
			}
			return i + 1
		}
	}
	return i
}

// commandEnd returns the index after the command that starts at i.
func (a action) commandEnd(i int) int {
	for next := a.operandEnd(i); next > i; next = a.operandEnd(i) {
		i = next
	}
	return i
}

// text returns the text of token i, or "" if there is none.
func (a action) text(i int) string {
	if i < 0 || i >= len(a) {
		return ""
	}
	return a[i].text
}
