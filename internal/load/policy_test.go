package load

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func loadPolicy(t testing.TB, require, library string) spec.Policy {
	t.Helper()
	text := "package platform\nimport (\"strings\"\n\"list\"\n\"a.example/m/lib\")\n_used: [strings.ToUpper(\"a\"), list.Sum([1]), lib.registry]\n" +
		"policies: p: require: " + require
	return loadPolicyFrom(t, text, library)
}

func loadPolicyFrom(t testing.TB, text, library string) spec.Policy {
	t.Helper()
	files := source.New(fstest.MapFS{
		"cue.mod/module.cue":    {Data: []byte("module: \"a.example/m\"\nlanguage: version: \"v0.17.0\"")},
		"lib/lib.cue":           {Data: []byte("package lib\nregistry: \"" + library + "\"")},
		"platform/platform.cue": {Data: []byte(text)},
	})
	platform, problems := New(t.Context(), Options{}).Platform(files)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return platform.Policies[0]
}

func policyObject(t testing.TB, text string) map[string]any {
	t.Helper()
	documents, problems := manifest.Parse("", []byte(text))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return documents[0].Value.(map[string]any)
}

func TestPolicyVerdicts(t *testing.T) {
	for require, objects := range map[string]map[string]string{
		`spec: containers: [...{image: !~":latest$"}]`: {
			`{spec: {containers: [{name: a, image: "a:1"}], other: 1}}`:            ``,
			`{spec: {containers: [{image: "a:latest"}, {}, {image: "b:latest"}]}}`: `spec.containers[0].image is "a:latest", but must be !~":latest$" | spec.containers[1].image is missing; it must be !~":latest$" | spec.containers[2].image is "b:latest", but must be !~":latest$"`,
			`{spec: {containers: null}}`:                                           `spec.containers is missing`,
			`{spec: {containers: []}}`:                                             ``,
		},
		`a: b: c: true`: {
			`{x: 1}`:               `a.b.c is missing; it must be true`,
			`{a: {b: {c: false}}}`: `a.b.c is false, but must be true`,
		},
		`{a: *1 | int, b!: string, c?: >1}`: {
			`{a: 2, b: x}`:       ``,
			`{b: x}`:             `a is missing; it must be *1 | int`,
			`{a: 1}`:             `b is missing; it must be string`,
			`{a: 1, b: x, c: 1}`: `c is 1, but must be >1`,
		},
		`spec: {a: true} | {b: true}`: {
			`{spec: {a: true}}`:          ``,
			`{spec: {a: true, b: true}}`: ``,
			`{spec: {a: false, c: 1}}`:   `spec fits none of the alternatives`,
		},
		`spec: {a?: true} | {b?: true, c: int}`:                  {`{spec: {c: 1}}`: ``},
		`spec: *{a: true} | {b: true}`:                           {`{spec: {b: true}}`: ``},
		`spec: {a!: 1} | {b!: 1}`:                                {`{spec: {c: 1}}`: `spec fits none of the alternatives`, `{spec: {b: 1}}`: ``},
		`spec: {a: b: 1} | {c: d: 1}`:                            {`{spec: {a: {}, c: {}}}`: `spec fits none of the alternatives`, `{x: 1}`: `spec is missing`},
		`spec: matchN(>0, [{a!: 1}, {b!: 1}])`:                   {`{spec: {b: 1}}`: ``, `{x: 1}`: `spec is missing`},
		`{a: {}, b: "x" | "y"}`:                                  {`{a: 1, b: z}`: `a does not fit: conflicting values {} and 1 (mismatched types struct and int) | b is "z", but must be "x" | "y"`},
		`{a?: int, b: a+1}`:                                      {`{b: 1}`: `b does not fit: cannot reference optional field: a`},
		`{a: _, b: _|_ | _}`:                                     {`{b: 1}`: `a is missing`},
		`volumes?: [...{hostPath?: _|_}]`:                        {`{volumes: [{a: 1}, {hostPath: {path: a}}]}`: `volumes[1].hostPath is not allowed`},
		`{a?: error("no a")}`:                                    {`{a: 1}`: `a does not fit: no a`},
		`_`:                                                      {`{a: 1}`: ``},
		`spec: {minAvailable: _} | {maxUnavailable: _}`:          {`{spec: {a: 1}}`: `spec fits none of the alternatives`, `{spec: {maxUnavailable: 1}}`: ``},
		`spec: {replicas: int, if replicas > 1 {ready: >0}}`:     {`{spec: {replicas: 2}}`: `spec.ready is missing`, `{spec: {replicas: 1}}`: ``, `{spec: {}}`: `spec does not fit: non-concrete value int in operand to >`},
		`{metadata: name: string, spec: service: metadata.name}`: {`{metadata: {name: a}, spec: {service: a}}`: ``, `{metadata: {name: a}, spec: {}}`: `spec.service is missing; it must be string`},
		`spec: {n: int, _small: true & (n < 2)}`:                 {`{spec: {n: 1}}`: ``, `{spec: {n: 2}}`: `spec does not pass the condition _small`},
		`name: =~"("`:                                            {`{name: a}`: "name cannot be checked: invalid regexp: error parsing regexp: missing closing ): `(`"},
		`#S` + "\n#S: {spec: {a: int}, ...}":                     {`{spec: {a: 1, b: 2}, c: 3}`: `spec.b is not allowed, since the policy's struct is closed; a #Definition needs ... to take other fields`},
		`spec: hostPath?: _|_`: {
			`{spec: {a: 1}}`:         ``,
			`{spec: {hostPath: {}}}`: `spec.hostPath is not allowed`,
		},
		`{spec: {}, if spec.replicas > 1 {budget: true}}`: {
			`{spec: {replicas: 1}}`:               ``,
			`{spec: {replicas: 2}}`:               `budget is missing`,
			`{spec: {replicas: 2}, budget: true}`: ``,
			`{spec: {}}`:                          `it does not fit: undefined field: replicas`,
		},
		`{metadata: {}, labels: app: metadata.name}`: {
			`{metadata: {name: a}, labels: {app: a}}`: ``,
			`{metadata: {name: a}, labels: {app: b}}`: `labels.app does not fit: conflicting values "a" and "b"`,
		},
		`labels: [=~"^a"]: strings.MaxRunes(2)`: {
			`{labels: {ab: xx, b: xxx}}`: ``,
			`{labels: {"a.io/0": xxx}}`:  `labels["a.io/0"] is "xxx", but must be strings.MaxRunes(2)`,
		},
		`data: "80": "a"`:                        {`{data: {"80": b}}`: `data.80 is "b", but must be "a"`},
		`items: list.MinItems(2)`:                {`{items: [1]}`: `items does not fit: invalid value [...] (does not satisfy list.MinItems(2)): len(list) < MinItems(2) (1 < 2)`, `{items: [1, 2]}`: ``},
		`image: =~"^\(lib.registry)/"`:           {`{image: r/a}`: ``, `{image: a}`: `image is "a", but must be =~"^r/"`},
		`spec: #S` + "\n#S: {a: int}":            {`{spec: {a: 1, b: 2}}`: `spec.b is not allowed, since the policy's struct is closed; a #Definition needs ... to take other fields`},
		`#S` + "\n#S: {a: int, ...}":             {`{a: 1, b: 2}`: ``, `{b: 2}`: `a is missing; it must be int`},
		`spec: close({a: int})`:                  {`{spec: {a: 1}, x: 1}`: ``, `{spec: {a: 1, b: 2}}`: `spec.b is not allowed, since the policy's struct is closed; a #Definition needs ... to take other fields`},
		`spec: matchN(0, [{type!: "NodePort"}])`: {`{spec: {type: NodePort, a: 1}}`: `spec does not fit: invalid value {...} (does not satisfy matchN): 1 matched, expected 0`, `{spec: {a: 1}}`: ``},
		`stringData: [string]: strings.MinRunes(9)`: {
			`{kind: Secret, stringData: {a: hunter2}}`: `stringData.a must be strings.MinRunes(9)`,
		},
		`{kind: _, if kind == "Secret" {stringData: a: "b"}}`: {
			`{kind: Secret, stringData: {a: hunter2}}`: `stringData.a does not fit`,
		},
		`{stringData: {}, copy: stringData.a}`: {`{kind: Secret, stringData: {a: hunter2}, copy: b}`: `copy does not fit`},
	} {
		policy := loadPolicy(t, require, "r")
		var group sync.WaitGroup
		for text, want := range objects {
			object := policyObject(t, text)
			group.Go(func() {
				var reasons []string
				for _, violation := range policy.Require(object) {
					reasons = append(reasons, violation.Reason)
				}
				if got := strings.Join(reasons, " | "); got != want || !manifest.Equal(object, policyObject(t, text)) {
					t.Errorf("%s on %s:\n got: %s\nwant: %s", require, text, got, want)
				}
			})
		}
		group.Wait()
	}
}

