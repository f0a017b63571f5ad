package check

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// custom checks the current object against its CRD.
func (c *Checker) custom(r *report, crd manifest.CRD) {
	if version := r.object.Version(); slices.Contains(crd.Versions, version) {
		r.conforms(c.schemaOf(crd, version))
		return
	}
	f := r.errorf(code.UnknownAPI, r.at("apiVersion"), "its CRD does not serve %s", r.object.APIVersion())
	if len(crd.Versions) > 0 {
		f.hint("use the version %s", oneOf(crd.Versions))
	}
}

// conforms validates the object with the API server's libraries and rewords
// their errors. No message shows a value, because any field of a custom
// resource may hold a password.
func (r *report) conforms(s *customSchema) {
	if s.broken != nil {
		// A broken CRD is reported once, however many objects it has.
		isReported := slices.ContainsFunc(r.general, func(p diag.Problem) bool { return p.Message == s.broken[0].Message })
		if !isReported {
			r.general.Add(s.broken...)
		}
		return
	}
	if s.structural == nil {
		return
	}
	fields := r.object.Fields
	isEncrypted := r.object.Encrypted != nil
	if isEncrypted {
		fields = manifest.Without(fields, "sops")
	}
	// CEL rules would see ciphertext in place of an encrypted object's values.
	unknown, errs := s.validate(fields, !isEncrypted)
	explained := r.unknownProperties(s, unknown)
	explained = append(explained, r.misplacedLists(s.structural, fields, nil)...)
	r.refusals(errs, explained)
}

// misplacedLists reports each list that stands where the schema wants a map or
// a string, and returns the paths of those lists. Validation misses such a list
// as a status, or as a string with a format, but server-side apply refuses it.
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
		if s.Items == nil {
			return nil
		}
		for i, item := range value {
			explained = append(explained, r.misplacedLists(s.Items, item, at.Index(i))...)
		}
	}
	return explained
}

// unknownProperties reports the unknown fields. It returns the paths of the
// fields that the user probably meant, which need no second error for being absent.
func (r *report) unknownProperties(s *customSchema, unknown []string) (explained []string) {
	for _, text := range unknown {
		path := parseLibraryPath(text, r.object.Fields)
		if len(path) == 0 {
			path = manifest.Keys(text)
		}
		parent := path[:len(path)-1]
		known := propertiesAt(s.structural, parent)
		f := r.errorf(code.UnknownField, path, "unknown field %s", path)
		if meant := diag.Closest(path[len(path)-1].Key, known); meant != "" {
			f.hint("did you mean %s?", meant)
			explained = append(explained, parent.Key(meant).String())
		} else if known != nil {
			f.hint("the fields here are %s", diag.Enumerate(known, 8))
		}
	}
	return explained
}

// refusals reports the libraries' errors. It skips those at the explained paths,
// which have a message already.
func (r *report) refusals(errs field.ErrorList, explained []string) {
	fields := r.object.Fields
	// A value of the wrong type fails its other tests too. Type errors go first,
	// so that they can silence the others.
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return typeErrorsFirst(a) - typeErrorsFirst(b) })
	for _, err := range errs {
		// An error about anyOf, oneOf, allOf or not has its path at the start of
		// its text, as in: "spec.size" must validate one and only one schema.
		quoted, quoteErr := strconv.QuotedPrefix(err.Detail)
		if quoteErr == nil && strings.Contains(err.Detail, " validate ") {
			if strings.Contains(err.Detail, "(allOf)") {
				continue // Each schema under allOf gives its own error.
			}
			err.Field, _ = strconv.Unquote(quoted)
			err.Detail = strings.TrimSpace(err.Detail[len(quoted):])
		}
		path := parseLibraryPath(err.Field, fields)
		value, _ := path.Get(fields)
		text, _ := value.(string)
		if r.isCiphertext(text) || slices.Contains(explained, path.String()) {
			continue
		}
		r.refusal(err, path, value)
		if err.Type == field.ErrorTypeTypeInvalid {
			explained = append(explained, path.String())
		}
	}
}

// typeErrorsFirst sorts type errors before all others.
func typeErrorsFirst(err *field.Error) int {
	if err.Type == field.ErrorTypeTypeInvalid {
		return 0
	}
	return 1
}

// refusal rewords one of the libraries' errors, about the value at path.
func (r *report) refusal(err *field.Error, path manifest.Path, value any) {
	detail := err.Detail
	// The OpenAPI validator writes "spec.size in body must be of type integer".
	_, predicate, fromOpenAPI := strings.Cut(detail, " in body ")
	wanted, isType := strings.CutPrefix(predicate, "must be of type ")
	switch {
	case isType:
		wanted, _, _ = strings.Cut(wanted, ":") // The text after the colon can quote the value.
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
		listed := strings.TrimPrefix(detail, "supported values: ")
		choices := strings.Split(strings.ReplaceAll(listed, `"`, ""), ", ")
		text, _ := value.(string)
		r.invalid(path, "has a value that its CRD does not allow").hint("%s", diag.Suggest(text, choices, "use "+oneOf(choices)))
	default:
		// The message of a CEL rule can quote any field, not only the field at path.
		for _, key := range slices.Sorted(maps.Keys(r.object.Fields)) {
			if key != "apiVersion" && key != "metadata" {
				detail = maskValues(detail, r.object.Fields[key])
			}
		}
		// An error about the whole object has no path to put first.
		message := strings.TrimPrefix(path.String()+": "+detail, ": ")
		r.errorf(code.InvalidField, path, "%s", diag.OneLine(message))
	}
}

// maskValues replaces with *** each string within value that message quotes.
// It leaves a short string or a single word, which is more likely to be part of
// the message's own text than a password.
func maskValues(message string, value any) string {
	const shortestMasked = 8
	isOutsideWord := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') }
	manifest.Walk(value, func(_ manifest.Path, inner any) {
		text, _ := inner.(string)
		if len(text) >= shortestMasked && strings.ContainsFunc(text, isOutsideWord) {
			message = strings.ReplaceAll(message, text, "***")
		}
	})
	return message
}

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
	s = schemaAt(s, path)
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.Properties))
}

// schemaAt returns the schema of the field at path, or nil if s describes no such field.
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

// parseLibraryPath reads a path as the libraries print it: a.b[0].c or a[key]. A key can
// contain dots, so parseLibraryPath follows the path through value to find where each key ends.
func parseLibraryPath(text string, value any) (path manifest.Path) {
	if text == "<nil>" { // The libraries print the path of the whole object this way.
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
		if index, err := strconv.Atoi(key); err == nil && manifest.ListAt(value) != nil {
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
