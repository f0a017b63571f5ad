package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

func TestDecodeFindsEveryObject(t *testing.T) {
	named := func(name string) string { return strings.Replace(head, "name: a", "name: "+name, 1) }
	for name, test := range map[string]struct{ text, want string }{
		"nothing":                {"", ""},
		"comments and blanks":    {"# a\n---\n\n---\n# b\n---\n" + head + "---\n", "ConfigMap/a"},
		"separator in a block":   {head + "data:\n  a: |\n    ---\n    kind: Secret\n", "ConfigMap/a"},
		"separator with comment": {head + "--- # note\n" + named("b"), "ConfigMap/a ConfigMap/b"},
		"end marker":             {head + "...\n---\n" + named("b") + "...\n", "ConfigMap/a ConfigMap/b"},
		"CRLF and BOM":           {"\ufeff" + strings.ReplaceAll(head+"---\n"+named("b"), "\n", "\r\n"), "ConfigMap/a ConfigMap/b"},
		"JSON with tabs":         {"{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"Pod\",\n\t\"metadata\": {\"name\": \"a\"}\n}", "Pod/a"},
		"List":                   {"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n", "Pod/a"},
		"typed list":             {"apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n", "ConfigMap/a"},
		"empty lists":            {"apiVersion: v1\nkind: List\nitems: []\n---\napiVersion: v1\nkind: SecretList\nitems:\n---\napiVersion: v1\nkind: List\n", ""},
		"nested list":            {"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}, null]}\n", "Pod/a"},
		"custom kind ending in List": {
			"apiVersion: example.com/v1\nkind: AccessList\nmetadata: {name: a}\nitems: [x]\n", "AccessList/a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			objects, problems := Decode("a.yaml", []byte(test.text))
			if got := strings.Trim(fmt.Sprint(objects), "[]"); got != test.want || len(problems) > 0 {
				t.Errorf("got %q and %v, want %q", got, problems, test.want)
			}
		})
	}
}

func TestParseReadsValuesAsKubernetesDoes(t *testing.T) {
	type fields = map[string]any
	for text, want := range map[string]any{
		"a: 0555":                        fields{"a": int64(365)},
		"a: 9007199254740993":            fields{"a": int64(9007199254740993)},
		"a: [1e+06, 1.0, 0.5]":           fields{"a": []any{int64(1000000), int64(1), 0.5}},
		"a: [yes, Off, 'yes', ~]":        fields{"a": []any{true, false, "yes", nil}},
		"a: [2001-01-01, 1:30, =]":       fields{"a": []any{"2001-01-01", "1:30", "="}},
		"a: !!str on":                    fields{"a": "on"},
		"{9000: a, on: b}":               fields{"9000": "a", "on": "b"},
		"a: |+\n  x \n\n\n":              fields{"a": "x \n\n\n"},
		`{"a": "x\/y \\/ \ud83d\ude00"}`: fields{"a": `x/y \/ 😀`},
		"a: &a {x: 1, z: 1}\nb: {z: 3, <<: [*a, {x: 2, w: 2}]}": fields{
			"a": fields{"x": int64(1), "z": int64(1)}, "b": fields{"x": int64(1), "z": int64(3), "w": int64(2)},
		},
	} {
		documents, problems := Parse("a.yaml", []byte(text))
		if len(problems) > 0 {
			t.Errorf("%q: %v", text, problems)
		} else if diff := cmp.Diff(want, documents[0].Value); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestRepeatedKeyWarnsAndTheLastWins(t *testing.T) {
	objects, problems := Decode("a.yaml", []byte(head+"data:\n  a: one\n  a: two\n"))
	if got := objects[0].Text("data", "a"); got != "two" {
		t.Errorf("got %q", got)
	}
	if want := `a.yaml:6:3: warning: the key "a" appears twice`; !strings.HasPrefix(problems.Error(), want) {
		t.Errorf("got %v", problems)
	}
}

func TestDecodeRefusesAtTheRightLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	for text, want := range map[string]string{
		head + "data:\n\ta: b\n":                            "a.yaml:5:1: invalid YAML: found character that cannot start any token",
		head + "data:\n  password: *hunter2\n":              "a.yaml:5:1: invalid YAML: an alias has no anchor",
		head + "data:\n  a: {{ .Values.a }}\n":              "a.yaml:5:7: invalid YAML: a map key must be text",
		head + "data: {a: .inf}\n":                          "a.yaml:4:11: Kubernetes cannot hold this number",
		head + "---\nreplicas: 3\n":                         "a.yaml:5:1: expected a Kubernetes object, but kind is missing or not text",
		head + head:                                         "a.yaml:5:1: one document holds two objects, and the first would be lost",
		"- a\n":                                             "a.yaml:1:1: expected a Kubernetes object, found a list",
		"kind: List\napiVersion: v1\nitems:\n- kind: Pod":   "a.yaml:4:3: expected a Kubernetes object, but apiVersion is missing or not text",
		"a: &a [*a]":                                        "a.yaml:1:4: YAML is nested more than 200 levels deep",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "a.yaml:1:202: YAML is nested more than 200 levels deep",
		strings.Repeat("[", 100000):                         "a.yaml:1:1: YAML is nested more than 200 levels deep",
		bomb:                                                "a.yaml:6:38: YAML aliases expand to more than 32 MiB",
	} {
		_, problems := Decode("a.yaml", []byte(text))
		if got, _, _ := strings.Cut(problems.Error(), "\n"); got != want || len(problems) != 1 {
			t.Errorf("%.60q:\ngot  %v\nwant %s", text, problems, want)
		}
	}
}

func TestLocateFollowsStepsBackToTheSource(t *testing.T) {
	objects, _ := Decode("a.yaml", []byte(head+"items:\n- name: first\n  value: a\n- name: second\n  value: b\n"))
	second := objects[0].Fields["items"].([]any)[1]
	added := map[string]any{"name": "added", "value": "c"}
	patch := objects[0].Position()
	patch.File = "patch.cue"
	o := objects[0].Changed(With(objects[0].Fields, []any{second, added}, "items"), "patch", Fixed(patch))
	for text, want := range map[string]string{"items[0].value": "a.yaml:8:3", "items[1].value": "patch.cue:1:1", "metadata.labels.a": "a.yaml:3:1"} {
		path, err := ParsePath(text)
		if got := o.Locate(path).String(); err != nil || got != want || path.String() != text {
			t.Errorf("%s: got %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestWildcard(t *testing.T) {
	for _, test := range []struct {
		pattern, text string
		want          bool
	}{
		{"web", "web", true}, {"web", "web-1", false}, {"web-*", "web-", true}, {"*", "", true},
		{"a*a", "a", false}, {"*-db-*", "x-db-y", true}, {"a*b*c", "acb", false}, {"web.", "webs", false},
	} {
		if got := Wildcard(test.pattern, test.text); got != test.want {
			t.Errorf("Wildcard(%q, %q) = %v", test.pattern, test.text, got)
		}
	}
}
