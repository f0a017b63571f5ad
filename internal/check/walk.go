package check

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// value checks the value at the current path against a built-in type. A null
// fits every type: the server reads it as a field that is not set.
func (r *report) value(t *kube.Type, value any) {
	fits := t.Shape == kube.Any
	switch value := value.(type) {
	case nil:
		return
	case map[string]any:
		fits = r.mapping(t, value)
	case []any:
		if t.Shape == kube.List {
			r.list(t, value)
			return
		}
	case string:
		fits = r.isCiphertext(value) || r.text(t, value)
	case bool:
		fits = fits || t.Shape == kube.Bool
	case int64:
		fits = r.integer(t, value)
	case float64:
		fits = fits || t.Shape == kube.Number || t.Shape == kube.Quantity
	}
	if !fits {
		r.wrongType(r.at(), t.Shape, value)
	}
}

func (r *report) mapping(t *kube.Type, fields map[string]any) (fits bool) {
	switch t.Shape {
	case kube.Struct:
		r.fields(t, fields)
	case kube.Map:
		for key, value := range fields {
			r.push(key)
			r.value(t.Elem, value)
			r.pop()
		}
	default:
		return t.Shape == kube.Any
	}
	return true
}

// fields checks a struct, and then, if that found nothing, the rules that relate
// its fields, so that one mistake makes one message.
func (r *report) fields(t *kube.Type, fields map[string]any) {
	before, wasInStatus := len(r.findings), r.inStatus
	var misspelt []string
	r.owners = append(r.owners, owner{t, len(r.path)})
	for key, value := range fields {
		r.push(key)
		switch field := t.Field(key); {
		case field == nil && key == "sops" && len(r.path) == 1 && r.object.Encrypted != nil:
		case field == nil:
			misspelt = append(misspelt, r.unknownField(t, fields))
		case !field.Exists.Has(r.minor):
			r.otherVersion(field)
		default:
			r.inStatus = wasInStatus || key == "status" && field.Type.Shape == kube.Struct
			r.value(field.Type, value)
		}
		r.pop()
	}
	r.owners, r.inStatus = r.owners[:len(r.owners)-1], wasInStatus
	if r.inStatus {
		return
	}
	for _, field := range t.Fields {
		if field.Required && isUnset(field, fields[field.Name]) && field.Exists.Has(r.minor) && !slices.Contains(misspelt, field.Name) {
			r.required(r.at(field.Name))
		}
	}
	if len(r.findings) == before && r.object.Encrypted == nil {
		r.rules(t.Name, fields)
	}
}

// isUnset leaves out an empty value of the wrong type, which has its own error.
func isUnset(field *kube.Field, value any) bool {
	_, isList := value.([]any)
	return value == nil || value == "" && field.Type.Shape == kube.String || isList && field.Type.Shape == kube.List && isEmpty(value)
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || isList && len(list) == 0
}

func (r *report) required(path manifest.Path) *finding {
	if _, present := path.Get(r.object.Fields); present {
		return r.invalid(path, "must not be empty")
	}
	return r.invalid(path, "is required")
}

func (r *report) list(t *kube.Type, items []any) {
	for i, item := range items {
		r.pushIndex(i)
		if item == nil && t.Elem.Shape == kube.Struct {
			item = map[string]any{}
		}
		r.value(t.Elem, item)
		r.pop()
	}
	if len(items) > 1 && (t.Set || t.Keys != nil) && !r.inStatus {
		r.distinct(r.path, items, t.Keys)
	}
}

// distinct reports each item of the list at path that has the same keys as an
// earlier one or, without keys, is the same. Server-side apply refuses those.
func (r *report) distinct(path manifest.Path, items []any, keys []string) {
	seen := make(map[string]int, 8)
	for i, item := range items {
		id, ok := identity(item, keys)
		first, repeated := seen[id]
		switch {
		case !ok:
		case !repeated:
			seen[id] = i
		case keys == nil:
			r.invalid(slices.Clone(path).Index(i), "repeats item %d", first).hint("remove one of them")
		default:
			at := slices.Clone(path).Index(i)
			r.errorf(at.Key(keys[0]), "%s has the same %s as item %d: %s", at, strings.Join(keys, " and "), first, id).
				hint("remove or change one of them")
		}
	}
}

