package helm

import (
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func withValuesFiles(req Request, texts ...string) Request {
	files := fstest.MapFS{}
	for i, text := range texts {
		name := string(rune('a'+i)) + ".yaml"
		files[name] = &fstest.MapFile{Data: []byte(text)}
		req.Release.ValuesFiles = append(req.Release.ValuesFiles, spec.Text{Value: name, Position: diag.Position{File: "web.cue", Line: 5}})
	}
	req.Files = source.New(files)
	return req
}

func TestValuesMergeInOrder(t *testing.T) {
	req := request(t, chartWith(`m: {{ toJson .Values.m }}`)+"-- values.yaml --\nm: {a: 0, b: 0, c: 0, d: 0, e: [0]}", "m: {d: 3}")
	req = withValuesFiles(req, "\xef\xbb\xbfm:\r\n  b: 1\r\n  c: 1\r\n  e: [1]\r\n", "# only a comment\n", "---\nm: {c: 2, d: 2}\n---\n")
	wantData(t, mustRender(t, req).Objects[0], `{"m":{"a":0,"b":1,"c":2,"d":3,"e":[1]}}`)
}

func TestBadValuesFiles(t *testing.T) {
	secondDocument := byEngine(
		"Helm reads only the first document of a values file, and would ignore this one",
		"warning: chart demo has no value b, and setting it changes nothing")
	for text, want := range map[string]string{
		"a: 1\n b: 2\n":        "a.yaml:2:1: invalid YAML: mapping values are not allowed in this context",
		"- a\n":                "a.yaml:1:1: a values file holds a map, but this is a list",
		"a: 1\n---\nb: 2\n":    "a.yaml:3:1: " + secondDocument,
		"a: 1\nsops: {mac: x}": "a.yaml:2:1: the values file is encrypted, and the chart would get its ciphertext",
		"a: 1\na: 2\n":         `a.yaml:2:1: warning: the key "a" appears twice in one map; the last one wins`,
	} {
		_, problems := NewRenderer().Render(withValuesFiles(request(t, "-- values.yaml --\na: 0", ""), text))
		wantMessages(t, problems, want)
	}
	req := withValuesFiles(request(t, "", ""), "")
	req.Files = source.New(fstest.MapFS{})
	_, problems := NewRenderer().Render(req)
	wantMessages(t, problems, "web.cue:5:1: the values file a.yaml does not exist")
}

func TestNumbersAreFloatsAsUnderHelm(t *testing.T) {
	chart := chartWith(`a: {{ eq .Values.one 1.0 }} {{ kindOf .Values.one }} {{ kindOf (first .Values.list) }} {{ kindOf .Values.file }}`)
	output := mustRender(t, withValuesFiles(request(t, chart, "{one: 1, list: [2]}"), "file: 3"))
	wantData(t, output.Objects[0], `{"a":"true float64 float64 float64"}`)
}

func TestLargeNumbers(t *testing.T) {
	chart := chartWith(`text: --max={{ .Values.max }}`, `number: {{ .Values.plain }}`, `cast: "{{ int .Values.cast }}"`, `id: {{ toJson .Values.id }}`)
	req := request(t, chart, "max: 1000000\nplain: 2000000\ncast: 3000000\nid: 9007199254740993")
	output, problems := NewRenderer().Render(req)
	wantData(t, output.Objects[0], `{"cast":"3000000","id":9007199254740992,"number":2000000,"text":"--max=1e+06"}`)
	wantProblems(t, problems, `
values:4:1: warning: value id has more digits than Helm keeps, so the chart gets another number
  hint: write it as a string, in quotes
values:1:1: warning: value max is printed as 1e+06 in data.text of ConfigMap/cm
  hint: Helm reads every number as a float; write it as a string: "1000000"`)
	req.Release.UncheckedValues = []string{"max", "id"}
	mustRender(t, req)
}

func TestNullRemovesADefault(t *testing.T) {
	output := mustRender(t, request(t, chartWith(`all: {{ toJson .Values }}`)+"-- values.yaml --\n{a: 1, m: {b: 2, c: 3}}", "{a: null, m: {b: null}}"))
	wantData(t, output.Objects[0], `{"all":{"m":{"c":3}}}`)

	output = mustRender(t, request(t, umbrella(), "{first: {limits: {cpu: null}}, global: {region: south}}"))
	wantData(t, output.Objects[1], `{"limits":{"memory":2},"region":"south","size":"small"}`)
	wantData(t, output.Objects[2], `{"limits":{"cpu":1,"memory":2},"region":"south","size":"small"}`)
}
