package cross

import (
	"cmp"

	"platen.dev/platen/internal/manifest"
)

const gatewayGroup = "gateway.networking.k8s.io"

func (f *Facts) gatherRoute(o *manifest.Object, root field) {
	for _, parent := range root.items("spec", "parentRefs") {
		gateway := manifest.GroupKind{Group: gatewayGroup, Kind: "Gateway"}
		if kindIn(parent, gateway) == gateway {
			r := referenceAt(parent.key("name"), gateway, cmp.Or(parent.text("namespace"), o.Namespace()))
			r.Need = expected
			f.refer(r)
		}
	}
	for _, rule := range root.items("spec", "rules") {
		backends := rule.items("backendRefs")
		for _, filter := range rule.items("filters") {
			backends = append(backends, filter.key("requestMirror", "backendRef"))
		}
		for _, backend := range backends {
			f.gatherBackend(o, backend)
		}
	}
}

func (f *Facts) gatherBackend(route *manifest.Object, backend field) {
	service := manifest.GroupKind{Kind: "Service"}
	if kindIn(backend, service) != service {
		return
	}
	r := portAt(backend.key("name"), backend.key("port"), cmp.Or(backend.text("namespace"), route.Namespace()))
	// A backend without weight gets no traffic, as a canary does between releases.
	if backend.text("weight") == "0" {
		r.Need = expected
	}
	f.refer(r)
}

func (f *Facts) gatherGateway(o *manifest.Object, root field) {
	for _, listener := range root.items("spec", "listeners") {
		for _, certificate := range listener.items("tls", "certificateRefs") {
			if kindIn(certificate, manifest.SecretKind()) == manifest.SecretKind() {
				f.gatherTLSSecret(o, certificate.key("name"), cmp.Or(certificate.text("namespace"), o.Namespace()))
			}
		}
	}
}

// kindIn returns the kind that a reference of the Gateway API names, given the default for that field.
func kindIn(reference field, kind manifest.GroupKind) manifest.GroupKind {
	if group, ok := manifest.Dig(reference.value, "group").(string); ok {
		kind.Group = group
	}
	kind.Kind = cmp.Or(reference.text("kind"), kind.Kind)
	return kind
}
