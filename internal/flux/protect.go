package flux

import (
	"strings"

	"platen.dev/platen/internal/manifest"
)

// PruneKey is the annotation or label by which an object tells Flux to keep it.
const PruneKey = DirectivePrefix + "prune"

// Protect keeps Flux from pruning an object whose deletion would lose data,
// unless the object says otherwise itself.
func Protect(o *manifest.Object) *manifest.Object {
	needsProtection := holdsData(o) || isKeptByHelm(o)
	if !needsProtection || HasDirective(o.Fields, "prune") {
		return o
	}
	return o.Changed(manifest.With(o.Fields, "disabled", "metadata", "annotations", PruneKey), "prune protection", nil)
}

// holdsData reports whether deleting the object also deletes other objects or a volume.
func holdsData(o *manifest.Object) bool {
	kind := o.GroupKind()
	isVolume := kind.Group == "" && (kind.Kind == "PersistentVolume" || kind.Kind == "PersistentVolumeClaim")
	return isVolume || o.IsCRD() || o.IsNamespace()
}

// isKeptByHelm reports whether Helm would keep the object on an uninstall.
// Like Helm, it ignores case and surrounding space.
func isKeptByHelm(o *manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotation("helm.sh/resource-policy")), "keep")
}
