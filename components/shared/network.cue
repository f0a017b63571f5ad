package shared

// #ProjectLabel marks a namespace that admits no traffic unless a policy says so.
#ProjectLabel: "platen.dev/project"

// #NameLabel tells the Pods of one instance from the rest of their namespace.
#NameLabel: "app.kubernetes.io/name"

// #InNamespace is a NetworkPolicy peer: the Pods of the namespace #name.
#InNamespace: {
	#name: string
	namespaceSelector: matchLabels: "kubernetes.io/metadata.name": #name
	podSelector?: _
}

// #Addresses is a NetworkPolicy peer. "Anywhere" leaves out link-local
// addresses, where clouds serve the node's own credentials.
#Addresses: {
	#cidr: string
	ipBlock: cidr: #cidr
	if #cidr == "0.0.0.0/0" {
		ipBlock: except: ["169.254.0.0/16"]
	}
}

// #From gives the NetworkPolicy peers that a #Controller's traffic comes from.
#From: {
	#controller: _
	peers: [
		if #controller.namespace != _|_ {#InNamespace & {#name: #controller.namespace}},
		if #controller.cidrs != _|_ for cidr in #controller.cidrs {ipBlock: "cidr": cidr},
	]
}

// #ToAPIServer is an egress rule. Without addresses it names no peer, because
// some network plugins never match a node's address against an ipBlock.
#ToAPIServer: {
	#facts: _
	if #facts.apiServerCIDRs != _|_ {
		to: [for cidr in #facts.apiServerCIDRs {ipBlock: "cidr": cidr}]
	}
	ports: [{port: 443}, {port: 6443}]
}

// #Route is how a Service is reached from outside the cluster.
#Route: {
	// The host. Default: NAME.NAMESPACE.DOMAIN, with the cluster's fact domain.
	host?: #Host
	// The start of the paths to serve.
	path: *"/" | =~"^/"
	// Annotations for the Ingress, beside the cluster's.
	annotations?: [string]: string
}

// #RouteNeeds says why the cluster's facts cannot serve a route, or is "".
#RouteNeeds: {
	#facts: _
	#route: _
	reason: [
		if #facts.ingress.namespace == _|_ && #facts.ingress.cidrs == _|_ {"the cluster does not say where its ingress controller is\nset its facts: ingress: namespace, or cidrs for a load balancer"},
		if #route.host == _|_ && #facts.domain == _|_ {"it has no host\ngive one, or set the cluster's facts: domain"},
		"",
	][0]
}

// #Ingress serves #route from a port of a Service.
#Ingress: {
	#instance: _
	#name:     string
	#route:    _
	#backend:  _

	let facts = #instance.cluster.facts
	let routeHost = [if #route.host != _|_ {#route.host}, "\(#name).\(#instance.namespace).\(facts.domain)"][0]

	apiVersion: "networking.k8s.io/v1"
	if facts.ingress.annotations != _|_ for key, value in facts.ingress.annotations if #route.annotations[key] == _|_ {
		metadata: annotations: (key): value
	}
	if #route.annotations != _|_ {
		metadata: annotations: #route.annotations
	}
	if facts.ingress.issuer != _|_ {
		metadata: annotations: "cert-manager.io/cluster-issuer": facts.ingress.issuer
		spec: tls: [{hosts: [routeHost], secretName: "\(#name)-tls"}]
	}
	if facts.ingress.className != _|_ {
		spec: ingressClassName: facts.ingress.className
	}
	spec: rules: [{
		host: routeHost
		http: paths: [{path: #route.path, pathType: "Prefix", backend: service: #backend}]
	}]
}
