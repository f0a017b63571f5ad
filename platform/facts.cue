package platform

// What the catalogue's components need to know about each cluster.
clusters: [_]: facts: {
	ingress: {namespace: "projectcontour", className: "contour", issuer: "letsencrypt"}
	keycloak: realm: "main"
}

clusters: dev: facts: {
	smtp: catcher: true
	aws: {account: "111122223333", oidcProvider: "oidc.eks.eu-west-1.amazonaws.com/id/EXAMPLE"}
}

clusters: prod: facts: {
	mesh: "istio"
	smtp: relay: {host: "smtp.example.com", store: "vault"}
}

// The operators are installed by other means, so their CRDs are not at hand.
clusters: [_]: scopes: {
	[_]: [_]: *"Namespaced" | "Cluster"

	"argoproj.io": Workflow:               _
	"cert-manager.io": Certificate:        _
	"external-secrets.io": ExternalSecret: _
	"iam.services.k8s.aws": Role:          _
	"kafka.strimzi.io": {Kafka: _, KafkaNodePool: _, KafkaTopic: _, KafkaUser: _}
	"projectcontour.io": HTTPProxy: _
	"security.istio.io": {AuthorizationPolicy: _, PeerAuthentication: _}
	"v1.edp.epam.com": KeycloakClient: _
}
