package flux

import (
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// LeavesAlone reports whether the user has told Flux not to correct a field of a live
// object, by a directive on the object or by ignore in the instance's settings.
func LeavesAlone(settings spec.Flux, o *manifest.Object, field manifest.Path) bool {
	if Directs(o.Fields, "ssa", "IfNotPresent") || Directs(o.Fields, "ssa", "Ignore") || Directs(o.Fields, "reconcile", "disabled") {
		return true
	}
	for _, rule := range manifest.ListAt(settings.Spec.Fields, "ignore") {
		covers := func(ignored string) bool { return strings.HasPrefix(field.Pointer()+"/", ignored+"/") }
		if slices.ContainsFunc(manifest.TextsAt(rule, "paths"), covers) && selects(manifest.MapAt(rule, "target"), o) {
			return true
		}
	}
	return false
}

// selects reports whether the target of an ignore rule picks an object. Unlike
// platen's own targets, Flux's hold regular expressions.
func selects(target map[string]any, o *manifest.Object) bool {
	id := o.ID()
	for key, value := range map[string]string{"group": id.Group, "version": o.Version(), "kind": id.Kind, "name": id.Name, "namespace": id.Namespace} {
		pattern := manifest.TextAt(target, key)
		if pattern == "" {
			continue
		}
		matches, err := regexp.MatchString("^(?:"+pattern+")$", value)
		if err != nil || !matches {
			return false
		}
	}
	labels, err := manifest.ParseSelector(manifest.TextAt(target, "labelSelector"))
	if err != nil {
		return false
	}
	annotations, err := manifest.ParseSelector(manifest.TextAt(target, "annotationSelector"))
	if err != nil {
		return false
	}
	return manifest.Target{Labels: labels, Annotations: annotations}.Matches(o)
}
