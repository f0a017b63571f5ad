package manifest

import (
	"bufio"
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/provider"
)

func TestCanonicalForm(t *testing.T) {
	documents, _ := Parse("", []byte(`
spec:
  text: ["yes", "on", "no", "=", "~", "0755", "1e3", "1:30", "2001-01-01", "<<", "", "a: b", "100m", "--flag=a", '{"a":1}']
  numbers: [0555, 0.5, 1.5e-7, 1e30]
  items: [{image: a, name: b, args: [[]], env: {}, z: null}]
  "9000": "one\n two \n\n"
  lead: " a\nb"
  control: "a\u202eb\r\n"
metadata: {labels: {b: b, a: a}, namespace: b, name: a}
kind: Thing
apiVersion: v1
`))
	want := `apiVersion: v1
kind: Thing
metadata:
  name: a
  namespace: b
  labels:
    a: a
    b: b
spec:
  "9000": |+
    one
     two` + " " + `

  control: "a\u202eb\r\n"
  items:
  - name: b
    args:
    - []
    env: {}
    image: a
    z: null
  lead: |2-
     a
    b
  numbers:
  - 365
  - 0.5
  - 1.5e-07
  - 1.0e+30
  text:
  - "yes"
  - "on"
  - "no"
  - "="
  - "~"
  - "0755"
  - "1e3"
  - "1:30"
  - "2001-01-01"
  - "<<"
  - ""
  - "a: b"
  - 100m
  - --flag=a
  - '{"a":1}'
`
	if diff := cmp.Diff(want, string(AppendYAML(nil, documents[0].Value))); diff != "" {
		t.Error(diff)
	}
}

var fragments = []string{
	"a", "Word", "y", "no", "ON", "null", "~", "true", "=", "<<", "0", "7", "0755", "1e3", "0x1F", "0o7", "0b1", "1_0", "1:30",
	"2001-01-01", "T10:00:00Z", ".inf", ".", "-", "--", "---", "...", "+", ":", "#", "?", ",", "'", `"`, `\`, "&", "*", "!", "|", ">",
	"%", "@", "`", "{", "}", "[", "]", "$", "/", " ", " ", "  ", "\t", "\n", "\n", "\n\n", "\n ", "\r", "\x00", "\x1b", "\x7f",
	"é", "😀", "\u0085", "\u00a0", "\u2028", "\ufeff", "\ufffd",
}

func randomText(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(fragments[r.IntN(len(fragments))])
	}
	if r.IntN(300) == 0 {
		text.WriteString(strings.Repeat("long ", 300))
	}
	return text.String()
}

func randomValue(r *rand.Rand, depth int) any {
	switch choice := r.IntN(12); {
	case choice < 3 && depth > 0:
		fields := map[string]any{}
		for range r.IntN(5) {
			fields[randomText(r)] = randomValue(r, depth-1)
		}
		delete(fields, "<<") // Kustomize drops this key however it is written, so a render refuses it.
		return fields
	case choice < 5 && depth > 0:
		list := make([]any, r.IntN(4))
		for i := range list {
			list[i] = randomValue(r, depth-1)
		}
		return list
	case choice == 5:
		return []any{nil, true, false, r.Int64(), -r.Int64N(100), Number(r.NormFloat64() * math.Pow(10, float64(r.IntN(50)-25)))}[r.IntN(6)]
	}
	return randomText(r)
}

func TestAnyObjectSurvivesEveryParser(t *testing.T) {
	readers := map[string]func([]byte) (any, error){
		"platen": func(data []byte) (any, error) {
			documents, problems := Parse("", data)
			if len(problems) > 0 {
				return nil, problems
			}
			return documents[0].Value, nil
		},
		"Kubernetes": func(data []byte) (any, error) {
			document, err := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))).Read()
			if err == nil {
				document, err = kubeyaml.ToJSON(document)
			}
			if err != nil {
				return nil, err
			}
			return FromJSON(document)
		},
		"Kustomize": func(data []byte) (any, error) {
			resource, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes(data)
			if err == nil {
				data, err = resource.MarshalJSON()
			}
			if err != nil {
				return nil, err
			}
			return FromJSON(data)
		},
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		object := map[string]any{
			"apiVersion": "example.com/v1", "kind": "Thing", "metadata": map[string]any{"name": "a"},
			"spec": randomValue(r, 3), "tail": randomText(r),
		}
		data := AppendYAML(nil, object)
		for name, read := range readers {
			if got, err := read(data); err != nil || !Equal(got, object) {
				t.Fatalf("%s reads\n%s\nwith error %v and difference %s", name, data, err, cmp.Diff(any(object), got))
			}
		}
	}
}
