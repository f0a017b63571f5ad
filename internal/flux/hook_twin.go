package flux

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// MergeTwins returns one object for two with the same ID, if at least one is a
// hook and one object can do the work of both. Under Helm the two take turns: the
// hook serves the hook Jobs, and is deleted before its twin is created.
func MergeTwins(a, b *manifest.Object) (*manifest.Object, bool) {
	_, runsPods := workload.TemplateOf(a)
	if (a.Hook == nil && b.Hook == nil) || runsPods {
		return nil, false
	}
	early, late := a, b
	if hookStage(b.Hook) < hookStage(a.Hook) {
		early, late = b, a
	}
	// The object that is no hook is the one that stays under Helm, so its fields count.
	kept, dropped := early, late
	if late.Hook == nil {
		kept, dropped = late, early
	}
	if !standsInFor(kept, dropped) {
		return nil, false
	}
	if hookStage(early.Hook) == spec.Pre {
		return withHook(kept, *early.Hook), true
	}
	return kept, true
}

// standsInFor reports whether kept has the content of dropped, and all of its
// annotations but those for the tools that install charts.
func standsInFor(kept, dropped *manifest.Object) bool {
	tools := []string{"helm.sh/", "argocd.argoproj.io/"}
	for key, value := range manifest.MapAt(dropped.Fields, "metadata", "annotations") {
		isForTool := slices.ContainsFunc(tools, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		if !isForTool && !manifest.Equal(value, manifest.Dig(kept.Fields, "metadata", "annotations", key)) {
			return false
		}
	}
	return manifest.Equal(manifest.Without(kept.Fields, "metadata"), manifest.Without(dropped.Fields, "metadata"))
}
