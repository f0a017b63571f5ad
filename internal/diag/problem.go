// Package diag describes what is wrong with a user's input, and where.
package diag

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag/code"
)

// Position is a place in the user's repository. File is relative to its root
// and uses forward slashes. Line and Column count from 1; 0 means unknown.
type Position struct {
	File   string
	Line   int
	Column int
}

// IsValid reports whether the position names a file.
func (p Position) IsValid() bool { return p.File != "" }

// Or returns p, or fallback if p names no file.
func (p Position) Or(fallback Position) Position {
	if p.IsValid() {
		return p
	}
	return fallback
}

// String gives file:line:column, or the file alone where the line is unknown.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line) + ":" + strconv.Itoa(max(p.Column, 1))
}

// Severity says whether a problem stops a render.
type Severity string

// An error stops a render, and a warning does so only under --strict. A note never
// does: it is what a later edition would warn of or correct.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Problem is one thing that is wrong. It is an error, so it can travel through
// code that knows nothing of positions.
type Problem struct {
	Severity Severity
	Code     code.Code
	Position Position
	// Addresses are the instances that have the problem, such as prod/web.
	Addresses []string
	// Subject is the object that the problem is about, if there is one. The
	// targets under accept are matched against it.
	Subject Subject
	// Message is one line. It names no cluster, so that repeats can be merged.
	Message string
	// Hint says what to do about it, in one line or a few.
	Hint string
	// Entry is what the hint says to add to a list, such as the path of a value for
	// uncheckedValues. It is set only where `platen import` adds that entry itself.
	Entry string `json:",omitempty"`
	// Related are the places that Message or Hint names. The render cache must
	// know them, because the text goes stale when a line moves in such a file.
	Related []Position
	// Once marks a problem with one cause and many places. Only the first is shown.
	Once bool
}

// Subject names a Kubernetes object.
type Subject struct{ Group, Kind, Namespace, Name string }

// Errorf returns an error at pos.
func Errorf(c code.Code, pos Position, format string, args ...any) Problem {
	return Problem{Severity: Error, Code: c, Position: pos, Message: fmt.Sprintf(format, args...)}
}

// Warnf returns a warning at pos.
func Warnf(c code.Code, pos Position, format string, args ...any) Problem {
	return Problem{Severity: Warning, Code: c, Position: pos, Message: fmt.Sprintf(format, args...)}
}

// WithHint returns the problem with a hint.
func (p Problem) WithHint(format string, args ...any) Problem {
	p.Hint = fmt.Sprintf(format, args...)
	return p
}

// About returns the problem with a subject.
func (p Problem) About(subject Subject) Problem {
	p.Subject = subject
	return p
}

// Naming returns the problem with positions added to Related.
func (p Problem) Naming(positions ...Position) Problem {
	p.Related = slices.Concat(p.Related, positions)
	return p
}

// At returns the problem as one of the instance or cluster at address.
func (p Problem) At(address string) Problem {
	p.Addresses = []string{address}
	return p
}

// Error gives "file:line:column: address: what is wrong" and the hint below it.
// It leaves out the code, because an error may be quoted in another problem.
func (p Problem) Error() string {
	var parts []string
	if p.Position.IsValid() {
		parts = append(parts, p.Position.String())
	}
	if len(p.Addresses) > 0 {
		parts = append(parts, Enumerate(p.Addresses, 3))
	}
	if p.Severity == Warning || p.Severity == Note {
		parts = append(parts, string(p.Severity))
	}
	parts = append(parts, p.Message)
	text := strings.ReplaceAll(strings.Join(parts, ": "), "\n", "\n    ")
	if p.Hint != "" {
		text += "\n  hint: " + strings.ReplaceAll(p.Hint, "\n", "\n        ")
	}
	return Printable(text)
}

// Text gives the problem as users see it: like Error, with the code in brackets.
// The code ends the first line, so that a search for it finds the position too.
func (p Problem) Text() string {
	first, rest, hasMore := strings.Cut(p.Message, "\n")
	p.Message = first + " [" + string(p.Code) + "]"
	if hasMore {
		p.Message += "\n" + rest
	}
	return p.Error()
}

// Internal is the error for a recovered panic, which some input can cause in a library.
func Internal(pos Position, cause any) Problem {
	first, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
	return Errorf(code.InternalError, pos, "internal error: %.200s", first).WithHint("this is a bug in platen; please report it with the input that causes it")
}
