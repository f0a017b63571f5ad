package project

import (
	"encoding/json"

	"example.com/platform/components/shared"
)

resources: Namespace: (instance.namespace): {
	apiVersion: "v1"
	metadata: labels: {
		config.labels
		(shared.#ProjectLabel): [if instance.project != _|_ {instance.project}, instance.name][0]
		"pod-security.kubernetes.io/enforce": config.podSecurity
		"pod-security.kubernetes.io/warn":    "restricted"
		"pod-security.kubernetes.io/audit":   "restricted"
	}
}

// For what runs in the namespace without a ServiceAccount of its own.
resources: ServiceAccount: project: {
	apiVersion:                   "v1"
	automountServiceAccountToken: false
}

_#Binding: {
	#role: string
	#groups: [...string]
	apiVersion: "rbac.authorization.k8s.io/v1"
	roleRef: {apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: #role}
	subjects: [for group in #groups {apiGroup: "rbac.authorization.k8s.io", kind: "Group", name: group}]
}

// A binding's role cannot change, so another role must make another binding.
resources: RoleBinding: "owners.\(config.ownerRole)": _#Binding & {#role: config.ownerRole, #groups: config.owners}

if len(config.viewers) > 0 {
	resources: RoleBinding: viewers: _#Binding & {#role: "view", #groups: config.viewers}
}

// Limits of memory are well above requests, since a mesh's proxy reserves
// little and may use 1Gi. Storage is in Gi, on top of the project's volumes.
_sizes: {
	small: {cpu: "4", memory: "8Gi", memoryLimit: "32Gi", pods: "30", storage: 100}
	medium: {cpu: "16", memory: "32Gi", memoryLimit: "128Gi", pods: "100", storage: 1000}
	large: {cpu: "64", memory: "128Gi", memoryLimit: "512Gi", pods: "400", storage: 5000}
}

resources: ResourceQuota: project: {
	apiVersion: "v1"
	let size = _sizes[config.size]
	let defaults = {
		"requests.cpu":           size.cpu
		"requests.memory":        size.memory
		"requests.storage":       "\(size.storage+_volumeStorage)Gi"
		"limits.memory":          size.memoryLimit
		"pods":                   size.pods
		"services.loadbalancers": "0"
	}
	spec: hard: {
		config.quota
		for key, value in defaults if config.quota[key] == _|_ {(key): value}
	}
}

// The quota refuses containers that ask for nothing, such as injected ones.
resources: LimitRange: project: {
	apiVersion: "v1"
	spec: limits: [{
		type: "Container"
		defaultRequest: {cpu: "50m", memory: "64Mi"}
		default: memory: "512Mi"
	}]
}

if config.role != _|_ {
	let aws = _facts.aws
	let role = shared.#Role & {#instance: instance}

	resources: ServiceAccount: project: metadata: annotations: "eks.amazonaws.com/role-arn": role.arn

	resources: Role: project: {
		apiVersion: "iam.services.k8s.aws/v1alpha1"
		spec: {
			name: role.name
			// Whoever can start a Pod in the namespace can pick its ServiceAccount,
			// so trusting only some of them would protect nothing.
			assumeRolePolicyDocument: json.Marshal({
				Version: "2012-10-17"
				Statement: [{
					Effect: "Allow"
					Principal: Federated: "arn:\(aws.partition):iam::\(aws.account):oidc-provider/\(aws.oidcProvider)"
					Action: "sts:AssumeRoleWithWebIdentity"
					Condition: {
						StringEquals: "\(aws.oidcProvider):aud": "sts.amazonaws.com"
						StringLike: "\(aws.oidcProvider):sub":   "system:serviceaccount:\(instance.namespace):*"
					}
				}]
			})
			if aws.permissionsBoundary != _|_ {permissionsBoundary: aws.permissionsBoundary}
			if len(config.role.policies) > 0 {policies: config.role.policies}
			if len(config.role.statements) > 0 {
				inlinePolicies: project: json.Marshal({Version: "2012-10-17", Statement: config.role.statements})
			}
		}
	}
}
