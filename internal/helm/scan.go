package helm

import (
	"iter"
	"strings"
	"unicode/utf8"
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
			tokens, at = scanAction(text, at+open+len("{{"), tokens[:0])
			if at < 0 {
				return
			}
			// A comment has no tokens.
			if len(tokens) == 0 {
				continue
			}
			if !yield(tokens) {
				return
			}
		}
	}
}

// scanAction appends the tokens of the action that starts at an offset, just after
// its {{. It also returns the offset after the }}, or -1 if the action is not closed.
func scanAction(text string, at int, tokens action) (action, int) {
	trimsSpace := at+1 < len(text) && text[at] == '-' && isSpace(text[at+1])
	if trimsSpace {
		at += 2
	}
	if strings.HasPrefix(text[at:], "/*") {
		length := strings.Index(text[at+2:], "*/")
		if length < 0 {
			return nil, -1
		}
		at += len("/*") + length + len("*/")
	}
	for at < len(text) {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "}}"):
			return tokens, at + len("}}")
		case isSpace(rest[0]) && strings.HasPrefix(rest[1:], "-}}"):
			return tokens, at + len(" -}}")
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
	takesDots := strings.IndexByte(".$+-0123456789", text[0]) >= 0
	continues := func(c byte) bool { return isWordByte(c) || takesDots && c == '.' }
	length = 1
	for length < len(text) && continues(text[length]) {
		length++
	}
	return kind, length
}

// quotedLength returns the length of the literal that text starts with, quotes included.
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
	isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit || c == '_' || c >= utf8.RuneSelf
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
			if a.isChained(i) {
				i++
			}
			return i + 1
		}
	}
	return i
}

// isChained reports whether fields follow token i with no space, as in now.Year.
// They then belong to the same operand.
func (a action) isChained(i int) bool {
	return i+1 < len(a) && a[i+1].kind == tokenField && a[i+1].start == a[i].end
}

// commandEnd returns the index after the command that starts at i.
func (a action) commandEnd(i int) int {
	for next := a.operandEnd(i); next > i; next = a.operandEnd(i) {
		i = next
	}
	return i
}

func isKeyword(word string) bool {
	switch word {
	case "if", "else", "end", "range", "with", "define", "block", "template", "break", "continue":
		return true
	}
	return false
}

// isFunction reports whether the token is the name of a function.
func (t token) isFunction() bool {
	isNumber := strings.IndexByte("+-0123456789", t.text[0]) >= 0
	isConstant := isNumber || t.text == "nil" || t.text == "true" || t.text == "false"
	return t.kind == tokenWord && !isConstant && !isKeyword(t.text)
}

// startsCommand reports whether token i is the first of a command.
func (a action) startsCommand(i int) bool {
	switch a.text(i - 1) {
	case "", "(", "|", "=", "if", "range", "with":
		return true
	}
	// The name of a template comes between the keyword and the pipeline.
	return i == 2 && (a[0].text == "template" || a[0].text == "block")
}

// prints reports whether the action prints the value of its pipeline.
func (a action) prints() bool {
	assigns := a.text(1) == ":" || a.text(1) == "="
	return !assigns && !isKeyword(a[0].text)
}

// text returns the text of token i, or "" if there is none.
func (a action) text(i int) string {
	if i < 0 || i >= len(a) {
		return ""
	}
	return a[i].text
}
