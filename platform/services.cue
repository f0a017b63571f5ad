package platform

// Shared services beside the shop.
clusters: [_]: components: {
	priorities: {}
	cache: {namespace: "shop", dependsOn: priorities: true}
	web: dependsOn: cache: true
}

clusters: prod: components: cache: patches: memory: {
	target: kind: "Deployment"
	merge: spec: template: spec: containers: [{name: "cache", resources: limits: memory: "1Gi"}]
}
