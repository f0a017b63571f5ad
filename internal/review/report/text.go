package report

import (
	"bytes"
	"fmt"
	"strings"

	"platen.dev/platen/internal/review/diff"
)

// inlineWidth is the longest "path: old → new" that stays on one line.
const inlineWidth = 96

// color is the parameter of a terminal's escape sequence for a color or a weight.
type color string

const (
	plain  color = ""
	bold   color = "1"
	dim    color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

type textWriter struct {
	bytes.Buffer
	Options
}

// Text returns the report for a terminal or a log.
func Text(whole *diff.Report, opts Options) []byte {
	w := &textWriter{Options: opts}
	r := opts.shown(whole)
	w.line(w.paint(bold, sides(r, escapeLine)) + ": " + tally(r))
	for _, note := range r.Notes {
		w.line(w.paint(yellow, "note") + ": " + noteText(note, asItIs, escapeLine))
	}
	w.rows(opts.top(whole, r, asItIs, escapeLine))
	w.risks(r.Risks)
	for i, change := range r.Changes {
		w.line("")
		if i == 0 {
			w.line(w.paint(bold, "Changes"))
		}
		w.change(change)
	}
	for i, fold := range r.Folded {
		if i == 0 {
			w.line("\n" + w.paint(bold, "Folded") + " (--all shows them)")
		}
		w.line("  " + foldText(fold, w.listLimit(), escapeLine))
	}
	return w.Bytes()
}

func (w *textWriter) line(text string) {
	w.WriteString(text)
	w.WriteByte('\n')
}

func (w *textWriter) paint(c color, text string) string {
	if !w.Color || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func severityColor(severity diff.Severity) color {
	return map[diff.Severity]color{diff.Danger: red, diff.Warning: yellow, diff.Notice: cyan}[severity]
}

func (w *textWriter) rows(rows []row) {
	// A longer label pushes its own text to the right, and not that of all rows.
	const widest = 14
	width := 0
	for _, r := range rows {
		if len(r.Label) <= widest {
			width = max(width, len(r.Label))
		}
	}
	for _, r := range rows {
		w.line("  " + w.paint(severityColor(r.Severity), fmt.Sprintf("%-*s", width, r.Label)) + "  " + r.Text)
	}
}

func (w *textWriter) risks(risks []diff.Risk) {
	width := 0
	for _, risk := range risks {
		width = max(width, len(risk.Kind))
	}
	for i, risk := range risks {
		if i == 0 {
			w.line("\n" + w.paint(bold, "Risks"))
		}
		kind := w.paint(severityColor(risk.Severity), fmt.Sprintf("%-*s", width, risk.Kind))
		objects := riskSubject(risk, w.listLimit(), escapeLine)
		w.line("  " + kind + "  " + objects + ": " + riskText(risk, w.listLimit(), escapeLine))
		if hint := hintAfter(risks, i); hint != "" {
			w.line(strings.Repeat(" ", width+6) + w.paint(dim, hint))
		}
	}
}

func (w *textWriter) change(change diff.Change) {
	c := yellow
	switch change.Action {
	case diff.Added:
		c = green
	case diff.Removed:
		c = red
	}
	heading := changeTitle(change, w.listLimit(), escapeLine)
	w.line("  " + w.paint(c, string(change.Action)) + " " + w.paint(bold, heading))
	for _, field := range change.Fields {
		if line, ok := inlineLine(field, w.Options); ok {
			w.diffLine("    ", line)
			continue
		}
		title := escapeLine(fieldTitle(field))
		before, after := escapeLine(field.Before), escapeLine(field.After)
		fitsOneLine := len(field.Path)+len(before)+len(after) <= inlineWidth || field.Times > 0
		if before != "" && after != "" && fitsOneLine {
			path := escapeLine(field.Path)
			w.line("    " + path + ": " + w.paint(red, before) + " → " + w.paint(green, after) + timesText(field))
			continue
		}
		if field.Summary != "" && len(field.Lines) == 0 {
			w.line("    " + title + ": " + w.paint(dim, escapeLine(field.Summary)))
			continue
		}
		if title != "" {
			w.line("    " + title)
		}
		for _, line := range fieldLines(field) {
			w.diffLine("      ", line)
		}
	}
}

func (w *textWriter) diffLine(indent string, line diff.Line) {
	if line.Op == diff.Context && line.Text == "" {
		w.line("") // Indenting an empty line would leave trailing spaces.
		return
	}
	text := string(line.Op)
	c := plain
	switch line.Op {
	case diff.Minus:
		c = red
	case diff.Plus:
		c = green
	case diff.Remark:
		text = "…"
		c = dim
	}
	if line.Text != "" {
		text += " " + escapeLine(line.Text)
	}
	w.line(indent + w.paint(c, text))
}
