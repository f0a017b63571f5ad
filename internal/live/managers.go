package live

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/manifest"
)

// fieldSet is a set of fields in the form of metadata.managedFields: a tree with
// the keys f:NAME for a field, k:KEYS or v:VALUE for a list item, and . for itself.
type fieldSet = map[string]any

func isFluxApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == fluxManager && entry.Operation == metav1.ManagedFieldsOperationApply
}

// isManualChange reports whether Flux takes over this manager's fields before it
// applies. That is how Flux removes what someone has added with kubectl.
func isManualChange(entry metav1.ManagedFieldsEntry) bool {
	if entry.Subresource != "" {
		return false
	}
	if strings.HasPrefix(entry.Manager, "kubectl") {
		return true
	}
	isUpdate := entry.Operation == metav1.ManagedFieldsOperationUpdate
	return isUpdate && (strings.HasPrefix(entry.Manager, "before-first-apply") || strings.HasPrefix(entry.Manager, fluxManager))
}

// splitFields returns the fields of the managers that match, and those of the rest.
func splitFields(entries []metav1.ManagedFieldsEntry, matches func(metav1.ManagedFieldsEntry) bool) (matched, rest fieldSet) {
	for _, entry := range entries {
		if entry.FieldsV1 == nil {
			continue
		}
		raw, _ := entry.FieldsV1.MarshalJSON()
		value, _ := manifest.FromJSON(raw)
		set, _ := value.(fieldSet)
		if matches(entry) {
			matched = manifest.Merge(matched, set)
		} else {
			rest = manifest.Merge(rest, set)
		}
	}
	return matched, rest
}

// withoutFields returns value without what is in dropped and not in kept.
func withoutFields(value any, dropped, kept fieldSet) any {
	if len(dropped) == 0 {
		return value
	}
	reduce := func(key string, inner any) (any, bool) {
		below, isDropped := dropped[key].(fieldSet)
		keptBelow, isKept := kept[key].(fieldSet)
		coversWholeField := len(below) == 0 || below["."] != nil
		if isDropped && !isKept && coversWholeField {
			return nil, false
		}
		return withoutFields(inner, below, keptBelow), true
	}
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, inner := range value {
			if inner, stays := reduce("f:"+name, inner); stays {
				fields[name] = inner
			}
		}
		return fields
	case []any:
		items := make([]any, 0, len(value))
		for _, item := range value {
			if item, stays := reduce(keyOfItem(item, dropped), item); stays {
				items = append(items, item)
			}
		}
		return slices.Clip(items)
	}
	return value
}

// keyOfItem returns the key under which a set has a list item, or "".
func keyOfItem(item any, set fieldSet) string {
	for key := range set {
		form, text, _ := strings.Cut(key, ":")
		wanted, err := manifest.FromJSON([]byte(text))
		if err != nil {
			continue
		}
		isSameValue := form == "v" && manifest.Equal(wanted, item)
		hasSameKeys := form == "k" && manifest.Equal(wanted, trimmedTo(item, wanted))
		if isSameValue || hasSameKeys {
			return key
		}
	}
	return ""
}

// trimmedTo returns the part of value that model has too.
func trimmedTo(value, model any) any {
	switch value := value.(type) {
	case map[string]any:
		if model, ok := model.(map[string]any); ok {
			fields := map[string]any{}
			for key, inner := range model {
				if own, has := value[key]; has {
					fields[key] = trimmedTo(own, inner)
				}
			}
			return fields
		}
	case []any:
		if model, ok := model.([]any); ok && len(model) == len(value) {
			items := make([]any, len(value))
			for i := range value {
				items[i] = trimmedTo(value[i], model[i])
			}
			return items
		}
	}
	return value
}
