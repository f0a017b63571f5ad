// Package substitute replaces ${VARIABLE} as the postBuild step of a Flux
// Kustomization does, with Flux's own envsubst.
//
// Flux prints an object as YAML, replaces within that text, and parses it again.
// This package takes the same way, because the printed form decides what a value
// becomes: "${n}" is printed without quotes, so it can turn into a number.
package substitute

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Variables are the values to fill in, by name. As in Flux, nothing at all is
// replaced if there are none, not even an expression that has a default.
type Variables map[string]spec.Text

// exemption is the label or annotation that keeps an object as it is, if its value is "disabled".
const exemption = "kustomize.toolkit.fluxcd.io/substitute"

const stepName = "substitute"

// IsExempt reports whether an object asks to be left as it is.
func IsExempt(o *manifest.Object) bool {
	return o.Label(exemption) == "disabled" || o.Annotation(exemption) == "disabled"
}

// Object returns the object with its variables replaced.
func (v Variables) Object(o *manifest.Object) (*manifest.Object, diag.List) {
	return v.replaceIn(o, o.Fields)
}

// replaceIn gives o the fields that result from template, which is o's own fields
// or an escaped copy of them.
func (v Variables) replaceIn(o *manifest.Object, template map[string]any) (*manifest.Object, diag.List) {
	if IsExempt(o) {
		return o, nil
	}
	replaced, problems := v.Data(spec.Data{Fields: template, Locate: o.Locate})
	for i := range problems {
		problems[i].Message = o.String() + ": " + problems[i].Message
	}
	if problems.HasErrors() || manifest.Equal(replaced.Fields, o.Fields) {
		return o, problems
	}
	return o.Changed(replaced.Fields, stepName, replaced.Locate), problems
}

// Data returns free-form data, such as a release's values, with its variables
// replaced. The result locates a replaced field at the line that sets its variable.
func (v Variables) Data(data spec.Data) (spec.Data, diag.List) {
	if len(v) == 0 || len(textsWithDollar(data.Fields)) == 0 {
		return data, nil
	}
	fields, err := v.reprint(data.Fields)
	if err != nil {
		return data, v.blame(data, err)
	}
	locate := func(path manifest.Path) diag.Position {
		written := path.Follow(fields, data.Fields)
		// A list item whose name was replaced is not found by its name.
		if _, ok := written.Get(data.Fields); !ok {
			written = path
		}
		value, _ := written.Get(data.Fields)
		text, _ := value.(string)
		return v.firstUsedIn(text).Or(data.Locate(written))
	}
	return spec.Data{Fields: fields, Locate: locate}, nil
}

// File returns the text of a file with its variables replaced. That is what Flux
// makes of a values file which a ConfigMap holds, so comments count too.
func (v Variables) File(name string, data []byte) ([]byte, diag.List) {
	if len(v) == 0 {
		return data, nil
	}
	text, err := v.expand(string(data))
	if err == nil {
		return []byte(text), nil
	}
	at := diag.Position{File: name}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if _, lineErr := v.expand(string(line)); lineErr != nil {
			at.Line = i + 1
			at.Column = 1 + bytes.IndexByte(line, '$')
			err = lineErr
			break
		}
	}
	return nil, diag.From(err, at)
}

// reprint prints fields as Flux does, expands the text and parses the result.
func (v Variables) reprint(fields map[string]any) (map[string]any, error) {
	printed, err := yaml.Marshal(fields)
	if err != nil {
		return nil, err
	}
	text, err := v.expand(string(printed))
	if err != nil {
		return nil, err
	}
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		// The parser's message is left out, because it may quote a Secret's value.
		return nil, errNotYAML()
	}
	value, err := manifest.FromJSON(asJSON)
	replaced, isMap := value.(map[string]any)
	if err != nil || !isMap {
		return nil, errNotYAML()
	}
	return replaced, nil
}

func errNotYAML() error {
	return diag.Errorf(code.SubstitutionFailed, diag.Position{}, "the text is no longer YAML once its variables are replaced").
		WithHint(`a value goes in without quotes; if it starts with a sign such as * or holds ": ", put quotes inside the value`)
}

// expand runs envsubst in its strict mode, in which an unset variable needs a default.
func (v Variables) expand(text string) (string, error) {
	template, err := envsubst.Parse(text)
	if err != nil {
		return "", diag.Errorf(code.SubstitutionFailed, diag.Position{}, "Flux's substitution cannot read an expression that starts with ${ (%v)", err).
			WithHint("write $${ to keep it as text")
	}
	var lastAsked string
	expanded, err := execute(template, func(name string) (string, bool) {
		lastAsked = name
		value, isSet := v[name]
		return strings.ReplaceAll(value.Value, "\n", ""), isSet
	})
	if err == nil {
		return expanded, nil
	}
	if _, isSet := v[lastAsked]; isSet {
		return "", diag.Errorf(code.SubstitutionFailed, diag.Position{}, "Flux's substitution fails on the expression with %s", lastAsked).
			WithHint("check its offset and length against the value")
	}
	hint := "set it under the instance's substitute, give it a default, or write $${" + lastAsked + "} to keep the text"
	return "", diag.Errorf(code.SubstitutionFailed, diag.Position{}, "the variable %s is not set", lastAsked).
		WithHint("%s", diag.Suggest(lastAsked, slices.Sorted(maps.Keys(v)), hint))
}

// execute returns an error where envsubst panics, as it does on a negative length in ${x:0:-1}.
func execute(template *envsubst.Template, lookup func(string) (string, bool)) (text string, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("envsubst panicked")
		}
	}()
	return template.Execute(lookup)
}

// blame reports err at each field that fails when it is tried alone.
func (v Variables) blame(data spec.Data, err error) diag.List {
	var problems diag.List
	manifest.Walk(data.Fields, func(at manifest.Path, value any) {
		if len(at) == 0 {
			return
		}
		text, _ := value.(string)
		key := at[len(at)-1].Key
		if !strings.Contains(key+text, "$") {
			return
		}
		if _, err := v.reprint(map[string]any{key: text}); err != nil {
			problems.Add(diag.From(err, data.Locate(slices.Clone(at)))...)
		}
	})
	if len(problems) == 0 {
		return diag.From(err, data.Locate(nil))
	}
	return problems
}

// firstUsedIn returns the line that sets the first variable which text uses, if any.
func (v Variables) firstUsedIn(text string) diag.Position {
	template, err := envsubst.Parse(text)
	if err != nil {
		return diag.Position{}
	}
	var first diag.Position
	_, _ = execute(template, func(name string) (string, bool) {
		first = first.Or(v[name].Position)
		return v[name].Value, true
	})
	return first
}

// textsWithDollar counts each key and each string within fields that holds a $.
func textsWithDollar(fields map[string]any) map[string]int {
	counts := map[string]int{}
	manifest.Walk(fields, func(at manifest.Path, value any) {
		if text, _ := value.(string); strings.Contains(text, "$") {
			counts[text]++
		}
		if len(at) > 0 && strings.Contains(at[len(at)-1].Key, "$") {
			counts[at[len(at)-1].Key]++
		}
	})
	return counts
}
