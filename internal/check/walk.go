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
	"platen.dev/platen/internal/diag/code"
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

// mapping checks a map's contents, and reports whether t allows a map at all.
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

// fields checks each field of a struct. The rules that relate fields to each
// other run only if every field is sound, so that one mistake gives one message.
func (r *report) fields(t *kube.Type, fields map[string]any) {
	before := len(r.findings)
	wasInStatus := r.inStatus
	var misspelt []string
	r.owners = append(r.owners, owner{t, len(r.path)})
	for key, value := range fields {
		r.push(key)
		field := t.Field(key)
		switch {
		case field == nil && r.atSOPSMetadata():
			// Flux removes this field when it decrypts the object.
		case field == nil:
			meant := r.unknownField(t, fields)
			misspelt = append(misspelt, meant)
		case !field.Exists.Has(r.minor):
			r.otherVersion(field)
		default:
			isStatus := key == "status" && field.Type.Shape == kube.Struct
			r.inStatus = wasInStatus || isStatus
			r.value(field.Type, value)
		}
		r.pop()
	}
	r.owners = r.owners[:len(r.owners)-1]
	r.inStatus = wasInStatus
	if r.inStatus {
		return
	}
	for _, field := range t.Fields {
		isRequired := field.Required && field.Exists.Has(r.minor)
		if isRequired && isUnset(field, fields[field.Name]) && !slices.Contains(misspelt, field.Name) {
			r.required(r.at(field.Name))
		}
	}
	// The rules would read ciphertext in place of an encrypted object's values.
	if len(r.findings) == before && r.object.Encrypted == nil {
		r.rules(t.Name, fields)
	}
}

// atSOPSMetadata reports whether the current field is the one that SOPS adds to an object.
func (r *report) atSOPSMetadata() bool {
	return r.object.Encrypted != nil && len(r.path) == 1 && r.path[0].Key == "sops"
}

// isUnset reports whether a field is null or empty. An empty value of the wrong
// type counts as set, because it already has an error for its type.
func isUnset(field *kube.Field, value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case string:
		return value == "" && field.Type.Shape == kube.String
	case []any:
		return len(value) == 0 && field.Type.Shape == kube.List
	}
	return false
}

// isEmpty reports whether value is null, "" or a list without items.
func isEmpty(value any) bool {
	if list, isList := value.([]any); isList {
		return len(list) == 0
	}
	return value == nil || value == ""
}

// required reports that the field at path is missing or empty.
func (r *report) required(path manifest.Path) *finding {
	if _, present := path.Get(r.object.Fields); present {
		return r.invalid(path, "must not be empty")
	}
	return r.invalid(path, "is required")
}

func (r *report) list(t *kube.Type, items []any) {
	for i, item := range items {
		r.pushIndex(i)
		// The server reads a null item as an empty struct, which may lack required fields.
		if item == nil && t.Elem.Shape == kube.Struct {
			item = map[string]any{}
		}
		r.value(t.Elem, item)
		r.pop()
	}
	mustBeDistinct := t.Set || t.Keys != nil
	if len(items) > 1 && mustBeDistinct && !r.inStatus {
		r.distinct(r.path, items, t.Keys)
	}
}

// distinct reports each item of the list at path that has the same keys as an
// earlier item. Without keys, it compares whole items. Server-side apply refuses
// a list with such repeats.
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
			r.errorf(code.InvalidField, at.Key(keys[0]), "%s has the same %s as item %d: %s", at, strings.Join(keys, " and "), first, id).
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
			text = "TCP" // No other key of a list has a default.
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

// scalarText returns a whole number or a string as text. It returns false for
// any other value, and for "".
func scalarText(value any) (string, bool) {
	if number, ok := value.(int64); ok {
		return strconv.FormatInt(number, 10), true
	}
	text, _ := value.(string)
	return text, text != ""
}

// text checks a string's contents, and reports whether t allows a string at all.
func (r *report) text(t *kube.Type, text string) (fits bool) {
	switch t.Shape {
	case kube.String:
		if t.Enum != nil && text != "" && !r.inStatus && !slices.Contains(t.Enum, text) {
			r.notAmong(r.at(), text, t.Enum).warnIf(r.isVersionUnknown())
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

// notAmong reports that the text at path is none of the choices.
func (r *report) notAmong(path manifest.Path, text string, choices []string) *finding {
	return r.invalid(path, "cannot be %q", text).hint("%s", diag.Suggest(text, choices, "use "+oneOf(choices)))
}

// integer checks a whole number's range, and reports whether t allows a number at all.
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

// wrongType reports a value of the wrong type. The message never shows the
// value, which may be a secret.
func (r *report) wrongType(path manifest.Path, want kube.Shape, value any) {
	wantsInteger := want == kube.Int32 || want == kube.Int64
	got := manifest.TypeName(value)
	_, isFraction := value.(float64)
	if isFraction && (wantsInteger || want == kube.IntOrString) {
		got = "a fraction"
	}
	f := r.invalid(path, "must be %s, not %s", describe(want), got)

	switch value := value.(type) {
	case nil:
		f.hint("give it a value or remove it: Flux applies server-side, which refuses null in a custom resource")
	case bool, int64, float64:
		if want != kube.String {
			return
		}
		isLabelOrAnnotation := len(path) == 3 && path[0].Key == "metadata" && !path[2].IsIndex
		if isLabelOrAnnotation {
			f.hint("put it in quotes; as it is, Flux would drop all of the object's %s", path[1].Key)
		} else {
			f.hint("put it in quotes")
		}
	case string:
		_, err := strconv.ParseFloat(value, 64)
		isQuotedNumber := err == nil && (wantsInteger || want == kube.Number)
		isQuotedBool := want == kube.Bool && (value == "true" || value == "false")
		if isQuotedNumber || isQuotedBool {
			f.hint("remove the quotes")
		}
	}
}

// describe names a shape for a message.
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
