package helm

import (
	"slices"
	"testing"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// judge renders a release and judges it after edit, which stands for exclude and patches.
func judge(t *testing.T, req Request, edit func(*manifest.Object) *manifest.Object) diag.List {
	t.Helper()
	output := mustRender(t, req)
	if output.Variant == nil {
		return nil
	}
	edited := func(objects []*manifest.Object) (result []*manifest.Object) {
		for _, object := range objects {
			if edit != nil {
				object = edit(object)
			}
			result = append(result, object)
		}
		return slices.DeleteFunc(result, func(o *manifest.Object) bool { return o == nil })
	}
	return Unstable([]*Output{output}, edited(output.Objects), edited(output.Variant))
}

func TestUnstableFunctionsAreNamed(t *testing.T) {
	const values = "-- values.yaml --\n{two: {a: 1, b: 2}, text: '{{ tpl .Values.inner . }}', inner: '{{ uuidv4 }}'}\n"
	for expression, function := range map[string]string{
		`randAlphaNum 1`: "randAlphaNum", `randAlpha 9 | upper | trunc 1`: "randAlpha", `randAscii 3`: "randAscii",
		`4 | randNumeric`: "randNumeric", `randBytes 1`: "randBytes", `randInt 0 2`: "randInt", `uuidv4`: "uuidv4",
		`shuffle "aba"`: "shuffle", `bcrypt "a"`: "bcrypt", `htpasswd "a" "b"`: "htpasswd", `encryptAES "a" "b"`: "encryptAES",
		`genPrivateKey "rsa"`: "genPrivateKey", `(genCA "a" 1).Cert`: "genCA", `(genCAWithKey "a" 1 "k").Cert`: "genCAWithKey",
		`(genSelfSignedCert "a" nil (list "b") 1).Key`:                                        "genSelfSignedCert",
		`(genSelfSignedCertWithKey "a" nil nil 1 "k").Cert`:                                   "genSelfSignedCertWithKey",
		`(genSignedCert "a" nil nil 1 (genCA "a" 1)).Cert`:                                    "genSignedCert",
		`(genSignedCertWithKey "a" nil nil 1 (genCA "a" 1) "k").Cert`:                         "genSignedCertWithKey",
		`(buildCustomCert ((genCA "a" 1).Cert | b64enc) (genPrivateKey "rsa" | b64enc)).Cert`: "genCA",
		`now | date "2006"`: "now", `now.Weekday`: "now", `date "01" "not a time"`: "date", `htmlDate ""`: "htmlDate",
		`dateInZone "02" "" "UTC"`: "dateInZone", `date_in_zone "02" "" "UTC"`: "date_in_zone", `htmlDateInZone "" "UTC"`: "htmlDateInZone",
		`ago 0`: "ago", `durationRound (toDate "2006" "2001")`: "durationRound",
		`keys .Values.two`: "keys", `.Values.two | values | first`: "values", `tpl .Values.text .`: "uuidv4",
	} {
		problems := judge(t, request(t, values+chartWith("fixed: a", "b: {{ "+expression+" | quote }}"), ""), nil)
		want := "ConfigMap/cm: data.b changes from one render to the next, because the chart calls " + function
		if len(problems) != 1 || problems[0].Message != want || problems[0].Position.Line != 7 {
			t.Errorf("%s: got %v\nwant line 7: %s", expression, problems, want)
		}
	}
}

func TestStableUsesPass(t *testing.T) {
	for expression, want := range map[string]string{
		`{{ if false }}{{ genCA "a" 1 }}{{ end }}x`:                                        `x`,
		`{{ .Values.password | default (randAlphaNum 9) }}`:                                `given`,
		`{{ keys .Values.two | sortAlpha | join "" }}`:                                     `ab`,
		`{{ $k := keys .Values.two }}{{ sortAlpha $k | join "" }}`:                         `ab`,
		`{{ keys (dict "a" 1) | first }}{{ len (values .Values.two) }}`:                    `a2`,
		`{{ encryptAES "k" "text" | decryptAES "k" }}`:                                     `text`,
		`{{ toDate "2006-01-02" "2001-02-03" | unixEpoch }}s {{ date "15h" 3600 }}`:        `981158400s 01h`,
		`now {{ "now }} keys" }} {{/* uuidv4 }} */}}{{ $now := .Values.now }}{{ $now }}`:   `now now }} keys later`,
		`{{ randInt 3 4 }}{{ repeat 2 "x" }}{{ seq 2 }}{{ until 2 }}{{ untilStep 0 4 2 }}`: `3xx1 2[0 1][0 2]`,
	} {
		output := mustRender(t, request(t, chartWith("a: "+expression)+"-- values.yaml --\n{password: given, two: {b: 1, a: 2}, now: later}", ""))
		if got := output.Objects[0].Text("data", "a"); got != want || output.Variant != nil {
			t.Errorf("%s: got %q and variant %v, want %q and none", expression, got, output.Variant, want)
		}
	}
}

func TestUnstableIsJudgedOnFinalObjects(t *testing.T) {
	req := request(t, "-- templates/all.yaml --\n"+configMap("one", "id: {{ uuidv4 }}", `day: {{ now | date "Mon" }}`)+
		"---\n"+configMap(`job-{{ now | date "20060102" }}`)+
		"{{ if randInt 0 2 }}\n---\n"+configMap("sometimes")+"{{ end }}", "")
	wantMessages(t, judge(t, req, nil), `
chart/templates/all.yaml:6:10: ConfigMap/one: data.day, data.id change from one render to the next, because the chart calls uuidv4 and now
chart/templates/all.yaml:12:16: ConfigMap: metadata.name changes from one render to the next, because the chart calls now
chart/templates/all.yaml:15:7: ConfigMap/sometimes comes and goes from one render to the next, because the chart calls randInt`)

	patch := func(fields ...string) func(*manifest.Object) *manifest.Object {
		return func(object *manifest.Object) *manifest.Object {
			if object.Name() != "one" {
				return nil
			}
			for _, field := range fields {
				object = object.Changed(manifest.With(object.Fields, "fixed", "data", field), "patch", nil)
			}
			return object
		}
	}
	wantProblems(t, judge(t, req, patch("id")), `
chart/templates/all.yaml:7:11: ConfigMap/one: data.day changes from one render to the next, because the chart calls now
  hint: set the chart value that supplies it (often one that names an existing Secret),
        replace the field with a patch, or leave the object out with exclude`)
	wantProblems(t, judge(t, req, patch("id", "day")), "")
}

func TestChartThatFailsByChance(t *testing.T) {
	_, problems := NewRenderer().Render(request(t, chartWith(`a: {{ if randInt 0 2 }}{{ fail "unlucky" }}{{ end }}`), ""))
	wantMessages(t, problems, "chart/templates/cm.yaml:6:12: whether the chart renders at all depends on the result of randInt")
}
