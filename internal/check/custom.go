package check

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// custom checks the current object against its CRD.
func (c *Checker) custom(r *report, crd manifest.CRD) {
	if version := r.object.Version(); slices.Contains(crd.Versions, version) {
		r.conforms(c.schemaOf(crd, version))
		return
	}
	f := r.errorf(r.at("apiVersion"), "its CRD does not serve %s", r.object.APIVersion())
	if len(crd.Versions) > 0 {
		f.hint("use the version %s", oneOf(crd.Versions))
	}
}

// conforms words what the API server's libraries find. It shows no values,
// since any field of a custom resource may hold a password.
func (r *report) conforms(s *customSchema) {
	if s.broken != nil {
		if !slices.ContainsFunc(r.general, func(p diag.Problem) bool { return p.Message == s.broken[0].Message }) {
			r.general.Add(s.broken...)
		}
		return
	}
	if s.structural == nil {
		return
	}
	fields, plain := r.object.Fields, r.object.Encrypted == nil
	if !plain {
		fields = manifest.Without(fields, "sops")
	}
	unknown, errs := s.validate(fields, plain)
	r.refusals(errs, append(r.unknownProperties(s, unknown), r.misplacedLists(s.structural, fields, nil)...))
}

// misplacedLists reports what server-side apply refuses before validation
// starts, and validation lets through: a list for a status, or for a string that
// has a format. It returns their paths.
func (r *report) misplacedLists(s *schema.Structural, value any, at manifest.Path) (explained []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			switch inner.(type) {
			case map[string]any, []any:
				if next := schemaAt(s, manifest.Keys(key)); next != nil {
					explained = append(explained, r.misplacedLists(next, inner, at.Key(key))...)
				}
			}
		}
	case []any:
		if s.Type == "string" || s.Type == "object" {
			r.wrongType(at, shapeOf(s.Type), value)
			return []string{at.String()}
		}
		for i := 0; s.Items != nil && i < len(value); i++ {
			explained = append(explained, r.misplacedLists(s.Items, value[i], at.Index(i))...)
		}
	}
	return explained
}

// unknownProperties returns the paths of the fields that were probably meant.
func (r *report) unknownProperties(s *customSchema, unknown []string) (explained []string) {
	for _, text := range unknown {
		path := resolve(text, r.object.Fields)
		if len(path) == 0 {
			path = manifest.Keys(text)
		}
		parent, known := path[:len(path)-1], propertiesAt(s.structural, path[:len(path)-1])
		f := r.errorf(path, "unknown field %s", path)
		if meant := diag.Closest(path[len(path)-1].Key, known); meant != "" {
			f.hint("did you mean %s?", meant)
			explained = append(explained, parent.Key(meant).String())
		} else if known != nil {
			f.hint("the fields here are %s", diag.Enumerate(known, 8))
		}
	}
	return explained
}

// refusals reports the errors, except at paths that have their message already.
func (r *report) refusals(errs field.ErrorList, explained []string) {
	fields := r.object.Fields
	// A value of the wrong type fails its other tests too.
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return rank(a) - rank(b) })
	for _, err := range errs {
		// An error about anyOf, oneOf, allOf or not has its path in its text.
		if quoted, failed := strconv.QuotedPrefix(err.Detail); failed == nil && strings.Contains(err.Detail, " validate ") {
			if strings.Contains(err.Detail, "(allOf)") {
				continue // its parts have errors of their own
			}
			err.Field, _ = strconv.Unquote(quoted)
			err.Detail = strings.TrimSpace(err.Detail[len(quoted):])
		}
		path := resolve(err.Field, fields)
		value, _ := path.Get(fields)
		if text, _ := value.(string); r.isCiphertext(text) || slices.Contains(explained, path.String()) {
			continue
		}
		r.refusal(err, path, value)
		if err.Type == field.ErrorTypeTypeInvalid {
			explained = append(explained, path.String())
		}
	}
}

func rank(err *field.Error) int {
	if err.Type == field.ErrorTypeTypeInvalid {
		return 0
	}
	return 1
}

