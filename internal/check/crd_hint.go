package check

import (
	"fmt"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// noCRDHint says how to give the cluster the CRD of a kind. Only the user knows which
// version the cluster runs, so the line to add leaves that open.
func noCRDHint(kind manifest.GroupKind) string {
	line := `crds: ["URL"], with the URL or the file of its CRD or of its operator's install manifest`
	if url := publishedCRDs(kind.Group); url != "" {
		line = fmt.Sprintf("crds: [%q], with the tag that the cluster runs as VERSION", url)
	}
	return fmt.Sprintf("render the CRD in this cluster, or add to the cluster %s;\n"+
		`else declare scopes: %q: %s: "Namespaced" (or "Cluster") there, or list the kind in the component's unchecked`, line, kind.Group, kind.Kind)
}

// publishedCRDs returns where the CRDs of a widely used API group are published, or "".
func publishedCRDs(group string) string {
	places := map[string]string{
		"cert-manager.io":           "cert-manager/cert-manager/releases/download/VERSION/cert-manager.crds.yaml",
		"external-secrets.io":       "external-secrets/external-secrets//config/crds/bases?ref=VERSION",
		"gateway.networking.k8s.io": "kubernetes-sigs/gateway-api/releases/download/VERSION/standard-install.yaml",
		"istio.io":                  "istio/api//kubernetes/customresourcedefinitions.gen.yaml?ref=VERSION",
		"keda.sh":                   "kedacore/keda//config/crd/bases?ref=VERSION",
		"monitoring.coreos.com":     "prometheus-operator/prometheus-operator/releases/download/VERSION/stripped-down-crds.yaml",
		"snapshot.storage.k8s.io":   "kubernetes-csi/external-snapshotter//client/config/crd?ref=VERSION",
	}
	for family, place := range places {
		if strings.HasSuffix("."+group, "."+family) {
			return "https://github.com/" + place
		}
	}
	return ""
}
