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
	Policy   string
	Style    template.CSS
	Script   template.JS
	Clusters []string
	Kinds    []diff.RiskKind
	// Open is the number of changes that start unfolded.
	Open int
}

// HTML returns the report as one page that needs no other file and no network.
func HTML(r *diff.Report, opts Options) ([]byte, error) {
	t, err := template.New("page").Funcs(pageFunctions(opts)).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	p := page{
		Report: r, Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: "default-src 'none'; style-src " + sourceHash(pageStyle) + "; script-src " + sourceHash(pageScript),
	}
	for _, instance := range r.Instances {
		cluster, _, _ := strings.Cut(instance.Address, "/")
		p.Clusters = append(p.Clusters, cluster)
	}
	for _, risk := range r.Risks {
		p.Kinds = append(p.Kinds, risk.Kind)
	}
	p.Clusters, p.Kinds = slices.Compact(p.Clusters), slices.Compact(p.Kinds)
	for lines := 0; p.Open < len(r.Changes) && lines < maxOpenLines; p.Open++ {
		for _, field := range r.Changes[p.Open].Fields {
			lines += len(field.Lines) + 2
		}
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}

// sourceHash lets the browser run this text and no other. It reads line ends as a browser does.
func sourceHash(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func escaped(text string) string { return html.EscapeString(oneLine(text)) }
func inCode(text string) string  { return "<code>" + escaped(text) + "</code>" }

// pageFunctions return HTML made of platen's own words and of escaped text.
func pageFunctions(opts Options) template.FuncMap {
	const manyDetails = 40
	details := max(opts.listLimit(), manyDetails)
	return template.FuncMap{
		"tally":   tally,
		"number":  number,
		"text":    oneLine,
		"sides":   func(r *diff.Report) template.HTML { return template.HTML(sides(r, inCode)) },
		"note":    func(n diff.Note) template.HTML { return template.HTML(noteText(n, withCode, inCode)) },
		"subject": func(r diff.Risk) template.HTML { return template.HTML(subject(r.Objects, opts.listLimit(), inCode)) },
		"risk":    func(r diff.Risk) template.HTML { return template.HTML(riskText(r, details, inCode)) },
		"hint":    func(r diff.Risk) template.HTML { return template.HTML(withCode(r.Hint)) },
		"title":   func(c diff.Change) template.HTML { return template.HTML(changeTitle(c, listedObjects, inCode)) },
		"fold":    func(f diff.Fold) template.HTML { return template.HTML(foldText(f, details, inCode)) },
		"rows":    func(c diff.Change) template.HTML { return template.HTML(sideBySide(c)) },
		"kinds":   func(kinds []diff.RiskKind) string { return strings.Join(kindNames(kinds), " ") },
		"isLong":  func(places []diff.Place) bool { return len(places) > listedObjects },
		"where": func(places []diff.Place) string {
			return strings.Join(append(instanceNames(places), distinct(places, func(p diff.Place) string { return p.FromInstance })...), " ")
		},
	}
}

// withCode turns the `quoted` parts of platen's own text into elements.
func withCode(text string) string {
	text = html.EscapeString(text)
	for strings.Count(text, "`") >= 2 {
		text = strings.Replace(strings.Replace(text, "`", "<code>", 1), "`", "</code>", 1)
	}
	return text
}

// sideBySide writes the rows of a table, old on the left and new on the right.
// An object that only one side has takes the whole width.
func sideBySide(change diff.Change) string {
	var b strings.Builder
	wide := func(class, text string) {
		b.WriteString(`<tr><td colspan="2" class="` + class + `">` + escaped(text) + "</td></tr>\n")
	}
	for _, field := range change.Fields {
		if field.Path != "" {
			wide("path", fieldTitle(field))
		}
		for lines := fieldLines(field); len(lines) > 0; {
			var before, after []diff.Line
			switch line := lines[0]; {
			case line.Op == diff.Remark:
				wide("remark", line.Text)
			case field.Path == "" && line.Op == diff.Plus:
				wide("new", line.Text)
			case field.Path == "":
				wide("old", line.Text)
			case line.Op == diff.Context:
				b.WriteString("<tr><td>" + escaped(line.Text) + "</td><td>" + escaped(line.Text) + "</td></tr>\n")
			default:
				before = leading(lines, diff.Minus)
				after = leading(lines[len(before):], diff.Plus)
				writePairs(&b, before, after)
			}
			lines = lines[max(1, len(before)+len(after)):]
		}
	}
	return b.String()
}

func leading(lines []diff.Line, op diff.Op) []diff.Line {
	if end := slices.IndexFunc(lines, func(line diff.Line) bool { return line.Op != op }); end >= 0 {
		return lines[:end]
	}
	return lines
}

func writePairs(b *strings.Builder, before, after []diff.Line) {
	const gap = `<td class="gap"></td>`
	for i := range max(len(before), len(after)) {
		switch {
		case i >= len(before):
			b.WriteString("<tr>" + gap + `<td class="new">` + escaped(after[i].Text) + "</td></tr>\n")
		case i >= len(after):
			b.WriteString(`<tr><td class="old">` + escaped(before[i].Text) + "</td>" + gap + "</tr>\n")
		default:
			old, fresh := before[i].Text, after[i].Text
			b.WriteString(`<tr><td class="old">` + marked(old, fresh) + `</td><td class="new">` + marked(fresh, old) + "</td></tr>\n")
		}
	}
}

// marked highlights the words of text between the start and the end that it has in common with other.
func marked(text, other string) string {
	start, end := 0, len(text)
	for start < min(len(text), len(other)) && text[start] == other[start] {
		start++
	}
	for rest := len(other); end > start && rest > start && text[end-1] == other[rest-1]; rest-- {
		end--
	}
	if start == end {
		return escaped(text)
	}
	for start > 0 && isInWord(text[start-1]) {
		start--
	}
	for end < len(text) && isInWord(text[end]) {
		end++
	}
	if end-start == len(text) {
		return escaped(text)
	}
	return escaped(text[:start]) + "<mark>" + escaped(text[start:end]) + "</mark>" + escaped(text[end:])
}

// isInWord says yes to every byte of a longer character, so that none is split.
func isInWord(b byte) bool {
	return b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
}
