package helm

import (
	"strings"
	"testing"
)

const webChart = `-- values.yaml --
replicaCount: 1
podAnnotations: {}
image: {repository: web, tag: "1"}
ingress:
  enabled: false
  annotations: {class: nginx}
  labels: {}
extra: {kept: 1}
-- templates/cm.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: cm
  annotations: {{ toJson .Values.podAnnotations }}
data:
  replicas: "{{ .Values.replicaCount }}"
  image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
  all: {{ tpl (.Values.text | default "x") . }}
  {{- if .Values.hostNetwork }}
  host: "yes"
  {{- end }}
  {{- if .Values.ingress.enabled }}
  {{- with .Values.ingress.annotations }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- end }}
`

func TestUnknownValues(t *testing.T) {
	for _, test := range []struct{ chart, values, want string }{
		{webChart, "image: {tag: '2'}\nreplicaCont: 3", `
values:2:1: chart demo has no value replicaCont, and setting it changes nothing
  hint: did you mean replicaCount?
        to keep it, add "replicaCont" to the release's uncheckedValues`},
		{webChart + "  sum: {{ toYaml .Values | sha256sum | quote }}\n", "replicacount: 3\nrestartedAt: today", `
values:1:1: chart demo has no value replicacount, and setting it changes nothing but a checksum
  hint: did you mean replicaCount?
        to keep it, add "replicacount" to the release's uncheckedValues`},
		{webChart, "replicas: 3", `
values:1:1: chart demo has no value replicas, and setting it changes nothing
  hint: did you mean replicaCount?
        to keep it, add "replicas" to the release's uncheckedValues`},
		{webChart, "image.tag: '2'", `
values:1:1: chart demo has no value ["image.tag"], and setting it changes nothing
  hint: did you mean image: tag, as nested keys?
        to keep it, add "[\"image.tag\"]" to the release's uncheckedValues`},
		{webChart, "hostNetwrok: true", `
values:1:1: chart demo has no value hostNetwrok, and setting it changes nothing
  hint: did you mean hostNetwork?
        to keep it, add "hostNetwrok" to the release's uncheckedValues`},
		{umbrella(), "size: large", `
values:1:1: warning: chart demo has no value size, and setting it changes nothing
  hint: the chart has first.size, second.size
        to keep it, add "size" to the release's uncheckedValues`},
	} {
		_, problems := NewRenderer().Render(request(t, test.chart, test.values))
		wantProblems(t, problems, test.want)
	}
}

func TestWhichValuesAreUnknown(t *testing.T) {
	const nothing = ", and setting it changes nothing"
	for _, test := range []struct{ name, chart, values, want string }{
		{"free-form, in use", webChart, "podAnnotations: {a: b}", ""},
		{"free-form, switched off", webChart, "ingress: {labels: {a: b}, annotations: {class2: x}}", ""},
		{"read but not declared", webChart, "hostNetwork: false", ""},
		{"read by name", chartWith(`a: {{ if false }}{{ index .Values "a-b" "c" }}{{ dig "d" "" .Values.AsMap }}{{ end }}x`), "{a-b: {c: 1}, d: 1}", ""},
		{"read within with", chartWith(`a: {{ with .Values.m }}{{ if .extra }}{{ end }}{{ .port }}{{ end }}`) + "-- values.yaml --\nm: {port: 1}", "m: {extra: 1}", ""},
		{"read from another map", chartWith(`a: {{ hasKey (dict) "size" }}{{ hasKey .Values "b" }}`), "size: 1", "values:1:1: warning: chart demo has no value size" + nothing},
		{"read by tpl", webChart, "{text: '{{ .Values.mine }}', mine: a}", ""},
		{"among keys with an effect", webChart, "{text: '{{ .Values.a1 }}{{ .Values.z1 }}', a1: a, colour: red, z1: z}",
			"values:1:51: warning: chart demo has no value colour" + nothing},
		{"nested", webChart, "ingress: {enable: true}", "values:1:11: chart demo has no value ingress.enable" + nothing},
		{"null", webChart, "image: {tga: null}", "values:1:9: chart demo has no value image.tga" + nothing},
		{"despite chance", chartWith("a: {{ randAlpha 9 }}"), "colour: red", "values:1:1: warning: chart demo has no value colour" + nothing},
		{"subchart", umbrella(), "{second: {size: a, limits: {disk: 1}}, tags: {extra: true}, global: {region: a}}", ""},
		{"disabled subchart", umbrella(), "first: {enabled: false, size: a, backup: {enabled: true}}", ""},
		{"typo in subchart", umbrella(), "second: {sise: a}", "values:1:10: chart demo has no value second.sise" + nothing},
		{"name instead of alias", umbrella(), "db: {size: a}", "values:1:1: warning: chart demo has no value db" + nothing},
		{"typo in condition", umbrella(), "first: {enabeld: false}", "values:1:9: chart demo has no value first.enabeld" + nothing},
		{"typo in tag", umbrella(), "tags: {extar: false}", "values:1:8: chart demo has no value tags.extar" + nothing},
		{"typo in global", umbrella(), "global: {regoin: a}", "values:1:10: chart demo has no value global.regoin" + nothing},
		{"declared by the schema", `-- values.schema.json --
{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"properties": {"mode": {}, "again": {"$ref": "#/$defs/a"}}}}}`,
			"a: {mode: 1, mdoe: 2}", "values:1:14: chart demo has no value a.mdoe" + nothing},
	} {
		t.Run(test.name, func(t *testing.T) {
			req := request(t, test.chart, test.values)
			_, problems := NewRenderer().Render(req)
			wantMessages(t, problems, test.want)
			req.Release.UncheckedValues = []string{"*"}
			mustRender(t, req)
		})
	}
}

