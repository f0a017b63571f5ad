package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// applyJSON applies the operations one by one, to know which of them failed.
func applyJSON(object *manifest.Object, step string, patch spec.Patch) (*manifest.Object, diag.List) {
	document, err := json.Marshal(object.Fields)
	if err != nil {
		return object, diag.From(err, patch.Position)
	}
	for _, operation := range patch.JSON {
		next, err := applyOperation(document, operation)
		if err != nil {
			what, hint := explainOperation(document, operation, err)
			return object, diag.List{diag.Errorf(code.PatchFailed, operation.Position.Or(patch.Position),
				"%s on %s: cannot %s %s: %s", step, object, operation.Op, operation.Path, what).WithHint("%s", hint)}
		}
		document = next
	}
	value, err := manifest.FromJSON(document)
	result := manifest.Object{Fields: manifest.MapAt(value)}
	if err != nil || result.Kind() == "" || result.APIVersion() == "" {
		return object, diag.List{diag.Errorf(code.NotAnObject, patch.Position, "%s on %s: the result has no apiVersion or kind", step, object).
			WithHint("to leave an object out, use exclude")}
	}
	return changed(object, result.Fields, step, func(path manifest.Path) diag.Position {
		return lastOperationOn(path, patch.JSON).Or(patch.Position)
	})
}

var errNotPointer = errors.New("not a JSON pointer")

func applyOperation(document []byte, operation spec.Operation) (result []byte, err error) {
	defer recoverInto(&err)
	fields := map[string]any{"op": operation.Op, "path": operation.Path, "value": operation.Value}
	if takesFrom(operation) {
		fields["from"] = operation.From
	}
	// The library skips whatever stands before the first slash.
	badPath := operation.Path != "" && !strings.HasPrefix(operation.Path, "/")
	badFrom := takesFrom(operation) && !strings.HasPrefix(operation.From, "/")
	if badPath || badFrom {
		return nil, errNotPointer
	}
	encoded, err := json.Marshal([]any{fields})
	if err != nil {
		return nil, err
	}
	decoded, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	result, err = decoded.ApplyWithOptions(document, &jsonpatch.ApplyOptions{})
	// Each copy operation can double the size of the document.
	if len(result) > source.MaxFileSize {
		return nil, errors.New("too large")
	}
	return result, err
}

func takesFrom(operation spec.Operation) bool {
	return operation.Op == "move" || operation.Op == "copy"
}

// explainOperation says why an operation failed. The library's own text is not
// used, because it may quote a secret.
func explainOperation(document []byte, operation spec.Operation, err error) (what, hint string) {
	if errors.Is(err, errNotPointer) {
		return "path and from must start with /", "write a JSON pointer, such as /spec/ports/0/name"
	}
	value, _ := manifest.FromJSON(document)
	if takesFrom(operation) {
		what, hint = explainMissing(value, pointerKeys(operation.From))
		if what != "" {
			return what, hint
		}
	}
	what, hint = explainMissing(value, pointerKeys(operation.Path))
	if what != "" {
		return what, hint
	}
	if errors.Is(err, jsonpatch.ErrTestFailed) {
		return "the object has another value", "`platen show` prints the objects"
	}
	return "the operation does not fit the object", "RFC 6902 describes the operations"
}

// explainMissing describes the first of a pointer's keys that value lacks. It
// returns "" if the whole pointer exists.
func explainMissing(value any, keys []string) (what, hint string) {
	var path manifest.Path
	for i, key := range keys {
		switch container := value.(type) {
		case map[string]any:
			inner, ok := container[key]
			path = path.Key(key)
			if !ok {
				return path.String() + " does not exist", missingKeyHint(container, keys[i:])
			}
			value = inner
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(container) {
				return fmt.Sprintf("%s has no item %s (its length is %d)", path, key, len(container)),
					"items count from 0; to append one, add at the index -"
			}
			path = path.Index(index)
			value = container[index]
		default:
			return fmt.Sprintf("%s is %s", path, manifest.TypeName(value)), "set it as a whole, or use a merge patch"
		}
	}
	return "", ""
}

// missingKeyHint returns the hint for a pointer whose remaining keys, rest, are not in fields.
func missingKeyHint(fields map[string]any, rest []string) string {
	// A key such as example.com/name falls apart if its slash is not escaped.
	looksLikeOneKey := fields[strings.Join(rest, "/")] != nil || strings.Contains(rest[0], ".")
	if len(rest) > 1 && looksLikeOneKey {
		return "write a / within a key as ~1: " + strings.Join(rest, "~1")
	}
	return diag.Suggest(rest[0], sortedKeys(fields), "only add makes a field, and only in a map that exists; a merge patch makes the maps on the way")
}

// pointerKeys splits a JSON pointer into its unescaped keys.
func pointerKeys(pointer string) []string {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return keys
}

// lastOperationOn finds the last operation on the field at path, or above or below it.
func lastOperationOn(path manifest.Path, operations []spec.Operation) diag.Position {
	for _, operation := range slices.Backward(operations) {
		writesField := operation.Op != "test" && overlaps(operation.Path, path)
		movesFieldAway := operation.Op == "move" && overlaps(operation.From, path)
		if writesField || movesFieldAway {
			return operation.Position
		}
	}
	return diag.Position{}
}

// overlaps reports whether a pointer names the field at path, or a field above or below it.
func overlaps(pointer string, path manifest.Path) bool {
	keys := pointerKeys(pointer)
	for i := range min(len(keys), len(path)) {
		if !namesSegment(keys[i], path[i]) {
			return false
		}
	}
	return true
}

// namesSegment reports whether a pointer's key can mean a segment. The key "-"
// appends to a list, so it can mean any index.
func namesSegment(key string, segment manifest.Segment) bool {
	if segment.IsIndex {
		return key == "-" || key == strconv.Itoa(segment.Index)
	}
	return key == segment.Key
}

// recoverInto turns a library's panic into an error. Defer it directly, because
// recover has no effect in a nested call.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
