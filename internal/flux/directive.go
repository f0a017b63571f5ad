package flux

import (
	"strings"

	"platen.dev/platen/internal/manifest"
)

// DirectivePrefix starts the key of every directive. A directive is an
// instruction to Flux on one object, such as "prune: disabled". Flux reads it
// from the object's labels and annotations alike.
const DirectivePrefix = "kustomize.toolkit.fluxcd.io/"

// HasDirective reports whether an object sets the named directive to any value.
func HasDirective(fields map[string]any, name string) bool {
	annotation := manifest.Dig(fields, "metadata", "annotations", DirectivePrefix+name)
	label := manifest.Dig(fields, "metadata", "labels", DirectivePrefix+name)
	return annotation != nil || label != nil
}

// Directs reports whether an object sets the named directive to value.
// Like Flux, it ignores the case of the value.
func Directs(fields map[string]any, name, value string) bool {
	annotation := manifest.TextAt(fields, "metadata", "annotations", DirectivePrefix+name)
	label := manifest.TextAt(fields, "metadata", "labels", DirectivePrefix+name)
	return strings.EqualFold(annotation, value) || strings.EqualFold(label, value)
}

// IsSkipped reports whether an object tells Flux never to apply it.
func IsSkipped(fields map[string]any) bool {
	return Directs(fields, "reconcile", "disabled") || Directs(fields, "ssa", "Ignore")
}
