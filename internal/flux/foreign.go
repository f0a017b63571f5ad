package flux

import (
	"cmp"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// foreignDependencies returns the entries of the instance's flux.dependsOn, which name
// Kustomizations that platen does not generate. Only the first stage has them, because
// the later stages wait for that one.
func (n *Node) foreignDependencies() []any {
	if !n.isFirst {
		return nil
	}
	return manifest.ListAt(n.Instance.Flux.Spec.Fields, "dependsOn")
}

// checkForeignDependencies refuses an entry of flux.dependsOn that names a generated
// Kustomization. The graph would lack that edge, and so could miss a cycle.
func (g *Graph) checkForeignDependencies() diag.List {
	type name struct{ namespace, name string }
	generated := make(map[name]*Node, len(g.Nodes))
	for _, node := range g.Nodes {
		generated[name{node.Instance.Flux.Namespace, node.Name()}] = node
	}
	var problems diag.List
	for _, node := range g.Nodes {
		for i, entry := range node.foreignDependencies() {
			position := node.locate(manifest.Keys("spec", "dependsOn").Index(i))
			named := name{cmp.Or(manifest.TextAt(entry, "namespace"), node.Instance.Flux.Namespace), manifest.TextAt(entry, "name")}
			if other := generated[named]; other != nil {
				problems.Add(diag.Errorf(code.InvalidSetting, position, "flux.dependsOn names %s, which platen generates", named.name).
					At(node.Instance.Address.String()).WithHint("write dependsOn: [%q] on the instance, outside flux", other.Instance.Address.Local()))
			}
		}
	}
	return problems
}
