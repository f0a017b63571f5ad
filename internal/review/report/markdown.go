package report

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/review/diff"
)

const (
	// DefaultMaxSize is the longest comment that GitHub takes.
	DefaultMaxSize = 65536
	// MinSize is what a report needs to count all that it leaves out.
	MinSize = 2000

	// maxNotes is how many notes are shown, and maxRows how many rows of the table.
	maxNotes = 3
	maxRows  = 12
	// maxName and maxLine are the longest texts from manifests, in bytes, unless Options.All is set.
	maxName = 200
	maxLine = 2000
	// fewRisks is the number of risks of a kind at which even what holds data may be only counted.
	fewRisks = 12
	// maxOpen is how many risky changes start unfolded.
	maxOpen = 3
	// maxOpenLength is the most lines that a change may have to start unfolded.
	maxOpenLength = 20
)

type markdownWriter struct {
	Options
	report *diff.Report
}

// Markdown returns the report as a comment for a pull request. Its first line
// is a marker by which CI finds the comment again. What does not fit is counted.
func Markdown(r *diff.Report, opts Options) []byte {
	w := markdownWriter{Options: opts, report: opts.shown(r)}
	if w.MaxSize == 0 {
		w.MaxSize = DefaultMaxSize
	}
	// The sections take their room in the order of their importance.
	room := max(w.MaxSize, MinSize)
	head := fit(room/4, w.head, maxNotes, 1, 0)
	room -= len(head)
	rows := opts.top(r, w.report, asItIs, w.code)
	top := fit(room/4, func(limit int) string { return markdownRows(rows, limit) }, math.MaxInt, 6, 3, 1, 0)
	room -= len(top)
	folded := fit(room/4, w.folded, w.listLimit(), 1, 0)
	room -= len(folded)
	risks := fit(room*2/3, w.risks, math.MaxInt, 100, 50, 25, 12, 6, 3, 2, 1, 0)
	room -= len(risks)
	table := fit(room/3, w.table, maxRows, 6, 3, 0)
	room -= len(table)
	return []byte(head + top + risks + table + w.changes(room) + folded)
}

// fit writes a section with the first limit that makes it small enough, or else the last.
func fit(room int, section func(limit int) string, limits ...int) (text string) {
	for _, limit := range limits {
		text = section(limit)
		if len(text) <= room {
			break
		}
	}
	return text
}

