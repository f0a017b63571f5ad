package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
)

const (
	schemaFile = "values.schema.json"
	schemaURL  = "file:///" + schemaFile
)

// valuesSchema is a chart's values.schema.json. Both fields are nil if it has none.
type valuesSchema struct {
	compiled *jsonschema.Schema
	err      error
}

func compileSchema(data []byte) valuesSchema {
	if data == nil {
		return valuesSchema{}
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return valuesSchema{err: err}
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(offlineLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return valuesSchema{err: err}
	}
	compiled, err := compiler.Compile(schemaURL)
	return valuesSchema{compiled, err}
}

// offlineLoader reads neither network nor disk. Like Helm, it lets a URN allow anything.
type offlineLoader struct{}

func (offlineLoader) Load(url string) (any, error) {
	if strings.HasPrefix(url, "urn:") {
		return true, nil
	}
	return nil, errors.ErrUnsupported
}

// checkSchemas validates the final values of a chart and its enabled subcharts.
func (rel *release) checkSchemas(c *engine.Enabled, values map[string]any, scope manifest.Path) (problems diag.List) {
	node := rel.chart.node(c)
	var invalid *jsonschema.ValidationError
	schema := node.schema()
	if schema.err != nil {
		problems.Add(rel.unusableSchema(node, schema.err))
	} else if schema.compiled != nil && errors.As(schema.compiled.Validate(values), &invalid) {
		for _, fault := range faults(invalid) {
			at := slices.Concat(scope, pathIn(values, fault.InstanceLocation))
			problems.Add(rel.schemaProblems(node, fault, at)...)
		}
	}
	for _, sub := range c.Subcharts {
		if inner, ok := values[sub.Name].(map[string]any); ok {
			problems.Add(rel.checkSchemas(sub, inner, scope.Key(sub.Name))...)
		}
	}
	return problems.Merged()
}

func (rel *release) unusableSchema(node *chartNode, err error) diag.Problem {
	const hint = "set skipSchema: true on the release to render without the chart's schema"
	file := path.Join(node.dir, schemaFile)
	var remote *jsonschema.LoadURLError
	if errors.As(err, &remote) {
		target := strings.TrimPrefix(remote.URL, "file:///")
		return diag.Errorf(code.ValuesSchema, rel.chartPosition(), "%s refers to %s, and rendering loads nothing from outside that file", file, target).
			WithHint(hint)
	}
	reason := excerpt(strings.ReplaceAll(err.Error(), schemaURL, ""))
	return diag.Errorf(code.ValuesSchema, rel.chartPosition(), "%s is not a valid JSON schema: %s", file, reason).WithHint(hint)
}

// faults returns the innermost errors. Of a choice between schemas it follows
// the one that the value's type selects, if there is just one.
func faults(err *jsonschema.ValidationError) (found []*jsonschema.ValidationError) {
	switch err.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return faultsOfChoice(err)
	case *kind.PropertyNames, *kind.Contains, *kind.MinContains:
		return []*jsonschema.ValidationError{err}
	}
	for _, cause := range err.Causes {
		found = append(found, faults(cause)...)
	}
	if len(found) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	return found
}

// faultsOfChoice returns the faults of an anyOf or oneOf. If the value's type fits
// none of the choices, it makes one fault that lists all of their types.
func faultsOfChoice(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	var sameType [][]*jsonschema.ValidationError
	wrongType := &kind.Type{}
	for _, choice := range err.Causes {
		inner := faults(choice)
		if t, ok := inner[0].ErrorKind.(*kind.Type); ok && slices.Equal(inner[0].InstanceLocation, err.InstanceLocation) {
			wrongType.Got = t.Got
			wrongType.Want = append(wrongType.Want, t.Want...)
		} else {
			sameType = append(sameType, inner)
		}
	}
	switch {
	case len(sameType) == 1:
		return sameType[0]
	case len(sameType) == 0 && len(err.Causes) > 0:
		return []*jsonschema.ValidationError{{InstanceLocation: err.InstanceLocation, ErrorKind: wrongType}}
	}
	return []*jsonschema.ValidationError{err}
}

// pathIn turns the validator's location into a path. Only the value tells an index from a key.
func pathIn(value any, location []string) (path manifest.Path) {
	for _, step := range location {
		if list, ok := value.([]any); ok {
			i, _ := strconv.Atoi(step)
			path = path.Index(i)
			value = list[i]
		} else {
			path = path.Key(step)
			value = manifest.Dig(value, step)
		}
	}
	return path
}

func (rel *release) schemaProblems(node *chartNode, fault *jsonschema.ValidationError, at manifest.Path) (problems diag.List) {
	hint := "the rule is in " + path.Join(node.dir, schemaFile)
	switch k := fault.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			problem := diag.Errorf(code.UnknownValue, rel.valuePosition(at.Key(key)), "chart %s has no value %s", node.name, at.Key(key)).WithHint("%s", hint)
			if near := rel.chart.declared().at(at).closest(key); near != "" {
				problem.Hint = "did you mean " + near + "?"
			}
			problems.Add(problem)
		}
	case *kind.Required:
		for _, key := range k.Missing {
			problems.Add(diag.Errorf(code.InvalidValue, rel.valuePosition(at.Key(key)), "value %s is required", at.Key(key)).WithHint("%s", hint))
		}
	default:
		subject := "value " + at.String()
		if len(at) == 0 {
			subject = "the map of values"
		}
		problems.Add(diag.Errorf(code.InvalidValue, rel.valuePosition(at), "%s %s", subject, requirement(k)).WithHint("%s", hint))
	}
	return problems
}

// requirement words a rule. The library's own messages would print the value.
func requirement(rule jsonschema.ErrorKind) string {
	number := func(r *big.Rat) string {
		f, _ := r.Float64()
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	switch rule := rule.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(slices.Compact(rule.Want), " or "), rule.Got)
	case *kind.Enum:
		return "must be one of " + diag.Enumerate(literals(rule.Want...), 10)
	case *kind.Const:
		return "must be " + literals(rule.Want)[0]
	case *kind.Pattern:
		return "must match " + rule.Want
	case *kind.Format:
		return "must have the format " + rule.Want
	case *kind.Minimum:
		return "must be at least " + number(rule.Want)
	case *kind.Maximum:
		return "must be at most " + number(rule.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + number(rule.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(rule.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", rule.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", rule.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must be a list of at least %d", rule.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must be a list of at most %d", rule.Want)
	case *kind.AnyOf, *kind.OneOf:
		return "must have one of the forms that the chart's schema lists"
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed"
	}
	return "breaks the chart's rule " + strings.Join(rule.KeywordPath(), ".")
}

func literals(values ...any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		text, _ := json.Marshal(value)
		texts[i] = string(text)
	}
	return texts
}
