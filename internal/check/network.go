package check

import (
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// networkRules are the rules for Services, Ingresses and NetworkPolicies.
func (r *report) networkRules(typeName string, fields map[string]any) {
	switch typeName {
	case "core.v1.ServiceSpec":
		r.service(fields)
	case "core.v1.ServicePort":
		r.named(fields, "name", dnsLabel)
		r.inRange(fields, "port", 1, math.MaxUint16)
		r.port(fields, "targetPort", 0)
	case "networking.v1.IngressSpec":
		if fields["defaultBackend"] == nil && isEmpty(fields["rules"]) {
			r.invalid(r.at(), "needs rules or a defaultBackend")
		}
	case "networking.v1.IngressRule":
		host := manifest.TextAt(fields, "host")
		if host != "" && !dnsSubdomain.allows(strings.TrimPrefix(host, "*.")) {
			r.invalid(r.at("host"), "is not a valid host name: %q", host).hint("%s; a wildcard looks like *.example.com", dnsSubdomain)
		}
	case "networking.v1.HTTPIngressPath":
		path := manifest.TextAt(fields, "path")
		isLeftToController := path == "" && fields["pathType"] == "ImplementationSpecific"
		if !strings.HasPrefix(path, "/") && !isLeftToController {
			r.invalid(r.at("path"), "must start with /")
		}
	case "networking.v1.IngressBackend":
		r.exactlyOne(fields, "service", "resource")
	case "networking.v1.IngressServiceBackend":
		r.named(fields, "name", dnsLabel)
	case "networking.v1.ServiceBackendPort":
		r.port(fields, "name", 0)
		r.port(fields, "number", 0)
		if fields["number"] != int64(0) {
			r.exactlyOne(fields, "name", "number")
		}
	case "networking.v1.NetworkPolicyPort":
		r.port(fields, "port", 1)
	case "networking.v1.NetworkPolicyPeer":
		if fields["ipBlock"] == nil && fields["namespaceSelector"] == nil && fields["podSelector"] == nil {
			r.invalid(r.at(), "needs one of ipBlock, namespaceSelector or podSelector")
		}
	case "networking.v1.IPBlock":
		// Only the slash is checked, because versions of Kubernetes differ on the
		// rest, such as leading zeros.
		cidr := manifest.TextAt(fields, "cidr")
		if !strings.Contains(cidr, "/") {
			r.invalid(r.at("cidr"), "is not a range of addresses: %q", cidr).hint("add the length of the prefix, as in 192.0.2.7/32")
		}
	}
}

// service checks the spec of a Service.
func (r *report) service(spec map[string]any) {
	r.labels(spec, "selector")
	ports := manifest.ListAt(spec, "ports")
	headless := spec["clusterIP"] == "None" || slices.Contains(manifest.ListAt(spec, "clusterIPs"), any("None"))
	if len(ports) == 0 && !headless && spec["type"] != "ExternalName" {
		r.required(r.at("ports"))
	}
	if spec["type"] == "ExternalName" && isEmpty(spec["externalName"]) {
		r.required(r.at("externalName"))
	}
	isClusterIP := isEmpty(spec["type"]) || spec["type"] == "ClusterIP"
	for i, port := range ports {
		if len(ports) > 1 && isEmpty(manifest.Dig(port, "name")) {
			r.required(r.at("ports").Index(i).Key("name")).hint("a Service with several ports names each")
		}
		nodePort, _ := manifest.Dig(port, "nodePort").(int64)
		if nodePort != 0 && isClusterIP {
			r.invalid(r.at("ports").Index(i).Key("nodePort"), "needs a Service of type NodePort or LoadBalancer")
		}
	}
	if len(ports) > 1 {
		r.distinct(r.at("ports"), ports, []string{"name"})
	}
}