// shorten escapes a text and cuts it to limit bytes, saying how much is left out.
func (w markdownWriter) shorten(text string, limit int) string {
	text = escapeLine(text)
	if len(text) <= limit || w.All {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "… (" + diag.Count(utf8.RuneCountInString(text[limit:]), "more character") + ")"
}

// backticks returns a run of at least least backticks. The run is longer than any
// in text, so that text cannot close the code span or fence that it opens.
func backticks(text string, least int) string {
	run := 0
	for i := range len(text) {
		if text[i] == '`' {
			run++
		} else {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// code makes a code span, in which neither Markdown, HTML nor a mention has any effect.
func (w markdownWriter) code(text string) string {
	text = w.shorten(text, maxName)
	mark := backticks(text, 1)
	// Spaces keep the text's own backticks from joining the marks.
	if len(mark) > 1 || text == "" {
		text = " " + text + " "
	}
	return mark + text + mark
}

// htmlCode quotes text within an HTML element, where a code span would not be read.
func (w markdownWriter) htmlCode(text string) string {
	return "<code>" + html.EscapeString(w.shorten(text, maxName)) + "</code>"
}

// head writes the marker, the title, the tally and up to the given number of notes.
func (w markdownWriter) head(notes int) string {
	title := "platen diff"
	if w.CommentID != "" {
		title += ": " + w.CommentID
	}
	text := fmt.Sprintf("<!-- %s -->\n### %[1]s\n\n**%s**", title, tally(w.report))
	if notes > 0 || len(sides(w.report, w.code)) <= maxName {
		text += " · " + sides(w.report, w.code)
	}
	text += "\n"
	for i, note := range w.report.Notes {
		if i == notes {
			return text + "\n> ⚠️ " + diag.Count(len(w.report.Notes)-i, "more note") + " in the other formats\n"
		}
		text += "\n> ⚠️ " + noteText(note, asItIs, w.code) + "\n"
	}
	return text
}

// markdownRows writes up to limit rows of the headline and the overview.
func markdownRows(rows []row, limit int) string {
	text := ""
	for i, r := range rows[:min(len(rows), limit)] {
		if i == 0 {
			text = "\n"
		}
		text += "- " + sign(r.Severity) + "**" + r.Label + "** " + r.Text + "\n"
	}
	return text
}

// sign returns the mark of a severity with a space after it, or "" for none.
func sign(severity diff.Severity) string {
	return map[diff.Severity]string{diff.Danger: "🔴 ", diff.Warning: "🟠 ", diff.Notice: "🔵 "}[severity]
}

// risks writes up to limit risks of each kind, so that one kind cannot crowd out another.
func (w markdownWriter) risks(limit int) string {
	var b strings.Builder
	for _, kind := range diff.RiskKinds() {
		all := slices.DeleteFunc(slices.Clone(w.report.Risks), func(r diff.Risk) bool { return r.Kind != kind })
		shown := all[:min(len(all), limit)]
		start := fmt.Sprintf("- %s**%s** ", sign(kind.Severity()), kind)
		for i, risk := range shown {
			// Where room is this short, the names of one risk must not crowd out all others.
			risk.HoldsData = risk.HoldsData && (limit > fewRisks || len(risk.Objects) <= fewRisks)
			objects := riskSubject(risk, w.listLimit(), w.code)
			b.WriteString(start + objects + ": " + riskText(risk, w.listLimit(), w.code) + "\n")
			if hint := hintAfter(shown, i); hint != "" {
				b.WriteString("  - " + hint + "\n")
			}
		}
		if len(shown) < len(all) {
			fmt.Fprintf(&b, "%s%d more, for which there is no room\n", start, len(all)-len(shown))
		}
	}
	if b.Len() == 0 {
		return ""
	}
	return "\n#### Risks\n\n" + b.String()
}

// table has a row for each set of instances that differ in nothing but their cluster.
func (w markdownWriter) table(limit int) string {
	type row struct {
		diff.Instance
		addresses []string
	}
	var rows []*row
	byKey := map[string]*row{}
	for _, instance := range w.report.Instances {
		name := instance.Address[strings.LastIndex(instance.Address, "/")+1:]
		key := fmt.Sprint(name, instance.Counts, instance.Risks)
		if byKey[key] == nil {
			byKey[key] = &row{Instance: instance}
			rows = append(rows, byKey[key])
		}
		byKey[key].addresses = append(byKey[key].addresses, instance.Address)
	}
	if len(rows) == 0 || limit == 0 {
		return ""
	}
	slices.SortStableFunc(rows, func(a, b *row) int { return gravestRank(a.Risks) - gravestRank(b.Risks) })
	cell := func(text string) string { return strings.ReplaceAll(w.code(text), "|", `\|`) }
	var b strings.Builder
	b.WriteString("\n| Instance | Added | Changed | Moved | Removed | Risks |\n|---|--:|--:|--:|--:|---|\n")
	left := len(w.report.Instances)
	for _, r := range rows[:min(len(rows), limit)] {
		instances := enumerate(braced(r.addresses, w.listLimit()), ", ", 3, cell)
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n", instances,
			number(r.Added), number(r.Changed), number(r.Moved), number(r.Removed), strings.Join(kindNames(r.Risks), ", "))
		left -= len(r.addresses)
	}
	if left > 0 {
		fmt.Fprintf(&b, "| %s | | | | | |\n", diag.Count(left, "more instance"))
	}
	return b.String()
}

// gravestRank returns the place in diff.RiskKinds of the gravest of the kinds.
// An empty list ranks last.
func gravestRank(kinds []diff.RiskKind) int {
	all := diff.RiskKinds()
	for rank, kind := range all {
		if slices.Contains(kinds, kind) {
			return rank
		}
	}
	return len(all)
}

// number writes a count for a table. A zero stays blank, so that other counts stand out.
func number(n int) string { return strings.TrimPrefix(fmt.Sprint(n), "0") }

// changes writes the changes into room bytes. It first shortens long entries,
// and leaves entries out only if that is not enough.
func (w markdownWriter) changes(room int) string {
	changes := w.report.Changes
	if len(changes) == 0 {
		return ""
	}
	const heading = "\n#### Changes\n"
	omitted := func(rest []diff.Change) string {
		objects := 0
		for _, change := range rest {
			objects += len(change.Objects)
		}
		return "\nNo room for " + diag.Count(len(rest), "more change") + " to " + diag.Count(objects, "object") + "; `--format html` has them all.\n"
	}
	room -= len(omitted(changes))
	var b strings.Builder
	written := 0
	for _, lines := range []int{math.MaxInt, 400, 100, 40, 16} {
		if lines != math.MaxInt {
			w.All = false // Once entries must be cut short, long lines are cut too.
		}
		b.Reset()
		b.WriteString(heading)
		for written = 0; written < len(changes); written++ {
			text := w.change(changes[written], written < maxOpen, lines)
			if b.Len()+len(text) > room {
				break
			}
			b.WriteString(text)
		}
		if written == len(changes) {
			return b.String()
		}
	}
	return b.String() + omitted(changes[written:])
}

// change writes one entry, with at most limit lines of its diff.
func (w markdownWriter) change(change diff.Change, mayOpen bool, limit int) string {
	title := string(change.Action) + " " + changeTitle(change, w.listLimit(), w.htmlCode)
	var lines []string
	total := 0
	add := func(prefix, text, suffix string) {
		total++
		if total <= limit {
			lines = append(lines, prefix+w.shorten(text, maxLine)+suffix)
		}
	}
	for _, field := range change.Fields {
		if line, ok := inlineLine(field, w.Options); ok {
			add(string(line.Op)+" ", line.Text, "")
			continue
		}
		if field.Path != "" {
			add("@@ ", fieldTitle(field), " @@")
		}
		for _, line := range fieldLines(field) {
			prefix := string(line.Op)
			if line.Op == diff.Remark {
				prefix = "#" // A diff's highlighter shows this as a comment.
			}
			add(prefix+" ", line.Text, "")
		}
	}
	if total == 0 {
		return "\n<div>" + title + "</div>\n"
	}
	if total > limit {
		lines = append(lines, "# no room for "+diag.Count(total-limit, "more line"))
	}
	open := ""
	if mayOpen && len(change.Risks) > 0 && total <= maxOpenLength {
		open = " open"
	}
	body := strings.Join(lines, "\n")
	return fmt.Sprintf("\n<details%s><summary>%s</summary>\n\n%sdiff\n%s\n%[3]s\n\n</details>\n", open, title, backticks(body, 3), body)
}

func (w markdownWriter) folded(limit int) string {
	text := ""
	for i, fold := range w.report.Folded {
		if i == 0 {
			text = "\n#### Folded\n\n"
		}
		text += "- " + foldText(fold, limit, w.code) + "\n"
	}
	return text
}
