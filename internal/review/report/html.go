package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"html"
	"html/template"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"platen.dev/platen/internal/review/diff"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

const (
	// maxOpenLines is how many lines start unfolded, so that a huge page opens quickly.
	maxOpenLines = 2000
	// listedObjects is how many names a title holds; all are listed below it.
	listedObjects = 4
)

// page is what the template shows.
type page struct {
	*diff.Report
	// Policy is the Content Security Policy, which allows only Style and Script.
	Policy   string
	Style    template.CSS
	Script   template.JS
	Clusters []string
	Kinds    []diff.RiskKind
	// Top holds the headline and the overview.
	Top []htmlRow
	// Open is the number of changes that start unfolded.
	Open int
}

// htmlRow is a row whose texts are escaped already.
type htmlRow struct {
	Label, Text template.HTML
	Severity    diff.Severity
}

// HTML returns the report as one page that needs no other file and no network.
func HTML(whole *diff.Report, opts Options) ([]byte, error) {
	t, err := template.New("page").Funcs(pageFunctions(opts)).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	r := opts.shown(whole)
	p := page{
		Report:   r,
		Clusters: touchedClusters(r),
		Style:    template.CSS(pageStyle),
		Script:   template.JS(pageScript),
		Open:     countOpen(r.Changes),
		Policy:   "default-src 'none'; style-src " + sourceHash(pageStyle) + "; script-src " + sourceHash(pageScript),
	}
	for _, row := range opts.top(whole, r, withCode, inCode) {
		p.Top = append(p.Top, htmlRow{Label: template.HTML(row.Label), Text: template.HTML(row.Text), Severity: row.Severity})
	}
	for _, risk := range r.Risks {
		p.Kinds = append(p.Kinds, risk.Kind)
	}
	p.Kinds = slices.Compact(p.Kinds)
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}

// countOpen returns how many changes it takes to fill maxOpenLines.
func countOpen(changes []diff.Change) int {
	lines := 0
	for i, change := range changes {
		if lines >= maxOpenLines {
			return i
		}
		for _, field := range change.Fields {
			lines += len(field.Lines) + 2 // The path and a one-line value take a row each.
		}
	}
	return len(changes)
}

