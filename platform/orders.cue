package platform

// A team whose app needs mail, sign-in and Kafka.
projects: orders: {
	config: {owners: ["team-orders"], size: "medium"}

	components: api: {
		path: "components/app"
		dependsOn: ["smtp", "login", "kafka"]
		config: {
			image:  "registry.example.com/orders:3.0.2"
			health: "/healthz"
			callers: ["payments/checkout"]
			envFrom: ["smtp"]
			env: {
				KAFKA_BROKERS: "kafka-kafka-bootstrap:9093"
				KAFKA_USER:    "kafka.api"
				KAFKA_PASSWORD: {secret: "kafka.api", key: "password"}
				KAFKA_CA: {secret: "kafka-cluster-ca-cert", key: "ca.crt"}
				OIDC_CLIENT_ID: "orders.login"
				OIDC_CLIENT_SECRET: {secret: "keycloak-client-login-secret", key: "clientSecret"}
			}
			egress: keycloak: {namespace: "keycloak", ports: [8443]}
		}
	}
	components: smtp: config: {from: "orders@example.com", senders: ["api"]}
	components: login: {path: "components/keycloak-client", config: type: "service"}
	components: kafka: config: {topics: placed: {}, users: api: write: ["placed"]}

	clusters: dev: components: kafka: config: nodes: 1
	clusters: prod: {}
}
