package helm

import "testing"

func TestTemplateErrors(t *testing.T) {
	const helpers = `-- templates/_helpers.tpl --
{{- define "port" }}
{{ .Values.service.port }}
{{- end }}
{{- define "loop" }}{{ include "loop" . }}{{ end }}
{{- define "spin" }}{{ template "spin" . }}{{ end }}
`
	for _, test := range []struct{ data, values, want string }{
		{`a: {{ nope }}`, "", `cm.yaml:6:1: invalid template: function "nope" not defined`},
		{`a: {{ if true }}`, "", `cm.yaml:8:1: invalid template: unexpected EOF`},
		{`a: {{ required "give a host" .Values.host }}`, "", "cm.yaml:6:9: the chart refuses its values: give a host"},
		{`a: {{ now }}{{ fail "no\n  way" }}`, "", "cm.yaml:6:18: the chart refuses its values: no way"},
		{`a: {{ include "port" . }}`, "", "_helpers.tpl:2:11: the template fails at .Values.service.port: .Values.service is not set"},
		{`a: {{ include "prot" . }}`, "", `cm.yaml:6:9: the template fails: no template is named "prot"`},
		{`a: {{ upper .Values.a }}`, "a: [1]", "cm.yaml:6:22: the template fails at .Values.a: wrong type for value; expected string; got a list"},
		{`a: {{ randInt 1 }}`, "", "cm.yaml:6:9: the template fails: wrong number of args for randInt: want 2 got 1"},
		{`a: {{ range .Values.a }}{{ end }}`, "a: hunter2", "cm.yaml:6:22: the template fails at .Values.a: range needs a list or a map"},
		{`a: {{ tpl .Values.a . }}`, "a: 'hunter2 {{ $labels.x }}'", `cm.yaml:6:9: the text given to tpl is not a valid template: line 1: undefined variable "$labels"`},
		{`a: {{ tpl .Values.a . }}`, "a: 'hunter2 {{ .Values.b.c }}'", "cm.yaml:6:9: the text given to tpl fails at .Values.b.c: .Values.b is not set"},
		{`a: {{ fail (print "bad " .Values.db.password " for " .Values.db.user) }}`, "db: {password: hunter2, user: shop}", "cm.yaml:6:9: the chart refuses its values: bad *** for shop"},
		{`a: {{ eq .Values.a .Values.a }}`, "a: [hunter2]", "cm.yaml:6:9: the template fails: error calling eq: a map or list cannot be compared"},

		{`a: {{ include "loop" . }}`, "", `_helpers.tpl:4:24: template "loop" includes itself without end`},
		{`a: {{ template "spin" . }}`, "", `_helpers.tpl:5:5: a template calls itself without end`},
		{`a: {{ tpl .Values.a . }}`, "a: '{{ tpl .Values.a . }}'", "cm.yaml:6:9: tpl calls itself without end"},
		{`a: {{ repeat 9000000000 "x" }}`, "", "cm.yaml:6:9: repeat is asked for a result of size 9000000000, and the limit is 67108864"},
		{`a: {{ range until 9000000000 }}{{ end }}`, "", "cm.yaml:6:15: until is asked for a result of size 9000000000, and the limit is 1000000"},

		{"a: 1\n  b: {{ .Values.b }}\n  c: 3", "b: 'hunter2: x: y'", "cm.yaml:7:3: the template prints invalid YAML: mapping values are not allowed in this context"},
		{"{{- /* a\n b */}}\n  a: 1\n  a: {{ 2 }}", "", `cm.yaml:9:3: warning: the key "a" appears twice in one map; the last one wins`},
		{"a: 1\n---\n{{/* second */}}\nmetadata: {}", "", "cm.yaml:9:1: expected a Kubernetes object, but kind is missing or not text"},
	} {
		_, problems := NewRenderer().Render(request(t, helpers+chartWith(test.data), test.values))
		wantMessages(t, problems, "chart/templates/"+test.want)
	}
}

func TestLoopsAreBounded(t *testing.T) {
	rel, problems := NewRenderer().newRelease(request(t, chartWith(`a: {{ range 9000000000 -}} x {{- end }}`), ""))
	run, err := rel.prepare(nil)
	if err != nil || len(problems) > 0 {
		t.Fatal(err, problems)
	}
	run.budget.steps = maxSteps - 10
	problems.Add(rel.templateProblem(rel.execute(run)))
	wantMessages(t, problems, "chart/templates/cm.yaml:6:9: the chart's loops and templates run more than 1000000 times")
}
