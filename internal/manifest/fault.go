package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// fault is an error that stops the reading of a YAML stream.
type fault struct {
	code     code.Code
	position diag.Position
	// isSyntax means that the text is not YAML. Otherwise it is YAML that platen cannot take.
	isSyntax bool
	reason   string
	hint     string
}

func badSyntax(pos diag.Position, reason, hint string) fault {
	return fault{code: code.InvalidYAML, position: pos, isSyntax: true, reason: reason, hint: hint}
}

func badValue(pos diag.Position, reason, hint string) fault {
	return fault{code: code.InvalidYAML, position: pos, reason: reason, hint: hint}
}

func (f fault) problem() diag.Problem {
	message := f.reason
	if f.isSyntax {
		message = "invalid YAML: " + f.reason
	}
	return diag.Errorf(f.code, f.position, "%s", message).WithHint("%s", f.hint)
}

// SyntaxProblem turns an error of a go-yaml parser on data into a problem at
// its line. It never repeats the file's text, which may be a password.
func SyntaxProblem(file string, data []byte, err error) diag.Problem {
	return parserFault(file, data, err).problem()
}

var (
	syntaxLine    = regexp.MustCompile(`(?s)yaml: line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// parserFault reads the line and the reason out of go-yaml's error, which is only text.
func parserFault(file string, data []byte, err error) fault {
	pos := diag.Position{File: file, Line: 1, Column: 1}
	reason := err.Error()
	if _, after, ok := strings.Cut(reason, "yaml: "); ok {
		reason = after
	}
	if match := syntaxLine.FindStringSubmatch(err.Error()); match != nil {
		pos.Line, _ = strconv.Atoi(match[1])
		reason = match[2]
	}
	if match := unknownAnchor.FindStringSubmatch(reason); match != nil {
		before, _, _ := bytes.Cut(data, []byte("*"+match[1]))
		pos.Line = 1 + bytes.Count(before, []byte("\n"))
		return badSyntax(pos, "an alias has no anchor", "quote a value that starts with *")
	}
	if strings.Contains(reason, "UTF-8") {
		// go-yaml gives no line for this fault.
		lines := bytes.Split(data, []byte("\n"))
		pos.Line = 1 + max(0, slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }))
		return badSyntax(pos, "the text is not UTF-8", "save the file as UTF-8")
	}
	if strings.Contains(reason, "exceeded max depth") {
		return tooDeep(pos)
	}
	if bytes.Contains(data, []byte("\n<<<<<<< ")) || bytes.HasPrefix(data, []byte("<<<<<<< ")) {
		return badSyntax(pos, reason, "the file has an unresolved merge conflict")
	}
	return badSyntax(pos, reason, "check the indentation (spaces, not tabs) and quotes on and just below this line")
}
