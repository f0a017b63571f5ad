package helm

import (
	"strings"
	"testing"
)

func TestSecretAdvice(t *testing.T) {
	secret := func(name string, data ...string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\nstringData:\n  " + strings.Join(data, "\n  ") + "\n"
	}
	unless := func(condition string) string {
		return "{{ if not (" + condition + ") }}\n" + secret("own", "password: {{ randAlpha 8 }}") + "{{ end }}"
	}
	const named = "release web can use a Secret of your own, with values: "
	const switched = "release web leaves its Secret to you, with values: "
	for _, test := range []struct{ name, values, secret, reference, want string }{
		{"declared", `{a: {existingSecret: ""}, tls: {existingSecret: ""}}`, unless(".Values.a.existingSecret"), ".Values.a.existingSecret", named + `a: existingSecret: "NAME"`},
		{"only in a comment", "{}", unless(".Values.authSecretName"), ".Values.authSecretName", named + `authSecretName: "NAME"`},
		{"unusual key", `{"my-db": {secret: null}}`, unless(`index .Values "my-db" "secret"`), `index .Values "my-db" "secret"`, named + `"my-db": secret: "NAME"`},
		{"reference", `{dbSecret: {name: "", key: password}}`, unless(".Values.dbSecret.name"), ".Values.dbSecret.name", named + `dbSecret: name: "NAME"`},
		{"reference with a switch", `{dbSecret: {enabled: false, name: "", key: ""}}`, unless(".Values.dbSecret.enabled"), ".Values.dbSecret.name",
			named + `dbSecret: {enabled: true, key: "KEY", name: "NAME"}`},
		{"switch on", `{useExistingSecret: false}`, unless(".Values.useExistingSecret"), `""`, switched + "useExistingSecret: true"},
		{"switch off", `{secret: {create: true}}`, unless("not .Values.secret.create"), `""`, switched + "secret: create: false"},
		{"one for each password", `{aSecret: "", bSecret: ""}`,
			secret("own", "{{ if not .Values.aSecret }}a: x{{ end }}", "{{ if not .Values.bSecret }}b: x{{ end }}"), "coalesce .Values.aSecret .Values.bSecret",
			named + `{aSecret: "NAME", bSecret: "NAME"}`},
		{"settles only a part", `{aSecret: ""}`, secret("own", "{{ if not .Values.aSecret }}a: x{{ end }}", "b: x"), ".Values.aSecret", ""},
		{"only renames", `{secretName: ""}`, secret(`{{ .Values.secretName | default "own" }}`, "a: x"), ".Values.secretName", ""},
		{"is the secret itself", `{clientSecret: ""}`, secret("own", "a: {{ .Values.clientSecret | default (randAlpha 8) }}"), `""`, ""},
		{"is never referred to", `{existingSecret: ""}`, unless(".Values.existingSecret"), `""`, ""},
		{"breaks the schema", "{existingSecret: ''}\n-- values.schema.json --\n" + `{"properties": {"existingSecret": {"maxLength": 0}}}`,
			unless(".Values.existingSecret"), ".Values.existingSecret", ""},
	} {
		pod := "apiVersion: v1\nkind: Pod\nmetadata: {name: user}\nspec:\n  volumes:\n  - secret:\n      secretName: {{ " + test.reference + ` | default "own" }}`
		output := mustRender(t, request(t, "-- values.yaml --\n"+test.values+"\n-- templates/a.yaml --\n"+test.secret+"\n-- templates/b.yaml --\n"+pod, ""))
		if got := SecretAdvice([]*Output{output}, output.Objects[0]); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}

	checksum := `-- templates/a.yaml --
apiVersion: example.com/v1
kind: Store
metadata: {name: db}
spec:
  checksum: {{ include (print .Template.BasePath "/b.yaml") . | sha256sum }}
  secrets: {{ list .Values.aSecret .Values.bSecret .Values.cSecret | toJson }}
-- templates/b.yaml --
` + secret("b", "{{ if not .Values.aSecret }}a: {{ randAlpha 8 }}{{ end }}", "{{ if not .Values.cSecret }}c: {{ randAlpha 8 }}{{ end }}") +
		"-- templates/c.yaml --\n" + unless(".Values.bSecret")
	summed := mustRender(t, request(t, checksum, ""))
	if got, want := SecretAdvice([]*Output{summed}, summed.Objects[0]), named+`{aSecret: "NAME", cSecret: "NAME"}`; got != want {
		t.Errorf("checksum:\n got %s\nwant %s", got, want)
	}

	subchart := "-- charts/db/Chart.yaml --\n" + metadata("db") + "-- charts/db/templates/a.yaml --\n" + unless(".Values.existingSecret") +
		"\n---\napiVersion: example.com/v1\nkind: Store\nmetadata: {name: db}\nspec: {secrets: [{{ .Values.existingSecret }}]}"
	output := mustRender(t, request(t, subchart, ""))
	if got, want := SecretAdvice([]*Output{output}, output.Objects[0]), named+`db: existingSecret: "NAME"`; got != want {
		t.Errorf("subchart:\n got %s\nwant %s", got, want)
	}
}
