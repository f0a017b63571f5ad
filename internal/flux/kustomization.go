package flux

import (
	"path"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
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
		// Flux defaults these two from interval, and would leave a failure alone for that long.
		"retryInterval": "1m",
		"timeout":       "5m",
		"prune":         true,
		"sourceRef":     map[string]any{"kind": "GitRepository", "name": "flux-system"},
	}, settings)
	fields["path"] = "./" + path.Join(instance.Flux.Path, tree.StageDir(instance.Address, n.Stage))
	fields["wait"] = n.wait
	delete(fields, "healthChecks")
	if n.healthChecks != nil {
		fields["healthChecks"] = n.healthChecks
	}
	if fields["suspend"] == false {
		// With suspend: false in git, the parent Kustomization would undo every `flux suspend`.
		delete(fields, "suspend")
	}
	if fields["decryption"] != nil {
		fields = manifest.With(fields, "sops", "decryption", "provider")
	}
	delete(fields, "dependsOn")
	dependsOn := append(n.dependsOn(), n.foreignDependencies()...)
	if len(dependsOn) > 0 {
		fields["dependsOn"] = dependsOn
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

// locate finds the line of the platform that set a field of the Kustomization.
func (n *Node) locate(field manifest.Path) diag.Position {
	if len(field) > 1 && field[0].Key == "spec" {
		return n.Instance.Flux.Spec.Locate(field[1:]).Or(n.Instance.Position)
	}
	return n.Instance.Position
}
