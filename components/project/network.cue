package project

import "example.com/platform/components/shared"

// Nothing comes in, and nothing goes out but DNS and calls to projects. Those
// are safe to allow, since every project lets in only what its apps ask for:
// the app that is called decides alone.
resources: NetworkPolicy: project: {
	apiVersion: "networking.k8s.io/v1"
	spec: {
		podSelector: {}
		policyTypes: ["Ingress", "Egress"]
		egress: [
			{
				to: [
					shared.#InNamespace & {#name: "kube-system", podSelector: matchLabels: "k8s-app": "kube-dns"},
					if _facts.dnsCIDRs != _|_ for range in _facts.dnsCIDRs {ipBlock: cidr: range},
				]
				ports: [{port: 53, protocol: "UDP"}, {port: 53, protocol: "TCP"}]
			},
			{to: [{namespaceSelector: matchExpressions: [{key: shared.#ProjectLabel, operator: "Exists"}]}]},
			if _facts.mesh != "none" {
				let plane = _controlPlanes[_facts.mesh]
				to: [shared.#InNamespace & {#name: *_facts.meshNamespace | plane.namespace}]
				ports: [for number in plane.ports {port: number}]
			},
		]
	}
}

// Where a mesh's proxies get their certificates, routes and policies.
_controlPlanes: {
	istio: {namespace: "istio-system", ports: [15012]}
	linkerd: {namespace: "linkerd", ports: [8080, 8086, 8090]}
}

_#FromController: {
	#pods:      _
	#port:      _
	apiVersion: "networking.k8s.io/v1"
	spec: {
		podSelector: matchLabels: #pods
		policyTypes: ["Ingress"]
		ingress: [{
			from: (shared.#From & {#controller: _facts.ingress}).peers
			if #port != null {ports: [{port: #port}]}
		}]
	}
}

for key, route in config.ingresses {
	let service = [if route.service != _|_ {route.service}, key][0]

	resources: Ingress: (key): shared.#Ingress & {
		#instance: instance
		#name:     key
		#route:    route
		#backend: {name: service, port: number: route.port}
	}
	resources: NetworkPolicy: "project.ingress.\(key)": _#FromController & {
		#pods: [if route.pods != _|_ {route.pods}, {(shared.#NameLabel): service}][0]
		#port: [if route.targetPort != _|_ {route.targetPort}, null][0]
	}
}

// cert-manager answers HTTP challenges from a Pod in the namespace.
if _facts.ingress.issuer != _|_ && (_facts.ingress.namespace != _|_ || _facts.ingress.cidrs != _|_) {
	resources: NetworkPolicy: "project.acme": _#FromController & {
		#pods: "acme.cert-manager.io/http01-solver": "true"
		#port: 8089
	}
}
