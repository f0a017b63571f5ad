package diff_test

import (
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

func TestSkippingProtectsOnlyWhenLive(t *testing.T) {
	for key, value := range map[string]string{"reconcile": "disabled", "ssa": "Ignore"} {
		removed := diff.Object{Address: spec.Address{Cluster: "prod", Name: "web"}, Object: &manifest.Object{Fields: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": map[string]any{"name": "a", "annotations": map[string]any{"kustomize.toolkit.fluxcd.io/" + key: value}},
		}}}
		for isLive, want := range map[bool]diff.RiskKind{true: diff.RiskKeep, false: diff.RiskDelete} {
			risks := diff.Compare(diff.Input{Before: []diff.Object{removed}, IsLive: isLive}, diff.Options{}).Risks
			if len(risks) != 1 || risks[0].Kind != want {
				t.Errorf("%s, live %t: got %v, want one %s", key, isLive, risks, want)
			}
		}
	}
}
