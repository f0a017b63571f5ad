package check

import (
	_ "embed" // for the schema
	"encoding/json"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// fluxSchema stands in for Flux's CRD where a cluster supplies none.
//
//go:embed flux.yaml
var fluxSchema []byte

// fluxKey holds all that decides whether a schema accepts a Kustomization.
type fluxKey struct{ digest, apiVersion, settings string }

// Flux checks a generated Flux Kustomization against the cluster's CRD or, if
// crd has none, against a schema of platen's own.
func (c *Checker) Flux(o *manifest.Object, cluster *spec.Cluster, crd func(manifest.GroupKind) (manifest.CRD, bool)) diag.List {
	definition, _ := crd(o.GroupKind())
	if definition.Digest == "" {
		definition = manifest.CRD{Digest: "built-in", Versions: []string{"v1"}, Definition: builtinFlux}
	}
	r := newReport(cluster)
	// Without the name, a wrong setting that many instances share is reported once.
	r.begin(o, "Flux Kustomization")
	r.metadata()
	// Thousands of Kustomizations differ only in path and dependsOn, which platen
	// fills in itself. The other settings are validated once for all of them.
	shared := manifest.Without(manifest.MapAt(o.Fields, "spec"), "path")
	shared = manifest.Without(shared, "dependsOn")
	settings, err := json.Marshal(shared)
	key := fluxKey{definition.Digest, o.APIVersion(), string(settings)}
	isSound := func() bool {
		trial := newReport(cluster)
		trial.begin(o, "")
		c.custom(trial, definition)
		return len(trial.findings) == 0 && len(trial.general) == 0
	}
	if err != nil || !c.soundFlux.Do(key, isSound) {
		// Validate again, to find the problems at this Kustomization's own lines.
		c.custom(r, definition)
	}
	return r.problems()
}

// builtinFlux returns fluxSchema as a CRD.
func builtinFlux() (*manifest.Object, error) {
	documents, problems := manifest.Parse("flux.yaml", fluxSchema)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	fields, _ := documents[0].Value.(map[string]any)
	return &manifest.Object{Fields: fields}, nil
}
