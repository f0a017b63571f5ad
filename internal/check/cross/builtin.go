package cross

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// isInEveryCluster reports whether Kubernetes makes the object by itself. Flux's
// namespace counts too, since nothing is applied without Flux.
func isInEveryCluster(id manifest.ID) bool {
	isNamed := func(names ...string) bool { return slices.Contains(names, id.Name) }
	isSystems := strings.HasPrefix(id.Name, "system:")
	switch id.GroupKind.String() {
	case "Namespace":
		return isNamed(spec.StandardNamespaces()...)
	case "ServiceAccount":
		// Each of Kubernetes' controllers has an account. Charts bind roles to this one, for their metrics.
		return isNamed("default") || id.Namespace == "kube-system" && isNamed("horizontal-pod-autoscaler")
	case "ConfigMap":
		return isNamed("kube-root-ca.crt") || id.Namespace == "kube-system" && isNamed("extension-apiserver-authentication")
	case "Service":
		return id.Namespace == "default" && isNamed("kubernetes")
	case "PriorityClass.scheduling.k8s.io":
		return isNamed("system-cluster-critical", "system-node-critical")
	case "ClusterRole." + rbacGroup:
		return isSystems || isNamed("cluster-admin", "admin", "edit", "view")
	case "Role." + rbacGroup:
		return isSystems || id.Namespace == "kube-system" && isNamed("extension-apiserver-authentication-reader")
	}
	return false
}
