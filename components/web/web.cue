// Package web is a web shop: a Helm chart, one more object and a patch.
package web

import "platen.dev/platen"

instance: platen.#Instance
config:   #Config

#Config: {
	// How many Pods serve the shop.
	replicas: *1 | int & >0
}

helm: web: {
	chart: path: "chart"
	values: {
		replicaCount: config.replicas
		host:         "shop.\(instance.cluster.facts.domain)"
	}
}

// The chart has no disruption budget, so add one where it can be met.
if config.replicas > 1 {
	resources: PodDisruptionBudget: web: {
		apiVersion: "policy/v1"
		spec: {
			maxUnavailable: 1
			selector: matchLabels: "app.kubernetes.io/name": "web"
		}
	}
}

// The chart has no value for this field, so patch it in.
patches: settle: {
	target: kind: "Deployment"
	merge: spec: minReadySeconds: 5
}