func TestAPolicyMayBeWrittenElsewhereOrUnderTheSchema(t *testing.T) {
	for _, text := range []string{
		"_p: require: spec: a: 1\npolicies: p: _p",
		"_r: a: b: spec: a: 1\npolicies: p: require: _r.a.b",
		"#P: require: {spec: {a: 1, ...}, ...}\npolicies: p: #P",
		"import \"platen.dev/platen\"\nplaten.#Platform\npolicies: p: require: spec: a: 1",
	} {
		policy := loadPolicyFrom(t, "package platform\n"+text, "")
		for object, want := range map[string]string{
			`{kind: A, spec: {a: 1, b: 1}}`: `[]`,
			`{kind: A, spec: {a: 2}}`:       `[{spec.a spec.a is 2, but must be 1}]`,
			`{kind: A, spec: {}}`:           `[{spec.a spec.a is missing; it must be 1}]`,
		} {
			if got := fmt.Sprint(policy.Require(policyObject(t, object))); got != want {
				t.Errorf("%s\non %s: got %s, want %s", text, object, got, want)
			}
		}
	}
}

func TestPolicyDigestFollowsWhatRequireEvaluatesTo(t *testing.T) {
	for _, require := range []string{
		"image: lib.registry",
		`images: [...=~"^\(_r)/"]` + "\n_r: lib.registry",
		"{a: _, if a == _r {b: 1}}\n_r: lib.registry",
		"spec: [string]: #D\n#D: {a?: lib.registry}",
	} {
		first := loadPolicy(t, require, "a").Digest
		if first == loadPolicy(t, require, "b").Digest || first != loadPolicy(t, require+"\n// note\n_other: 1", "a").Digest {
			t.Errorf("the digest of %s does not follow its meaning", require)
		}
	}
}

func BenchmarkPolicy(b *testing.B) {
	policy := loadPolicy(b, `spec: template: spec: containers: [...{image: !~":latest$"}]`, "")
	for name, images := range map[string]int{"alike": 1, "distinct": 1 << 30} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				containers := []any{map[string]any{"name": fmt.Sprint(i), "image": fmt.Sprint(name, i%images)}}
				policy.Require(manifest.With(nil, containers, "spec", "template", "spec", "containers"))
			}
		})
	}
}
