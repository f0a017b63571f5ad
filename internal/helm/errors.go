package helm

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

const limitHint = "no real chart needs that; look for a value or template that refers to itself, or a count that is far too large"

// Helm returns a template's error as text, in one of these forms.
type errorForms struct{ parse, refusal, frame, tplSyntax *regexp.Regexp }

var engineErrors = sync.OnceValue(func() errorForms {
	return errorForms{
		parse:     regexp.MustCompile(`(?s)^parse error at \((.*?):(\d+)\): (.*)`),
		refusal:   regexp.MustCompile(`(?s)^execution error at \((.*?):(\d+):(\d+)\): (.*)`),
		frame:     regexp.MustCompile(`(?s)template: ([^:"]+):(\d+):(\d+): executing "[^"]*" at <(.*?)>: `),
		tplSyntax: regexp.MustCompile(`(?s)cannot parse template .*": template: [^:]+:(\d+): (.*)`),
	}
})

var secretKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)pass|secret|token|key|credential|auth|dsn|ur[il]`)
})

// templateProblem turns an error of the engine into one problem at the line at fault.
func (rel *release) templateProblem(run *execution, err error) diag.Problem {
	if limit := run.budget.exceeded; limit != nil {
		return diag.Errorf(code.LimitExceeded, rel.chart.sites[limit.site].position(), "%s", limit.message).WithHint(limitHint)
	}
	templates := rel.chart.templatesOf(run.chart)
	position := func(name, line, column string) diag.Position {
		template := templates[name]
		if template == nil {
			return diag.Position{}
		}
		l, _ := strconv.Atoi(line)
		c, _ := strconv.Atoi(column)
		return template.position(template.originalOffset(l, c))
	}
	text, forms := withoutCallbacks(err.Error()), engineErrors()
	if m := forms.parse.FindStringSubmatch(text); m != nil {
		return diag.Errorf(code.TemplateFailed, position(m[1], m[2], "").Or(rel.chartPosition()), "invalid template: %s", oneLine(m[3])).
			WithHint("check the function names, and that every {{ is closed and every if, with, range and define has its end")
	}
	if m := forms.refusal.FindStringSubmatch(text); m != nil {
		return diag.Errorf(code.TemplateFailed, position(m[1], m[2], m[3]).Or(rel.chartPosition()), "the chart refuses its values: %s", oneLine(rel.redact(m[4]))).
			WithHint("%s", rel.valuesHint("change the values"))
	}
	// Each include or tpl adds a frame. The last one in a file is nearest the fault.
	at, expression, inTpl, end := rel.chartPosition(), "", false, 0
	for _, m := range forms.frame.FindAllStringSubmatchIndex(text, -1) {
		inner := position(text[m[2]:m[3]], text[m[4]:m[5]], text[m[6]:m[7]])
		at, expression, inTpl, end = inner.Or(at), text[m[8]:m[9]], !inner.IsValid(), m[1]
	}
	return rel.executionProblem(at, expression, inTpl, text[end:])
}

func (rel *release) executionProblem(at diag.Position, expression string, inTpl bool, reason string) diag.Problem {
	if m := engineErrors().tplSyntax.FindStringSubmatch(reason); m != nil {
		return diag.Errorf(code.TemplateFailed, at, "the text given to tpl is not a valid template: line %s: %s", m[1], oneLine(m[2])).
			WithHint(`the chart runs this value as a template; write a literal {{ as {{ "{{" }}`)
	}
	if _, name, ok := strings.Cut(reason, "nested reference name: "); ok {
		name, _, _ = strings.Cut(name, ": unable to")
		return diag.Errorf(code.TemplateFailed, at, "template %q includes itself without end", name).WithHint(limitHint)
	}
	if strings.Contains(reason, "exceeded maximum template depth") {
		return diag.Errorf(code.TemplateFailed, at, "a template calls itself without end").WithHint(limitHint)
	}
	where := "the template"
	if inTpl {
		where = "the text given to tpl"
	}
	// Any expression but a plain field may hold a literal, and so a secret.
	if field, _, _ := strings.Cut(expression, " "); field == expression && strings.ContainsAny(field[:min(len(field), 1)], ".$") {
		where += " fails at " + field
	} else {
		where += " fails"
	}
	if _, missing, ok := strings.Cut(reason, "nil pointer evaluating interface {}."); ok {
		parent, _, _ := strings.Cut(expression+".", "."+missing+".")
		return diag.Errorf(code.TemplateFailed, at, "%s: %s is not set", where, cmp.Or(parent, "the value")).WithHint("%s", rel.valuesHint("set it in the values"))
	}
	if _, name, ok := strings.Cut(reason, "template: no template "); ok {
		name, _, _ = strings.Cut(name, " associated")
		return diag.Errorf(code.TemplateFailed, at, "%s: no template is named %s", where, name).
			WithHint("check the name against the chart's define blocks; those of a disabled subchart are not loaded")
	}
	return diag.Errorf(code.TemplateFailed, at, "%s: %s", where, oneLine(rel.redact(plainReason(reason)))).
		WithHint("%s", rel.valuesHint("compare the chart's values.yaml with the values"))
}

func (rel *release) valuesHint(action string) string {
	if !rel.Position.IsValid() {
		return action + " of release " + rel.Name
	}
	return action + " of release " + rel.Name + ", at " + rel.Position.String()
}

// redact hides the values that look like secrets in a message that the chart
// or one of its functions made.
func (rel *release) redact(message string) string {
	walk(nil, rel.values.merged, func(path manifest.Path, value any) {
		if text, ok := value.(string); ok && len(text) > 3 && secretKey().MatchString(path.String()) {
			message = strings.ReplaceAll(message, text, "***")
		}
	})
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

func oneLine(text string) string {
	const limit = 500
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}
