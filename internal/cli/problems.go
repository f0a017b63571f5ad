package cli

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// report returns the problems as an error if they stop the command. Otherwise it
// prints them. If strict is set, warnings stop the command too.
func (a *app) report(problems diag.List, strict bool) error {
	if strict {
		problems = problems.Strict()
	}
	if problems.HasErrors() {
		return problems
	}
	a.printProblems(problems.Merged())
	return nil
}

func (a *app) printProblems(problems diag.List) {
	a.progress.stop()
	problems = a.limiter.explainInterruption(problems)
	shown := a.shown(problems)
	if hidden := len(problems) - len(shown); hidden > 0 {
		fmt.Fprintf(a.Stderr, "platen: %s on what edition %d would correct or warn of; pass --notes for details\n", diag.Count(hidden, "note"), spec.LatestEdition)
	}
	for _, problem := range shown {
		if !problem.Position.IsValid() {
			fmt.Fprint(a.Stderr, "platen: ")
		}
		fmt.Fprintln(a.Stderr, problem.Text())
	}
}

// shown returns the problems to list one by one. Notes are among them only with --notes.
func (a *app) shown(problems diag.List) diag.List {
	problems = a.limiter.explainInterruption(problems)
	if a.showNotes {
		return problems
	}
	return problems.WithoutNotes()
}

// printJSON writes a command's result for a program.
func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// problemJSON is a problem in JSON output. Its fields are promised to scripts.
type problemJSON struct {
	Severity  diag.Severity `json:"severity"`
	Code      code.Code     `json:"code"`
	File      string        `json:"file,omitempty"`
	Line      int           `json:"line,omitempty"`
	Column    int           `json:"column,omitempty"`
	Addresses []string      `json:"addresses"`
	Message   string        `json:"message"`
	Hint      string        `json:"hint,omitempty"`
}

func problemsJSON(problems diag.List) []problemJSON {
	list := make([]problemJSON, len(problems))
	for i, p := range problems {
		list[i] = problemJSON{
			Severity: p.Severity, Code: p.Code, File: p.Position.File, Line: p.Position.Line, Column: p.Position.Column,
			Addresses: append([]string{}, p.Addresses...), Message: p.Message, Hint: p.Hint,
		}
	}
	return list
}

// printAnnotations writes problems as GitHub Actions workflow commands.
func (a *app) printAnnotations(root string, problems diag.List) {
	// GitHub takes paths from the top of the checkout, which may be above the root.
	prefix, err := filepath.Rel(a.getenv("GITHUB_WORKSPACE"), root)
	if err != nil || !filepath.IsLocal(prefix) {
		prefix = "."
	}
	// The runner undoes these escapes. Properties also escape their separators.
	text := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, p := range a.shown(problems) {
		properties := "title=platen"
		if p.Position.IsValid() {
			properties += ",file=" + property.Replace(path.Join(filepath.ToSlash(prefix), p.Position.File))
		}
		if p.Position.Line > 0 {
			properties += fmt.Sprintf(",line=%d,col=%d", p.Position.Line, max(p.Position.Column, 1))
		}
		// GitHub shows the position and the severity itself, so the text leaves them out.
		bare := diag.Problem{Code: p.Code, Addresses: p.Addresses, Message: p.Message, Hint: p.Hint}
		level := string(p.Severity)
		if p.Severity == diag.Note {
			level = "notice"
		}
		fmt.Fprintf(a.Stdout, "::%s %s::%s\n", level, properties, text.Replace(bare.Text()))
	}
}
