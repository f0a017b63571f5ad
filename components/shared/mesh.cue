package shared

// #Authorization gives the mesh's objects that let only #callers and
// #controllers reach one port of an instance's Pods.
//
// A controller outside the mesh has no identity. The mesh then admits traffic
// without one, and the NetworkPolicy keeps that to the controller.
#Authorization: {
	#instance: _
	#port:     int
	#protocol: "http" | "grpc" | "tcp"
	#callers: [...{namespace: string, name: string}]
	#controllers: [...]

	let app = #instance.name
	let mesh = #instance.cluster.facts.mesh
	let meshed = [for c in #controllers if c.meshed && c.namespace != _|_ {c.namespace}]
	let admitsPlain = len(meshed) < len(#controllers)

	resources: {}

	if mesh == "istio" {
		resources: PeerAuthentication: (app): {
			apiVersion: "security.istio.io/v1"
			spec: selector: matchLabels: (#NameLabel): app
			spec: mtls: mode: "STRICT"
			if admitsPlain {
				spec: portLevelMtls: "\(#port)": mode: "PERMISSIVE"
			}
		}

		let sources = [
			if len(#callers) > 0 {principals: [for c in #callers {"cluster.local/ns/\(c.namespace)/sa/\(c.name)"}]},
			if len(meshed) > 0 {namespaces: meshed},
			if admitsPlain {notPrincipals: ["*"]},
		]
		resources: AuthorizationPolicy: (app): {
			apiVersion: "security.istio.io/v1"
			spec: selector: matchLabels: (#NameLabel): app
			spec: action: "ALLOW"
			// Without rules, the policy admits nobody.
			if len(sources) > 0 {
				spec: rules: [{
					from: [for s in sources {source: s}]
					to: [{operation: ports: ["\(#port)"]}]
				}]
			}
		}
	}

	if mesh == "linkerd" {
		// A Server admits nobody until a policy says so.
		resources: Server: (app): {
			apiVersion: "policy.linkerd.io/v1beta3"
			spec: podSelector: matchLabels: (#NameLabel): app
			spec: port: #port
			spec: proxyProtocol: {http: "unknown", grpc: "gRPC", tcp: "opaque"}[#protocol]
		}

		let identities = [
			for c in #callers {kind: "ServiceAccount", name: c.name, namespace: c.namespace},
			for n in meshed {kind: "Namespace", name: n},
		]
		if len(identities) > 0 {
			resources: MeshTLSAuthentication: (app): {
				apiVersion: "policy.linkerd.io/v1alpha1"
				spec: identityRefs: identities
			}
			resources: AuthorizationPolicy: (app): _#LinkerdPolicy & {#server: app, #by: "MeshTLSAuthentication"}
		}
		if admitsPlain {
			resources: NetworkAuthentication: (app): {
				apiVersion: "policy.linkerd.io/v1alpha1"
				spec: networks: [{cidr: "0.0.0.0/0"}, {cidr: "::/0"}]
			}
			resources: AuthorizationPolicy: "\(app).ingress": _#LinkerdPolicy & {#server: app, #by: "NetworkAuthentication"}
		}
	}
}

_#LinkerdPolicy: {
	#server:    string
	#by:        string
	apiVersion: "policy.linkerd.io/v1alpha1"
	spec: targetRef: {group: "policy.linkerd.io", kind: "Server", name: #server}
	spec: requiredAuthenticationRefs: [{group: "policy.linkerd.io", kind: #by, name: #server}]
}

// #Inbound gives the NetworkPolicy ports by which traffic reaches #port.
#Inbound: {
	#facts: _
	#port:  int
	ports: [
		{port: #port},
		// Linkerd's proxies send some traffic to each other's own port.
		if #facts.mesh == "linkerd" {port: 4143},
	]
}
