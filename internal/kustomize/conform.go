package kustomize

import (
	"maps"
	"reflect"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// conform checks data against one of Kustomize's Go types. Kustomize itself would
// report one mistake at a time, and without a line. Kustomize ignores nulls and
// the case of keys, so conform returns a copy with no nulls and properly cased keys.
func (p *plan) conform(value any, kind reflect.Type, at site) any {
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	switch value := value.(type) {
	case map[string]any:
		if kind.Kind() == reflect.Struct || kind.Kind() == reflect.Map {
			return p.conformFields(value, kind, at)
		}
	case []any:
		if kind.Kind() == reflect.Slice {
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = p.conform(item, kind.Elem(), at.index(i))
			}
			return list
		}
	case string:
		if kind.Kind() == reflect.String {
			return value
		}
	case bool:
		if kind.Kind() == reflect.Bool {
			return value
		}
	case int64:
		if describe(kind) == wholeNumber {
			return value
		}
	}
	hint := "the Kustomize reference describes each field"
	if kind.Kind() == reflect.String && value != nil && isScalar(value) {
		hint = "put it in quotes"
	}
	name := "a kustomization"
	if len(at.path) > 0 {
		name = at.path.String()
	}
	p.problems.Add(at.errorf(code.InvalidKustomization, "%s must be %s, not %s", name, describe(kind), manifest.TypeName(value)).WithHint("%s", hint))
	return nil
}

const wholeNumber = "a whole number"

// describe names a Go type of Kustomize for a message.
func describe(kind reflect.Type) string {
	switch kind.Kind() {
	case reflect.Struct, reflect.Map:
		return "a map"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "a boolean"
	}
	return wholeNumber
}

// conformFields is conform for a Go map or struct.
func (p *plan) conformFields(fields map[string]any, kind reflect.Type, at site) map[string]any {
	conformed := make(map[string]any, len(fields))
	if kind.Kind() == reflect.Map {
		for _, key := range sortedKeys(fields) {
			if fields[key] == nil {
				conformed[key] = "" // Kustomize reads a null label or annotation as "".
			} else {
				conformed[key] = p.conform(fields[key], kind.Elem(), at.key(key))
			}
		}
		return conformed
	}
	known := jsonFields(kind)
	names := sortedKeys(known)
	for _, key := range sortedKeys(fields) {
		name := properCase(key, names)
		_, hasProperKey := fields[name]
		repeatsProperKey := hasProperKey && name != key
		if known[name] == nil || repeatsProperKey {
			p.problems.Add(at.key(key).errorf(code.InvalidKustomization, "unknown kustomization field %s", at.path.Key(key)).
				WithHint("%s", diag.Suggest(key, names, "the fields here are "+strings.Join(names, ", "))))
		} else if fields[key] != nil {
			conformed[name] = p.conform(fields[key], known[name], at.key(key))
		}
	}
	return conformed
}

// properCase returns the name that differs from key at most in case, or else key.
func properCase(key string, names []string) string {
	for _, name := range names {
		if strings.EqualFold(key, name) {
			return name
		}
	}
	return key
}

// jsonFields returns the types of a struct's fields by JSON name, including the
// fields of embedded structs.
func jsonFields(kind reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range kind.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}