func TestUncheckedValuesCoverWhatIsBelowThem(t *testing.T) {
	req := request(t, webChart, "ingress: {enable: true}\ningressClass: a")
	req.Release.UncheckedValues = []string{"ingress"}
	_, problems := NewRenderer().Render(req)
	wantMessages(t, problems, "values:2:1: warning: chart demo has no value ingressClass, and setting it changes nothing")
}

func TestValuesOfTheWrongShape(t *testing.T) {
	for _, test := range []struct{ chart, values, want string }{
		{webChart, "extra: 3", "values:1:1: warning: value extra is a number, but the chart's default is a map"},
		{webChart, "replicaCount: {min: 1}", "values:1:1: warning: value replicaCount is a map, but the chart's default is a number"},
		{webChart, "ingress: {labels: []}", ""},
		{webChart, "ingress: {enabled: 'false'}", `values:1:11: warning: value ingress.enabled is a string, and a template takes "false" for true`},
		{webChart, "image: {tag: 1.10}", "values:1:9: warning: value image.tag is a number, so a version such as 1.10 becomes 1.1"},
		{webChart, "image: {tag: 16}", ""},
		{umbrella(), "first: {enabled: 'false'}", "values:1:9: warning: value first.enabled is a string, so Helm ignores it in deciding whether to render subchart first"},
		{umbrella(), "tags: {extra: 0}", "values:1:8: warning: value tags.extra is a number, so Helm ignores it in deciding whether to render subchart second"},
		{umbrella(), "second: false", "values:1:1: value second is a boolean, but the values of a subchart must be a map"},
		{umbrella(), "second: null", "values:1:1: value second is null, but the values of a subchart must be a map"},
	} {
		_, problems := NewRenderer().Render(request(t, test.chart, test.values))
		wantMessages(t, problems, test.want)
	}
}

func TestOppositesAreNoMisspellings(t *testing.T) {
	for _, test := range []struct {
		given, declared string
		suggests        bool
	}{
		{"minAvailable", "maxUnavailable", false},
		{"maxReplicas", "minReplicas", false},
		{"exclude_namespaces", "include_namespaces", false},
		{"disableWebhook", "enableWebhook", false},
		{"insecurePort", "securePort", false},
		{"httpsPort", "httpPort", false},
		{"maxUnavailble", "maxUnavailable", true},
		{"mixReplicas", "minReplicas", true},
		{"minreplicas", "minReplicas", true},
	} {
		chart := chartWith("a: {{ .Values."+test.declared+" }}") + "-- values.yaml --\n" + test.declared + ": 1"
		_, problems := NewRenderer().Render(request(t, chart, test.given+": 3"))
		if len(problems) != 1 || problems.HasErrors() != test.suggests || strings.Contains(problems[0].Hint, "did you mean") != test.suggests {
			t.Errorf("%s for %s: got %v", test.given, test.declared, problems)
		}
	}
}
