package helm

import (
	"strings"
	"testing"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

func TestLookupWarnsOnlyIfItsAnswerCouldReachAnObject(t *testing.T) {
	const rest = `-- values.yaml --
{'yes': true, 'no': false, looks: '{{ lookup "v1" "Pod" "" "" }}', includes: '{{ include "old" . }}', plain: '{{ .Release.Name }}'}
-- templates/_helpers.tpl --
{{- define "old" }}{{ $s := lookup "v1" "Secret" "" "a" }}{{ if $s }}{{ $s.data.a }}{{ else }}new{{ end }}{{ end }}
{{- define "unused" }}{{ $s := lookup "v1" "Secret" "" "a" }}{{ if .Values.no }}{{ $s }}{{ end }}fixed{{ end }}
{{- define "store" }}{{ $_ := set .Values "kept" 1 }}{{ end }}
{{- define "name" }}{{ tpl .Values.plain . }}{{ end }}
{{- define "deep" }}{{ if lt . 2 }}{{ $x := include "deep" (add1 .) }}{{ $x }}{{ else }}{{ len (lookup "" "" "" "") }}{{ end }}{{ end }}
`
	const old = `{{ $old := lookup "v1" "Secret" "" "a" }}`
	for text, warns := range map[string]bool{
		old:                                      false,
		old + `{{ $old }}`:                       true,
		old + `{{ if $old }}found{{ end }}`:      true,
		old + `{{ range $old.items }}a{{ end }}`: true,
		old + `{{ with $old.data }}{{ if $.Values.no }}a{{ end }}{{ end }}`:                                                    true,
		old + `{{ if .Values.no }}{{ $old }}{{ end }}`:                                                                         false,
		old + `{{ if .Values.yes }}a{{ else }}{{ $old }}{{ end }}`:                                                             false,
		old + `{{ if .Values.no }}a{{ else if $old }}b{{ end }}`:                                                               true,
		old + `{{ if and .Values.no (or $old true) }}a{{ end }}`:                                                               false,
		old + `{{ if and .Values.yes (or .Values.unset $old) }}a{{ end }}`:                                                     true,
		old + `{{ or .Values.yes nil $old }}`:                                                                                  false,
		old + `{{ tpl "{{ if true }}a{{ end }}{{ if false }}{{ include \"old\" . }}{{ end }}" . }}{{ $_ := include "old" . }}`: false,
		old + `{{ range list }}{{ $old }}{{ end }}`:                                                                            false,
		old + `{{ if $old }}{{ fail "exists" }}{{ end }}`:                                                                      false,
		old + `{{ $a := 1 }}{{ if $old }}{{ $a = 2 }}{{ end }}{{ $a }}`:                                                        true,
		old + `{{ $a := 1 }}{{ if $old }}{{ $a = 2 }}{{ end }}`:                                                                false,
		old + `{{ $a := 1 }}{{ range until 2 }}{{ $a }}{{ $a = len $old }}{{ end }}`:                                           true,
		old + `{{ range until 2 }}{{ if $old }}{{ break }}{{ end }}a{{ end }}`:                                                 true,
		old + `{{ $d := dict }}{{ $_ := set $d "a" $old }}{{ len $d.a }}`:                                                      true,
		old + `{{ $_ := and $old (include "store" .) }}{{ .Values.kept }}`:                                                     true,
		old + `{{ if not $old }}{{ $_ := tpl .Values.plain . }}{{ end }}`:                                                      false,
		old + `{{ if not $old }}{{ $_ := tpl "{{ set .Values (print 1) 1 }}" . }}{{ end }}`:                                    true,
		old + `{{ if $old }}{{ $_ := include (print "sto" "re") . }}{{ end }}`:                                                 true,
		`{{ $_ := lookup "v1" "Secret" "" (include "name" .) }}{{ include "name" . }}`:                                         false,
		`{{ include "old" . }}`:  true,
		`{{ template "old" . }}`: true,
		`{{ $a := include "old" . }}{{ if .Values.no }}{{ $a }}{{ end }}`:                     false,
		`{{ include "unused" . }}`:                                                            false,
		`{{ include (print "o" "ld") . }}`:                                                    true,
		`{{ include (print "un" "used") . }}`:                                                 false,
		`{{ include "deep" 0 }}`:                                                              true,
		`{{ tpl .Values.looks . }}`:                                                           true,
		`{{ tpl .Values.includes . }}`:                                                        true,
		`{{ $a := tpl .Values.looks . }}{{ tpl .Values.plain . }}`:                            false,
		`{{ $_ := set . "self" . }}{{ $a := getHostByName "a" }}`:                             false,
		`{{ $a := getHostByName "a" }}{{ $b := getHostByName "b" }}{{ $b | default "none" }}`: true,
	} {
		_, problems := NewRenderer().Render(request(t, rest+chartWith("a: x"+text), ""))
		warned := len(problems) == 1 && problems[0].Code == code.ChartLookup
		if warned != warns || len(problems) > 0 && !warned {
			t.Errorf("%s: want a warning: %v; got: %v", text, warns, problems)
		}
	}
}

func TestLookupThatDecidesOnAWholeObjectWarns(t *testing.T) {
	chart := "-- templates/a.yaml --\n" + `{{ if lookup "v1" "Secret" "" "a" }}` + "\n" + configMap("a") + "{{ end }}"
	_, problems := NewRenderer().Render(request(t, chart, ""))
	wantMessages(t, problems, "chart/templates/a.yaml:1:7: warning: lookup finds nothing, because rendering asks no cluster and no network")
}

func TestNotesAreNoReasonToWarn(t *testing.T) {
	output := mustRender(t, request(t, chartWith("a: b")+`-- templates/_helpers.tpl --
{{ define "address" }}{{ lookup "v1" "Service" "" "" }}{{ end }}
-- templates/NOTES.txt --
{{ include "address" . }} {{ .Capabilities.APIVersions.Has "example.com/v1" }}`, ""))
	if len(output.MissingAPIs) > 0 {
		t.Errorf("MissingAPIs = %v", output.MissingAPIs)
	}
}

func TestExcludedObjectsAreNoReasonToWarn(t *testing.T) {
	gone := "-- templates/gone.yaml --\n" + configMap("gone", `a: {{ len (lookup "v1" "Pod" "" "") }}`, "b: 1", "b: size-{{ .Values.size }}")
	for chart, want := range map[string]string{
		gone: "",
		gone + "-- templates/sum.yaml --\n" + configMap("sum", `a: {{ include (print .Template.BasePath "/gone.yaml") . | sha256sum }}`): "chart-lookup",
		gone + `{{ if lookup "v1" "Pod" "" "" }}` + "\n---\n" + configMap("more") + "{{ end }}":                                          "chart-lookup",
		strings.Replace(gone, "name: gone", "name: kept", 1):                                                                             "duplicate-key value-number chart-lookup",
	} {
		req := request(t, chart, "size: 1000000")
		req.IsExcluded = func(o *manifest.Object) bool { return o.Name() == "gone" }
		_, problems := NewRenderer().Render(req)
		var codes []string
		for _, problem := range problems {
			codes = append(codes, string(problem.Code))
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("%s\ngot %q, want %q", chart, got, want)
		}
	}
}
