package report

import (
	"bytes"
	"fmt"
	"strings"

	"platen.dev/platen/internal/review/diff"
)

// inlineWidth is the longest "path: old → new" that stays on one line.
const inlineWidth = 96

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
func Text(r *diff.Report, opts Options) []byte {
	w := &textWriter{Options: opts}
	w.line(w.paint(bold, sides(r, oneLine)) + ": " + tally(r))
	for _, note := range r.Notes {
		w.line(w.paint(yellow, "note") + ": " + noteText(note, asItIs, oneLine))
	}
	w.risks(r.Risks)
	for i, change := range r.Changes {
		if w.line(""); i == 0 {
			w.line(w.paint(bold, "Changes"))
		}
		w.change(change)
	}
	for i, fold := range r.Folded {
		if i == 0 {
			w.line("\n" + w.paint(bold, "Folded") + " (--all shows them)")
		}
		w.line("  " + foldText(fold, w.listLimit(), oneLine))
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

func (w *textWriter) risks(risks []diff.Risk) {
	width := 0
	for _, risk := range risks {
		width = max(width, len(risk.Kind))
	}
	colors := map[diff.Severity]color{diff.Danger: red, diff.Warning: yellow, diff.Notice: cyan}
	for i, risk := range risks {
		if i == 0 {
			w.line("\n" + w.paint(bold, "Risks"))
		}
		w.line("  " + w.paint(colors[risk.Severity], fmt.Sprintf("%-*s", width, risk.Kind)) + "  " +
			subject(risk.Objects, w.listLimit(), oneLine) + ": " + riskText(risk, w.listLimit(), oneLine))
		if hint := hintAfter(risks, i); hint != "" {
			w.line(strings.Repeat(" ", width+6) + w.paint(dim, hint))
		}
	}
}

func (w *textWriter) change(change diff.Change) {
	c := map[diff.Action]color{diff.Added: green, diff.Removed: red}[change.Action]
	if c == plain {
		c = yellow
	}
	w.line("  " + w.paint(c, string(change.Action)) + " " + w.paint(bold, changeTitle(change, w.listLimit(), oneLine)))
	for _, field := range change.Fields {
		title, before, after := oneLine(fieldTitle(field)), oneLine(field.Before), oneLine(field.After)
		if before != "" && after != "" && len(title)+len(before)+len(after) <= inlineWidth {
			w.line("    " + title + ": " + w.paint(red, before) + " → " + w.paint(green, after))
			continue
		}
		if title != "" {
			w.line("    " + title)
		}
		for _, line := range fieldLines(field) {
			w.diffLine(line)
		}
	}
}

func (w *textWriter) diffLine(line diff.Line) {
	text, c := string(line.Op), plain
	switch line.Op {
	case diff.Minus:
		c = red
	case diff.Plus:
		c = green
	case diff.Remark:
		text, c = "…", dim
	}
	if line.Text != "" {
		text += " " + oneLine(line.Text)
	} else if line.Op == diff.Context {
		w.line("")
		return
	}
	w.line("      " + w.paint(c, text))
}
