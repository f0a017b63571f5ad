package load

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"platen.dev/platen/internal/diag/code"
)

// checkFluxDependencies refuses an entry of flux.dependsOn that no Kustomization can
// match. Flux would accept it, and wait for ever.
func (d *decoder) checkFluxDependencies(n *node) {
	for _, entry := range n.items() {
		name := entry.get("name")
		if len(validation.IsDNS1123Subdomain(name.text())) > 0 {
			d.problems.Add(name.errorf(code.InvalidSetting, "%q cannot be the name of a Kustomization", name.text()).
				WithHint("use lower-case letters, digits, hyphens and dots, and give a namespace in its own field"))
		}
		if namespace := entry.get("namespace"); namespace != nil {
			d.checkLabel(namespace, "a namespace", namespace.text())
		}
	}
}
