package flux

import (
	"path"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// APIVersion is that of the generated Kustomizations.
const APIVersion = "kustomize.toolkit.fluxcd.io/v1"

// Kustomization returns the node's Flux object.
func (n *Node) Kustomization() *manifest.Object {
	instance := n.Instance
	settings := instance.Flux.Spec.Fields
	fields := manifest.Merge(map[string]any{
		"interval": "10m",
		// Flux would take both from interval, and sit out a failure that long.
		"retryInterval": "1m",
		"timeout":       "5m",
		"prune":         true,
		// Flux ignores healthChecks where wait is set.
		"wait":      !instance.Address.IsSetup() && (settings["healthChecks"] == nil || n.Stage != spec.Main),
		"sourceRef": map[string]any{"kind": "GitRepository", "name": "flux-system"},
	}, settings)
	fields["path"] = "./" + path.Join(instance.Flux.Path, tree.StageDir(instance.Address, n.Stage))
	if n.Stage != spec.Main {
		// They would wait for objects that only a later stage applies.
		delete(fields, "healthChecks")
	}
	if fields["suspend"] == false {
		// The parent would undo every `flux suspend`.
		delete(fields, "suspend")
	}
	if fields["decryption"] != nil {
		fields = manifest.With(fields, "sops", "decryption", "provider")
	}
	if len(n.DependsOn) > 0 {
		fields["dependsOn"] = n.dependsOn()
	}
	return &manifest.Object{
		Fields: map[string]any{
			"apiVersion": APIVersion,
			"kind":       "Kustomization",
			"metadata":   map[string]any{"name": n.Name(), "namespace": instance.Flux.Namespace},
			"spec":       fields,
		},
		Source: instance.Address.String(),
		Origin: n.locate,
	}
}

func (n *Node) dependsOn() []any {
	references := make([]any, len(n.DependsOn))
	for i, edge := range n.DependsOn {
		reference := map[string]any{"name": edge.To.Name()}
		if namespace := edge.To.Instance.Flux.Namespace; namespace != n.Instance.Flux.Namespace {
			reference["namespace"] = namespace
		}
		references[i] = reference
	}
	return references
}

func (n *Node) locate(field manifest.Path) diag.Position {
	if len(field) > 1 && field[0].Key == "spec" {
		return n.Instance.Flux.Spec.Locate(field[1:]).Or(n.Instance.Position)
	}
	return n.Instance.Position
}
