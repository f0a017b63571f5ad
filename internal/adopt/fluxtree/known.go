package fluxtree

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// knownFields returns the fields whose effect this package follows, or knows to be none, for each map within
// a spec that decides what is applied. A field of an older or a newer Flux could change objects unseen.
func knownFields(kind manifest.GroupKind) map[string]string {
	if kind == KustomizationKind() {
		return map[string]string{
			"spec": "buildMetadata commonMetadata components decryption deletionPolicy dependsOn force healthCheckExprs healthChecks ignore " +
				"ignoreMissingComponents images interval kubeConfig namePrefix nameSuffix patches path postBuild prune retryInterval " +
				"serviceAccountName sourceRef suspend targetNamespace timeout validation wait",
			"spec.postBuild": "substitute substituteFrom substituteStrategy",
		}
	}
	return map[string]string{
		"spec": "chart chartRef commonMetadata dependsOn driftDetection healthCheckExprs install interval kubeConfig maxHistory " +
			"persistentClient postRenderStrategy postRenderers releaseName rollback serviceAccountName storageNamespace suspend " +
			"targetNamespace test timeout uninstall upgrade values valuesFrom waitStrategy",
		"spec.chart.spec":              "chart ignoreMissingValuesFiles interval reconcileStrategy sourceRef valuesFiles verify version",
		"spec.postRenderers":           "kustomize",
		"spec.postRenderers.kustomize": "images patches",
		"spec.valuesFrom":              "kind literal name optional targetPath valuesKey",
	}
}

// unknownField returns the path of the first field of a Kustomization or a HelmRelease that is not known, or "".
func unknownField(o *manifest.Object) string {
	known := knownFields(o.GroupKind())
	unknown := ""
	manifest.Walk(o.Fields, func(at manifest.Path, value any) {
		var keys []string
		for _, segment := range at {
			if !segment.IsIndex {
				keys = append(keys, segment.Key)
			}
		}
		names, isListed := known[strings.Join(keys, ".")]
		for _, key := range slices.Sorted(maps.Keys(manifest.MapAt(value))) {
			if isListed && unknown == "" && !slices.Contains(strings.Fields(names), key) {
				unknown = at.Key(key).String()
			}
		}
	})
	return unknown
}