// sourceHash returns the hash by which a Content Security Policy allows a script
// or a style. A browser turns CRLF into LF before hashing, so sourceHash does too.
func sourceHash(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func escapeHTML(text string) string { return html.EscapeString(escapeLine(text)) }
func inCode(text string) string     { return "<code>" + escapeHTML(text) + "</code>" }

// pageFunctions returns the template's functions. Those that return template.HTML
// bypass the template's escaping, so they escape all text from manifests themselves.
func pageFunctions(opts Options) template.FuncMap {
	const manyDetails = 40
	details := max(opts.listLimit(), manyDetails)
	return template.FuncMap{
		"tally":   tally,
		"number":  number,
		"text":    escapeLine,
		"sides":   func(r *diff.Report) template.HTML { return template.HTML(sides(r, inCode)) },
		"note":    func(n diff.Note) template.HTML { return template.HTML(noteText(n, withCode, inCode)) },
		"subject": func(r diff.Risk) template.HTML { return template.HTML(riskSubject(r, opts.listLimit(), inCode)) },
		"risk":    func(r diff.Risk) template.HTML { return template.HTML(riskText(r, details, inCode)) },
		"hint":    func(r diff.Risk) template.HTML { return template.HTML(withCode(r.Hint)) },
		"title":   func(c diff.Change) template.HTML { return template.HTML(changeTitle(c, listedObjects, inCode)) },
		"fold":    func(f diff.Fold) template.HTML { return template.HTML(foldText(f, details, inCode)) },
		"rows":    func(c diff.Change) template.HTML { return template.HTML(sideBySide(c)) },
		"kinds":   func(kinds []diff.RiskKind) string { return strings.Join(kindNames(kinds), " ") },
		"isLong":  func(places []diff.Place) bool { return len(places) > listedObjects },
		"where": func(places []diff.Place) string {
			origins := distinct(places, func(p diff.Place) string { return p.FromInstance })
			return strings.Join(append(instanceNames(places), origins...), " ")
		},
	}
}

// withCode turns the `quoted` parts of platen's own text into elements.
func withCode(text string) string {
	text = html.EscapeString(text)
	for strings.Count(text, "`") >= 2 {
		text = strings.Replace(text, "`", "<code>", 1)
		text = strings.Replace(text, "`", "</code>", 1)
	}
	return text
}

// sideBySide writes the rows of a table, old on the left and new on the right.
// An object that only one side has takes the whole width.
func sideBySide(change diff.Change) string {
	var b strings.Builder
	wide := func(class, text string) {
		b.WriteString(`<tr><td colspan="2" class="` + class + `">` + escapeHTML(text) + "</td></tr>\n")
	}
	for _, field := range change.Fields {
		if field.Path != "" {
			wide("path", fieldTitle(field))
		}
		lines := fieldLines(field)
		for len(lines) > 0 {
			line := lines[0]
			written := 1
			switch {
			case line.Op == diff.Remark:
				wide("remark", line.Text)
			case field.Path == "" && line.Op == diff.Plus:
				wide("new", line.Text)
			case field.Path == "":
				wide("old", line.Text)
			case line.Op == diff.Context:
				b.WriteString("<tr><td>" + escapeHTML(line.Text) + "</td><td>" + escapeHTML(line.Text) + "</td></tr>\n")
			default:
				// Removed lines stand beside the added lines that follow them.
				before := leading(lines, diff.Minus)
				after := leading(lines[len(before):], diff.Plus)
				writePairs(&b, before, after)
				written = max(1, len(before)+len(after))
			}
			lines = lines[written:]
		}
	}
	return b.String()
}

// leading returns the lines at the start that have the given op.
func leading(lines []diff.Line, op diff.Op) []diff.Line {
	if end := slices.IndexFunc(lines, func(line diff.Line) bool { return line.Op != op }); end >= 0 {
		return lines[:end]
	}
	return lines
}

// writePairs writes old and new lines side by side, with gaps where one side has fewer.
func writePairs(b *strings.Builder, before, after []diff.Line) {
	const gap = `<td class="gap"></td>`
	for i := range max(len(before), len(after)) {
		switch {
		case i >= len(before):
			b.WriteString("<tr>" + gap + `<td class="new">` + escapeHTML(after[i].Text) + "</td></tr>\n")
		case i >= len(after):
			b.WriteString(`<tr><td class="old">` + escapeHTML(before[i].Text) + "</td>" + gap + "</tr>\n")
		default:
			left := marked(before[i].Text, after[i].Text)
			right := marked(after[i].Text, before[i].Text)
			b.WriteString(`<tr><td class="old">` + left + `</td><td class="new">` + right + "</td></tr>\n")
		}
	}
}

// marked returns text as HTML, with the words highlighted in which it differs
// from other. It highlights nothing if the whole text differs.
func marked(text, other string) string {
	// Skip the prefix and the suffix that both texts share.
	start := 0
	for start < min(len(text), len(other)) && text[start] == other[start] {
		start++
	}
	end, otherEnd := len(text), len(other)
	for start < min(end, otherEnd) && text[end-1] == other[otherEnd-1] {
		end--
		otherEnd--
	}
	if start == end {
		return escapeHTML(text)
	}
	// Widen the difference to whole words.
	for start > 0 && isInWord(text[start-1]) {
		start--
	}
	for end < len(text) && isInWord(text[end]) {
		end++
	}
	if end-start == len(text) {
		return escapeHTML(text)
	}
	return escapeHTML(text[:start]) + "<mark>" + escapeHTML(text[start:end]) + "</mark>" + escapeHTML(text[end:])
}

// isInWord reports whether a byte is part of a word. Every byte of a multi-byte
// character is, so that a highlight never splits a character.
func isInWord(b byte) bool {
	return b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
}
