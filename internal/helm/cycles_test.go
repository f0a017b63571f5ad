package helm

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/Masterminds/sprig/v3"

	"platen.dev/platen/internal/manifest"
)

const makeCycle = `{{ $m := dict "a" 1 }}{{ $_ := set $m "self" $m }}`

func TestUsingAMapInsideItselfIsRefused(t *testing.T) {
	for text, user := range map[string]string{
		makeCycle + `{{ $m }}`:                                                                                     "printing it",
		makeCycle + `{{ with $m }}{{ . -}}{{ end }}`:                                                               "printing it",
		makeCycle + `{{ list 1 $m | toYaml }}`:                                                                     "toYaml",
		makeCycle + `{{ if printf "%v" (chunk 1 (list $m)) }}{{ end }}`:                                            "chunk",
		makeCycle + `{{ $x := eq $m $m }}`:                                                                         "eq",
		makeCycle + `{{ $x := dict $m 1 }}`:                                                                        "dict",
		makeCycle + `{{ tpl "{{ deepCopy .m }}" (dict "m" $m) }}`:                                                  "deepCopy",
		makeCycle + `{{ $x := mustMerge $m $m }}`:                                                                  "mustMerge",
		`{{ $m := dict }}{{ $_ := set $m "a" (list (dict "b" $m)) }}{{ toJson $m }}`:                               "toJson",
		`{{ $_ := set .Values "top" $ }}{{ quote .Values }}`:                                                       "quote",
		`{{ $m := dict }}{{ mergeOverwrite $m (dict "a" $m) | toString }}`:                                         "toString",
		`{{ $m := dict }}{{ mustMergeOverwrite $m (dict "a" $m) | len | add $m }}`:                                 "add",
		`{{ $y := dict "n" 1 }}{{ $x := dict "k" $y }}{{ $_ := merge (dict "a" $y "b" $y) (dict "a" $x "b" $x) }}`: "merge",
	} {
		_, problems := NewRenderer().Render(request(t, chartWith("a: x"+text), ""))
		want := "a map is inside itself, so " + user + " would never end"
		if len(problems) != 1 || problems[0].Message != want || problems[0].Position.Line != 6 {
			t.Errorf("%s: got %v\nwant line 6: %s", text, problems, want)
		}
	}
}

// A function that follows a cycle ends the process, and so fails this test.
func TestNoFunctionFollowsAMapInsideItself(t *testing.T) {
	if testing.Short() {
		t.Skip("renders every template function 11 times")
	}
	functions := append(helmFunctions(t), strings.Fields("and call eq ge gt html index js le len lt ne not or print printf println slice urlquery")...)
	for name := range maps.Keys(sprig.TxtFuncMap()) {
		functions = append(functions, name)
	}
	for _, name := range functions {
		for _, arguments := range []string{`$m`, `$l`, `$m $m`, `"a" $m`, `$m "a"`, `$l $m`, `$m $l`, `$l $l`, `"a" "b" $m`, `$m "a" $m`, `"a" nil $l 1`} {
			text := makeCycle + `{{ $l := list $m $m }}{{ ` + name + " " + arguments + " }}"
			output, problems := NewRenderer().Render(request(t, "-- templates/NOTES.txt --\n"+text, ""))
			if (output == nil) != problems.HasErrors() {
				t.Errorf("%s: got output %v and problems %v", text, output, problems)
			}
		}
	}
}

func TestAMapInsideItselfCanBePassedAround(t *testing.T) {
	output := mustRender(t, request(t, `-- templates/_helpers.tpl --
{{ define "name" }}{{ .context.root.root.Release.Name | upper }}{{ end }}
`+chartWith(
		`{{- $_ := set $ "root" $ }}`,
		`a: {{ include "name" (dict "context" $) }}`,
		`b: {{ tpl "{{ .root.Release.Namespace }}" (merge (dict) $) }}`,
		`c: {{ and (ne .root nil) (hasKey . "root") }} {{ pick . "Values" | toJson }} {{ trunc 1 "xy" }}`,
	), ""))
	wantData(t, output.Objects[0], `{"a":"WEB","b":"shop","c":"true {\"Values\":{}} x"}`)
}

func TestSharedMapsAreSearchedOnce(t *testing.T) {
	mustRender(t, request(t, chartWith(`a: {{ $l := list 1 }}{{ range until 200 }}{{ $l = list $l $l }}{{ end }}{{ len (set (dict) "a" $l) }}`), ""))
}

func TestEveryCycleThatAMergeMakesIsNoticed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cycles := 0
	for range 1000 {
		// Each map holds only earlier ones, so there is much sharing but no cycle yet.
		var all []any
		for i := range 6 {
			fields := map[string]any{}
			for range min(i, random.IntN(4)) {
				fields[string(rune('a'+random.IntN(2)))] = all[random.IntN(i)]
			}
			all = append(all, fields)
		}
		c := callback{tracer: &tracer{}}
		merge := c.MustMerge
		if random.IntN(2) == 0 {
			merge = c.MustMergeOverwrite
		}
		_, err := merge(manifest.MapAt(all[random.IntN(6)]), manifest.MapAt(all[random.IntN(6)]))
		if holdsCycle(all) != (err != nil) {
			t.Fatalf("a cycle is there: %v; the error is %v", holdsCycle(all), err)
		}
		if err != nil {
			cycles++
		}
	}
	if cycles == 0 {
		t.Error("no merge made a cycle")
	}
}

func TestMergesAgreeWithSprig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var randomMap func(depth int) map[string]any
	randomMap = func(depth int) map[string]any {
		fields := map[string]any{}
		for range random.IntN(4) {
			values := []any{nil, "", "x", false, true, 0.0, 1.5, []any{}, []any{"y"}, map[string]any(nil)}
			value := values[random.IntN(len(values))]
			if depth > 0 && random.IntN(2) == 0 {
				value = randomMap(depth - 1)
			}
			fields[string(rune('a'+random.IntN(3)))] = value
		}
		return fields
	}
	c := callback{tracer: &tracer{}}
	for name, ours := range map[string]func(map[string]any, ...map[string]any) (any, error){
		"merge": c.Merge, "mergeOverwrite": c.MergeOverwrite, "mustMerge": c.MustMerge, "mustMergeOverwrite": c.MustMergeOverwrite,
	} {
		for range 500 {
			var given []reflect.Value
			var copies []map[string]any
			for range 3 {
				fields := randomMap(2)
				given = append(given, reflect.ValueOf(fields))
				copies = append(copies, manifest.Clone(fields))
			}
			want := reflect.ValueOf(original[any](name)).Call(given)[0].Interface()
			got, err := ours(copies[0], copies[1:]...)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %v, %v; want %v", name, got, err, want)
			}
		}
	}
}
