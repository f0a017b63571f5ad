package cuetypes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// printer writes shapes as CUE. Each struct opens at the end of a line, which
// Loosen relies on.
type printer struct{ bytes.Buffer }

// newFile starts a file of the package in dir. imports maps aliases to folders.
func newFile(dir string, imports map[string]string) *printer {
	p := &printer{}
	fmt.Fprintf(p, "%s\npackage %s\n", header, path.Base(dir))
	if len(imports) > 0 {
		p.WriteByte('\n')
	}
	for _, alias := range slices.Sorted(maps.Keys(imports)) {
		fmt.Fprintf(p, "import %s %q\n", alias, importRoot+"/"+imports[alias])
	}
	return p
}

// comment writes text from a chart or CRD, without the characters that CUE
// refuses in a comment.
func (p *printer) comment(text string, depth int) {
	blankOut := func(r rune) rune {
		if r < ' ' || r == '\ufeff' {
			return ' '
		}
		return r
	}
	indent := strings.Repeat("\t", depth)
	text = strings.TrimSpace(strings.ToValidUTF8(text, ""))
	for line := range strings.Lines(text) {
		line = "// " + strings.Map(blankOut, line)
		p.WriteString(indent + strings.TrimRight(line, " ") + "\n")
	}
}

func (p *printer) definition(name, doc string, s *shape) {
	p.WriteByte('\n')
	p.comment(doc, 0)
	fmt.Fprintf(p, "#%s: ", identifier(name))
	p.shape(s, 0)
	p.WriteByte('\n')
}

func (p *printer) shape(s *shape, depth int) {
	if s.isAny() {
		p.WriteByte('_')
		return
	}
	if s.nullable {
		p.WriteString("null | ")
	}
	switch {
	case s.items != nil:
		p.WriteString("[...")
		p.shape(s.items, depth)
		p.WriteByte(']')
	case s.fields != nil:
		p.structure(s, depth)
	default:
		p.WriteString(s.leaf)
	}
}

func (p *printer) structure(s *shape, depth int) {
	indent := strings.Repeat("\t", depth)
	p.WriteString("{\n")
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		f := s.fields[name]
		p.comment(f.doc, depth+1)
		fmt.Fprintf(p, "%s\t%s%s: ", indent, label(name), f.marker)
		p.shape(f.shape, depth+1)
		p.WriteByte('\n')
	}
	switch {
	case s.rest == nil:
		// A struct in a definition is closed unless it says otherwise.
	case s.rest.isAny() || len(s.fields) > 0:
		// A pattern would also constrain the named fields.
		p.WriteString(indent + "\t...\n")
	default:
		p.WriteString(indent + "\t[string]: ")
		p.shape(s.rest, depth+1)
		p.WriteByte('\n')
	}
	p.WriteString(indent + "}")
}

// reserved lists the words that must be quoted as labels. Each is a keyword of
// CUE, or a name that the types refer to and that a bare label would hide.
var reserved = []string{
	"bool", "bytes", "else", "fallback", "false", "for", "func", "if", "import", "in", "int", "int32", "int64", "let",
	"null", "number", "otherwise", "package", "self", "string", "true", "try", metaAlias,
}

// label returns a field's name, quoted if CUE needs that.
func label(name string) string {
	if name != identifier(name) || slices.Contains(reserved, name) {
		return quote(name)
	}
	return name
}

// identifier makes a name fit for a definition or a package.
func identifier(name string) string {
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	name = strings.Map(func(r rune) rune {
		if isLetter(r) || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if name == "" || !isLetter(rune(name[0])) {
		return "x" + name
	}
	return name
}

// quote returns a value as JSON, which is also valid CUE.
func quote(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // manifest data always has a JSON form
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\ufeff", `\ufeff`)
}