// identity returns the keys of a list item as text, if it has them.
func identity(item any, keys []string) (id string, ok bool) {
	if keys == nil {
		return scalarText(item)
	}
	for i, key := range keys {
		text, ok := scalarText(manifest.Dig(item, key))
		if !ok && key == "protocol" {
			text = "TCP" // the only key with a default
		} else if !ok {
			return "", false
		}
		if i > 0 {
			text = id + "/" + text
		}
		id = text
	}
	return id, true
}

func scalarText(value any) (string, bool) {
	if number, ok := value.(int64); ok {
		return strconv.FormatInt(number, 10), true
	}
	text, _ := value.(string)
	return text, text != ""
}

func (r *report) text(t *kube.Type, text string) (fits bool) {
	switch t.Shape {
	case kube.String:
		if t.Enum != nil && text != "" && !r.inStatus && !slices.Contains(t.Enum, text) {
			r.notAmong(r.at(), text, t.Enum).warnIf(r.beyondData())
		}
	case kube.Quantity:
		if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
			r.invalid(r.at(), "is not a quantity: %q", text).hint("write a number with a suffix such as m, k, M, G, Ki, Mi or Gi: 250m, 512Mi")
		}
	case kube.Bytes:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			f := r.invalid(r.at(), "is not base64")
			if r.object.Kind() == "Secret" {
				f.hint("encode it, or move it to stringData")
			}
		}
	case kube.Time:
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			r.invalid(r.at(), "is not a time").hint("write it as 2006-01-02T15:04:05Z")
		}
	default:
		return t.Shape == kube.IntOrString || t.Shape == kube.Any
	}
	return true
}

func (r *report) notAmong(path manifest.Path, text string, choices []string) *finding {
	return r.invalid(path, "cannot be %q", text).hint("%s", diag.Suggest(text, choices, "use "+oneOf(choices)))
}

func (r *report) integer(t *kube.Type, number int64) (fits bool) {
	switch t.Shape {
	case kube.Int32, kube.IntOrString:
		if number < math.MinInt32 || number > math.MaxInt32 {
			r.invalid(r.at(), "does not fit in 32 bits")
		}
		return true
	case kube.Int64, kube.Number, kube.Quantity, kube.Any:
		return true
	}
	return false
}

// wrongType never shows the value, which may be a secret.
func (r *report) wrongType(path manifest.Path, want kube.Shape, value any) {
	got := manifest.TypeName(value)
	if _, ok := value.(float64); ok && (want == kube.Int32 || want == kube.Int64 || want == kube.IntOrString) {
		got = "a fraction"
	}
	f := r.invalid(path, "must be %s, not %s", describe(want), got)
	text, isText := value.(string)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch isScalar := got == "a number" || got == "a boolean"; {
	case value == nil:
		f.hint("give it a value or remove it: Flux applies server-side, which refuses null in a custom resource")
	case want == kube.String && isScalar && len(path) == 3 && path[0].Key == "metadata" && !path[2].IsIndex:
		f.hint("put it in quotes; as it is, Flux would drop all of the object's %s", path[1].Key)
	case want == kube.String && isScalar:
		f.hint("put it in quotes")
	case want == kube.Bool && (text == "true" || text == "false"),
		isText && notNumber == nil && (want == kube.Int32 || want == kube.Int64 || want == kube.Number):
		f.hint("remove the quotes")
	}
}

func describe(shape kube.Shape) string {
	switch shape {
	case kube.Struct, kube.Map:
		return "a map"
	case kube.List:
		return "a list"
	case kube.Int32, kube.Int64:
		return "a whole number"
	case kube.IntOrString:
		return "a whole number or a string"
	case kube.Bytes:
		return "a string of base64"
	case kube.Time:
		return "a time"
	}
	return fmt.Sprint("a ", shape)
}
