package flux

import (
	"regexp"

	"platen.dev/platen/internal/manifest"
)

// IgnoredPaths returns the JSON pointers of the fields that Flux leaves as they
// are in a live object. The rules are the spec.ignore of its Kustomization.
func IgnoredPaths(rules []any, o *manifest.Object) []string {
	var pointers []string
	for _, rule := range rules {
		if isTargeted(o, manifest.MapAt(rule, "target")) {
			pointers = append(pointers, manifest.TextsAt(rule, "paths")...)
		}
	}
	return pointers
}

// isTargeted reads a target as Flux does: with regular expressions.
func isTargeted(o *manifest.Object, target map[string]any) bool {
	names := map[string]string{
		"group": o.GroupKind().Group, "version": o.Version(), "kind": o.Kind(), "name": o.Name(), "namespace": o.Namespace(),
	}
	for key, name := range names {
		pattern := manifest.TextAt(target, key)
		if pattern == "" {
			continue
		}
		if matches, err := regexp.MatchString("^(?:"+pattern+")$", name); err != nil || !matches {
			return false
		}
	}
	for key, field := range map[string]string{"labelSelector": "labels", "annotationSelector": "annotations"} {
		entries := map[string]string{}
		for name, value := range manifest.MapAt(o.Fields, "metadata", field) {
			entries[name] = manifest.TextAt(value)
		}
		selector, err := manifest.ParseSelector(manifest.TextAt(target, key))
		if err != nil || !selector.Matches(entries) {
			return false
		}
	}
	return true
}