func (r *report) refusal(err *field.Error, path manifest.Path, value any) {
	detail := err.Detail
	_, predicate, fromOpenAPI := strings.Cut(detail, " in body ")
	wanted, isType := strings.CutPrefix(predicate, "must be of type ")
	switch {
	case isType:
		wanted, _, _ = strings.Cut(wanted, ":") // what follows can be the value
		if shape := shapeOf(wanted); shape != "" {
			r.wrongType(path, shape, value)
		} else {
			r.invalid(path, "is not a valid %s", wanted)
		}
	case fromOpenAPI:
		r.invalid(path, "%s", strings.Replace(predicate, "should", "must", 1))
	case err.Type == field.ErrorTypeRequired && detail == "":
		r.required(path)
	case err.Type == field.ErrorTypeDuplicate && detail == "":
		r.invalid(path, "repeats an earlier item").hint("remove or change one of them")
	case err.Type == field.ErrorTypeNotSupported:
		choices := strings.Split(strings.ReplaceAll(strings.TrimPrefix(detail, "supported values: "), `"`, ""), ", ")
		text, _ := value.(string)
		r.invalid(path, "has a value that its CRD does not allow").hint("%s", diag.Suggest(text, choices, "use "+oneOf(choices)))
	default:
		// A rule can quote any field, not only the one that it blames.
		for _, key := range slices.Sorted(maps.Keys(r.object.Fields)) {
			if key != "apiVersion" && key != "metadata" {
				detail = hidden(detail, r.object.Fields[key])
			}
		}
		r.errorf(path, "%s", oneLine(strings.TrimPrefix(path.String()+": "+detail, ": ")))
	}
}

// hidden masks the strings within value, which a rule's message can quote.
func hidden(message string, value any) string {
	switch value := value.(type) {
	case string:
		// A short value, or one that is a word, is more likely the message's own text.
		if len(value) >= 8 && strings.ContainsFunc(value, func(r rune) bool { return r < 'A' || r > 'z' }) {
			return strings.ReplaceAll(message, value, "***")
		}
	case []any:
		for _, item := range value {
			message = hidden(message, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			message = hidden(message, value[key])
		}
	}
	return message
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// shapeOf translates an OpenAPI type. It returns "" for a format of strings.
func shapeOf(openAPIType string) kube.Shape {
	switch openAPIType {
	case "object":
		return kube.Map
	case "array":
		return kube.List
	case "integer":
		return kube.Int64
	case "integer,string":
		return kube.IntOrString
	case "string", "boolean", "number":
		return kube.Shape(openAPIType)
	}
	return ""
}

// propertiesAt returns the sorted names of the fields that the schema allows at path.
func propertiesAt(s *schema.Structural, path manifest.Path) []string {
	if s = schemaAt(s, path); s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.Properties))
}

func schemaAt(s *schema.Structural, path manifest.Path) *schema.Structural {
	for _, segment := range path {
		property, declared := s.Properties[segment.Key]
		switch {
		case segment.IsIndex:
			s = s.Items
		case declared:
			s = &property
		case s.AdditionalProperties != nil:
			s = s.AdditionalProperties.Structural
		default:
			s = nil
		}
		if s == nil {
			return nil
		}
	}
	return s
}

// resolve reads a path as the libraries print it, a.b[0].c or a[key], in which
// only the data can tell a dot within a key from one between keys.
func resolve(text string, value any) (path manifest.Path) {
	if text == "<nil>" {
		return nil
	}
	for text != "" {
		var key string
		if text[0] == '[' && strings.Contains(text, "]") {
			key, text, _ = strings.Cut(text[1:], "]")
		} else {
			text = strings.TrimPrefix(text, ".")
			key = leadingKey(text, value)
			text = text[len(key):]
		}
		step := manifest.Keys(key)
		if index, err := strconv.Atoi(key); err == nil && listOf(value) != nil {
			step = manifest.Path{}.Index(index)
		}
		value, _ = step.Get(value)
		path = append(path, step...)
	}
	return path
}

// leadingKey returns the longest key of value that text starts with, or else
// text up to the next separator.
func leadingKey(text string, value any) string {
	fields, _ := value.(map[string]any)
	first := text
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], ".[") {
		if _, ok := fields[text[:end]]; ok {
			return text[:end]
		}
		first = text[:end]
	}
	return first
}
