package platform

// Which corrections and checks apply. An upgrade of platen keeps to this edition.
edition: 2

// What every cluster runs. The instance web is built by components/web.
clusters: [_]: {
	kubeVersion: "1.34"
	components: web: namespace: "shop"
}

clusters: dev: {
	labels: tier:  "nonprod"
	facts: domain: "dev.example.com"
}

clusters: prod: {
	labels: tier:  "prod"
	facts: domain: "example.com"
	components: web: config: replicas: 3
}
