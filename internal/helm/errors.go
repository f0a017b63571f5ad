package helm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

const limitHint = "no real chart needs that; look for a value or template that refers to itself, or a count that is far too large"

// errorForms holds the forms of a template's error, which Helm returns only as text.
type errorForms struct{ parse, refusal, frame, tplSyntax *regexp.Regexp }

var engineErrors = sync.OnceValue(func() errorForms {
	return errorForms{
		parse:     regexp.MustCompile(`(?s)^parse error at \((.*?):(\d+)\): (.*)`),
		refusal:   regexp.MustCompile(`(?s)^execution error at \((.*?):(\d+):(\d+)\): (.*)`),
		frame:     regexp.MustCompile(`(?s)template: ([^:"]+):(\d+):(\d+): executing "[^"]*" at <(.*?)>: `),
		tplSyntax: regexp.MustCompile(`(?s)cannot parse template .*": template: [^:]+:(\d+): (.*)`),
	}
})

// templateProblem turns an error of the engine into one problem at the line at fault.
func (rel *release) templateProblem(run *execution, err error) diag.Problem {
	sites := rel.chart.sites
	if run.probe != nil {
		sites = slices.Concat(run.probe.sites, run.tplSites)
	}
	if limit := run.budget.exceeded; limit != nil {
		return diag.Errorf(code.LimitExceeded, sites[limit.site].position(), "%s", limit.message).WithHint(limitHint)
	}
	if run.cycleUse != nil {
		return run.cycleProblem(sites)
	}
	templates := rel.chart.templatesOf(run.chart)
	position := func(name, line, column string) diag.Position {
		template := templates[name]
		if template == nil {
			return diag.Position{}
		}
		lineNumber, _ := strconv.Atoi(line)
		columnNumber, _ := strconv.Atoi(column)
		return template.position(template.originalOffset(lineNumber, columnNumber))
	}
	text := withoutCallbacks(err.Error())
	forms := engineErrors()
	if m := forms.parse.FindStringSubmatch(text); m != nil {
		at := position(m[1], m[2], "").Or(rel.chartPosition())
		return diag.Errorf(code.TemplateFailed, at, "invalid template: %s", excerpt(m[3])).
			WithHint("check the function names, and that every {{ is closed and every if, with, range and define has its end")
	}
	if m := forms.refusal.FindStringSubmatch(text); m != nil {
		at := position(m[1], m[2], m[3]).Or(rel.chartPosition())
		return rel.withValuesHint(diag.Errorf(code.TemplateFailed, at, "the chart refuses its values: %s", excerpt(rel.redact(m[4]))), "change the values")
	}
	// Each include or tpl adds a frame. The last frame that is in a file is nearest the fault.
	failed := failure{at: rel.chartPosition(), reason: text}
	for _, bounds := range forms.frame.FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[bounds[2*n]:bounds[2*n+1]] }
		inFile := position(group(1), group(2), group(3))
		failed = failure{at: inFile.Or(failed.at), expression: group(4), inTpl: !inFile.IsValid(), reason: text[bounds[1]:]}
	}
	return rel.executionProblem(failed)
}

// failure is the innermost frame of an error in running a template.
type failure struct {
	at         diag.Position
	expression string
	// inTpl means that the expression is in text given to tpl, and at is the call of tpl.
	inTpl  bool
	reason string
}

// subject says what failed. It names the expression only if that is a plain
// field, because any other may hold a literal, and so a secret.
func (f failure) subject() string {
	subject := "the template fails"
	if f.inTpl {
		subject = "the text given to tpl fails"
	}
	startsAsField := strings.HasPrefix(f.expression, ".") || strings.HasPrefix(f.expression, "$")
	if startsAsField && !strings.Contains(f.expression, " ") {
		return subject + " at " + f.expression
	}
	return subject
}

func (rel *release) executionProblem(f failure) diag.Problem {
	if m := engineErrors().tplSyntax.FindStringSubmatch(f.reason); m != nil {
		return diag.Errorf(code.TemplateFailed, f.at, "the text given to tpl is not a valid template: line %s: %s", m[1], excerpt(m[2])).
			WithHint(`the chart runs this value as a template; write a literal {{ as {{ "{{" }}`)
	}
	if _, name, ok := strings.Cut(f.reason, "nested reference name: "); ok {
		name, _, _ = strings.Cut(name, ": unable to")
		return diag.Errorf(code.TemplateFailed, f.at, "template %q includes itself without end", name).WithHint(limitHint)
	}
	if strings.Contains(f.reason, "exceeded maximum template depth") {
		return diag.Errorf(code.TemplateFailed, f.at, "a template calls itself without end").WithHint(limitHint)
	}
	if _, missing, ok := strings.Cut(f.reason, "nil pointer evaluating interface {}."); ok {
		parent, _, _ := strings.Cut(f.expression+".", "."+missing+".")
		problem := diag.Errorf(code.TemplateFailed, f.at, "%s: %s is not set", f.subject(), cmp.Or(parent, "the value"))
		return rel.withValuesHint(problem, "set it in the values")
	}
	if _, name, ok := strings.Cut(f.reason, "template: no template "); ok {
		name, _, _ = strings.Cut(name, " associated")
		return diag.Errorf(code.TemplateFailed, f.at, "%s: no template is named %s", f.subject(), name).
			WithHint("check the name against the chart's define blocks; those of a disabled subchart are not loaded")
	}
	reason := excerpt(rel.redact(plainReason(f.reason)))
	problem := diag.Errorf(code.TemplateFailed, f.at, "%s: %s", f.subject(), reason)
	return rel.withValuesHint(problem, "compare the chart's values.yaml with the values")
}

// withValuesHint gives a problem a hint that ends by naming the release whose values to change.
func (rel *release) withValuesHint(problem diag.Problem, advice string) diag.Problem {
	if !rel.Position.IsValid() {
		return problem.WithHint("%s of release %s", advice, rel.Name)
	}
	return problem.WithHint("%s of release %s, at %s", advice, rel.Name, rel.Position).Naming(rel.Position)
}

// redact hides the values that look like secrets in a message that the chart
// or one of its functions made.
func (rel *release) redact(message string) string {
	const shortestHidden = 4
	var secrets []string
	manifest.Walk(rel.values.merged, func(path manifest.Path, value any) {
		switch value.(type) {
		case string, int64, float64:
			if text := fmt.Sprint(value); len(text) >= shortestHidden && path.MayHoldSecret() {
				secrets = append(secrets, text)
			}
		}
	})
	// Long secrets go first, because hiding a part of one would leave the rest readable.
	slices.SortStableFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		message = strings.ReplaceAll(message, secret, "***")
	}
	return message
}

// plainReason words Go's messages for a user of YAML, and without the value.
func plainReason(message string) string {
	if strings.HasPrefix(message, "range can't iterate") {
		return "range needs a list or a map"
	}
	if before, _, ok := strings.Cut(message, "non-comparable type"); ok {
		return before + "a map or list cannot be compared"
	}
	return strings.NewReplacer("map[string]interface {}", "a map", "[]interface {}", "a list", "float64", "a number (float64)").Replace(message)
}

// excerpt returns the start of a library's message, on one line.
func excerpt(message string) string {
	const limit = 500
	runes := []rune(diag.OneLine(message))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}
