package workload

import (
	"strings"

	"platen.dev/platen/internal/manifest"
)

// AsksForKeys reports whether a Secret or ConfigMap tells a well-known controller to write keys into it.
func AsksForKeys(o *manifest.Object) bool {
	if o.Text("type") == "kubernetes.io/service-account-token" {
		return true
	}
	for key := range manifest.MapAt(o.Fields, "metadata", "annotations") {
		switch {
		case o.Annotation(key) == "":
		case key == "reflector.v1.k8s.emberstack.com/reflects",
			key == "replicator.v1.mittwald.de/replicate-from",
			key == "service.beta.openshift.io/inject-cabundle",
			strings.HasPrefix(key, "secret-generator.v1.mittwald.de/"):
			return true
		}
	}
	return false
}
