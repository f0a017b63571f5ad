package manifest

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Decode reads the objects of a YAML or JSON file, with lists flattened. Each
// has an apiVersion and a kind. Names are not checked: a patch may yet add one.
func Decode(file string, data []byte) ([]*Object, diag.List) {
	documents, problems := Parse(file, data)
	var objects []*Object
	for _, document := range documents {
		if document.SecondObject.IsValid() {
			problem := diag.Errorf(code.InvalidYAML, document.SecondObject, "one document holds two objects, and the first would be lost")
			return nil, diag.List{problem.WithHint("put --- between them")}
		}
		found, more := Objects(document.Value, file, document.Locate)
		objects = append(objects, found...)
		problems.Add(more...)
	}
	if slices.ContainsFunc(objects, (*Object).HasSOPS) {
		encrypted := &EncryptedFile{Data: data, Objects: len(objects)}
		for _, object := range objects {
			object.Encrypted = encrypted
		}
	}
	return objects, problems
}

// HasSOPS reports whether the object is encrypted, by the sign that Flux uses.
func (o *Object) HasSOPS() bool { return o.Text("sops", "mac") != "" }

// IsCiphertext reports whether value is what SOPS puts in place of one.
func IsCiphertext(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, "ENC[")
}

// Objects returns the object that value is, or the objects of a list kind.
func Objects(value any, source string, locate Locator) ([]*Object, diag.List) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, diag.List{diag.Errorf(code.NotAnObject, locate(nil), "expected a Kubernetes object, found %s", TypeName(value)).
			WithHint("each document is a map with apiVersion, kind and metadata; separate documents with ---")}
	}
	object := &Object{Fields: fields, Source: source, Origin: locate}
	if items, ok := object.listItems(); ok {
		return flatten(object, items)
	}
	for _, key := range []string{"kind", "apiVersion"} {
		if object.Text(key) == "" {
			return nil, diag.List{diag.Errorf(code.NotAnObject, locate(Keys(key)), "expected a Kubernetes object, but %s is missing or not text", key).
				WithHint("every object has apiVersion, kind and metadata.name")}
		}
	}
	return []*Object{object}, nil
}

// listItems returns the items of a list kind, and whether the object is a list.
// A custom kind such as AccessList is not: it has a name, or a spec and no items.
func (o *Object) listItems() ([]any, bool) {
	value, hasItems := o.Fields["items"]
	items, isList := value.([]any)
	if !isList && value != nil {
		return nil, false
	}
	group := o.GroupKind().Group
	if o.Kind() == "List" && group == "" {
		return items, true
	}
	if !strings.HasSuffix(o.Kind(), "List") {
		return nil, false
	}
	isNamed := o.Name() != ""
	if hasItems {
		isCustomGroup := strings.Contains(group, ".")
		return items, !isNamed || !isCustomGroup
	}
	return nil, !isNamed && o.Fields["spec"] == nil
}

// flatten returns the objects among the items of a list kind.
func flatten(list *Object, items []any) (objects []*Object, problems diag.List) {
	for i, item := range items {
		// The API server leaves the type out of the items of a typed list.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.Kind() != "List" {
			item = Merge(fields, map[string]any{"apiVersion": list.APIVersion(), "kind": strings.TrimSuffix(list.Kind(), "List")})
		}
		if item == nil {
			continue
		}
		found, more := Objects(item, list.Source, func(path Path) diag.Position {
			return list.Origin(append(Keys("items").Index(i), path...))
		})
		objects = append(objects, found...)
		problems.Add(more...)
	}
	return objects, problems
}
