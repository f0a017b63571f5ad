package flux

import (
	"strings"

	"platen.dev/platen/internal/manifest"
)

// PruneKey is the annotation or label by which an object tells Flux to keep it.
const PruneKey = "kustomize.toolkit.fluxcd.io/prune"

// Protect keeps Flux from pruning an object whose deletion would lose data,
// unless the object says otherwise itself.
func Protect(o *manifest.Object) *manifest.Object {
	kind := o.GroupKind()
	holdsData := o.IsCRD() || o.IsNamespace() ||
		kind.Group == "" && (kind.Kind == "PersistentVolume" || kind.Kind == "PersistentVolumeClaim")
	if !holdsData && !isKept(o) || hasKey(o, PruneKey) {
		return o
	}
	return o.Changed(manifest.With(o.Fields, "disabled", "metadata", "annotations", PruneKey), "prune protection", nil)
}

// isKept reads the annotation as leniently as Helm does.
func isKept(o *manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotation("helm.sh/resource-policy")), "keep")
}

func hasKey(o *manifest.Object, key string) bool {
	return manifest.Dig(o.Fields, "metadata", "annotations", key) != nil || manifest.Dig(o.Fields, "metadata", "labels", key) != nil
}
