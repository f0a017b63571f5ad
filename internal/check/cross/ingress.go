package cross

import "platen.dev/platen/internal/manifest"

func (f *Facts) gatherIngress(o *manifest.Object, root field) {
	// Before networking.k8s.io/v1, defaultBackend was named backend.
	backends := []field{root.key("spec", "defaultBackend"), root.key("spec", "backend")}
	for _, rule := range root.items("spec", "rules") {
		for _, path := range rule.items("http", "paths") {
			backends = append(backends, path.key("backend"))
		}
	}
	for _, backend := range backends {
		name := firstOf(backend.key("service", "name"), backend.key("serviceName"))
		port := firstOf(backend.key("service", "port", "number"), backend.key("service", "port", "name"), backend.key("servicePort"))
		// With this port, the AWS Load Balancer Controller takes the name for that of an annotation.
		if port.text() != "use-annotation" {
			f.refer(portAt(name, port, o.Namespace()))
		}
	}
	for _, tls := range root.items("spec", "tls") {
		f.gatherTLSSecret(o, tls.key("secretName"), o.Namespace())
	}
}

// firstOf returns the first of the fields that is set.
func firstOf(fields ...field) field {
	for _, f := range fields {
		if f.text() != "" {
			return f
		}
	}
	return field{}
}
