package platform

projects: payments: {
	config: owners: ["team-payments"]
	config: volumes: ledger: size: "10Gi"

	components: [_]: path: "components/app"
	components: checkout: config: {
		image: "registry.example.com/checkout:1.4.0"
		env: LEDGER_URL: "http://ledger"
		ingress: {}
	}
	components: ledger: config: {
		image: "registry.example.com/ledger:2.1.0"
		volumes: ledger: path: "/data"
		callers: ["checkout"]
	}

	clusters: dev: {}
	clusters: prod: components: checkout: config: {replicas: 2, autoscale: max: 10}
}
