package shared

import (
	"crypto/sha256"
	"encoding/hex"
	"list"
	"strings"
)

// #User is the user and group that containers run as by default.
#User: 65532

// #Resources are what a container of each size gets. Memory is reserved in
// full, so that a busy node kills no Pod, and CPU is not throttled.
#Resources: {
	small: {requests: {cpu: "100m", memory: "256Mi"}, limits: memory: "256Mi"}
	medium: {requests: {cpu: "500m", memory: "1Gi"}, limits: memory: "1Gi"}
	large: {requests: {cpu: "1", memory: "2Gi"}, limits: memory: "2Gi"}
}

// #PodSecurity and #ContainerSecurity meet the restricted Pod Security level.
#PodSecurity: {
	#user:               int
	runAsNonRoot:        true
	runAsUser:           #user
	runAsGroup:          #user
	fsGroup:             #user
	fsGroupChangePolicy: "OnRootMismatch"
	seccompProfile: type: "RuntimeDefault"
}

#ContainerSecurity: {
	allowPrivilegeEscalation: false
	capabilities: drop: ["ALL"]
	readOnlyRootFilesystem?: bool
}

// #EnvList turns an #Env into a container's env. It is sorted, so that moving a
// line restarts nothing, and Secrets come first, so that text can refer to them.
#EnvList: {
	#env: _
	let names = list.SortStrings([for name, _ in #env {name}])
	env: [
		for n in names if #env[n].secret != _|_ {name: n, valueFrom: secretKeyRef: {name: #env[n].secret, key: #env[n].key}},
		for n in names if #env[n].secret == _|_ {name: n, value: "\(#env[n])"},
	]
}

// #Role names the IAM role of a project. Names are unique in an account, which
// clusters may share, and have at most 64 characters.
#Role: {
	#instance: _
	let aws = #instance.cluster.facts.aws
	let full = "\(#instance.cluster.name).\(#instance.namespace)"
	name: [
		if len(full) <= 64 {full},
		strings.SliceRunes(full, 0, 51) + "_" + strings.SliceRunes(hex.Encode(sha256.Sum256(full)), 0, 12),
	][0]
	arn: "arn:\(aws.partition):iam::\(aws.account):role/\(name)"
}

// #Workload gives what the Pods of an app, a job and a devbox have in common.
// #config has role, volumes and egress.
#Workload: {
	#instance: _
	#config:   _

	let facts = #instance.cluster.facts
	let volumeNames = list.SortStrings([for name, _ in #config.volumes {name}])

	selector: matchLabels: (#NameLabel): #instance.name

	// Pods join the mesh one by one and not by namespace, so that changing the
	// fact restarts them, and what operators run beside them stays out.
	podMetadata: {
		labels: (#NameLabel): #instance.name
		if facts.mesh == "istio" {
			labels: "sidecar.istio.io/inject":             "true"
			annotations: "sidecar.istio.io/nativeSidecar": "true"
		}
		if facts.mesh == "linkerd" {
			annotations: "linkerd.io/inject": "enabled"
		}
	}

	// The mesh knows a caller by its ServiceAccount, so each instance has its own.
	serviceAccount: {
		apiVersion:                   "v1"
		automountServiceAccountToken: false
		if #config.role {
			metadata: annotations: "eks.amazonaws.com/role-arn": (#Role & {#instance: Instance}).arn
		}
	}
	let Instance = #instance

	volumes: [
		{name: "tmp", emptyDir: {}},
		for n in volumeNames {name: "volume-\(n)", persistentVolumeClaim: claimName: n},
	]
	volumeMounts: [
		if !list.Contains([for v in #config.volumes {v.path}], "/tmp") {name: "tmp", mountPath: "/tmp"},
		for n in volumeNames {
			name:      "volume-\(n)"
			mountPath: #config.volumes[n].path
			if #config.volumes[n].readOnly {readOnly: true}
		},
	]

	// Rules beyond the project's, which allow DNS and calls to other apps.
	egress: [
		for rule in #config.egress {
			to: [
				if rule.cidr != _|_ {#Addresses & {#cidr: rule.cidr}},
				if rule.namespace != _|_ {#InNamespace & {#name: rule.namespace}},
			]
			ports: [for p in rule.ports {port: p, protocol: rule.protocol}]
		},
		if #config.role {
			to: [for cidr in facts.aws.cidrs {#Addresses & {#cidr: cidr}}]
			ports: [{port: 443}]
		},
	]
}

// #WorkloadRefusals holds an error for each setting of a #Workload that cannot
// work. It belongs under _refuse: config.
#WorkloadRefusals: {
	#facts:  _
	#config: _
	if #config.role && #facts.aws == _|_ {
		role: error("the cluster has no AWS account\nset its facts: aws: {account, oidcProvider}")
	}
	for name, rule in #config.egress if (rule.cidr == _|_) == (rule.namespace == _|_) {
		egress: (name): error("give either cidr or namespace")
	}
	...
}

// #NetworkPolicy adds rules for the Pods of #selector to those of the project.
#NetworkPolicy: {
	#instance: _
	#selector: _
	#ingress: [...]
	#egress: [...]

	// Outside a project nothing limits egress, and a rule here would cut off DNS.
	let limitsEgress = #instance.project != _|_ && len(#egress) > 0

	apiVersion: "networking.k8s.io/v1"
	spec: {
		podSelector: #selector
		policyTypes: ["Ingress", if limitsEgress {"Egress"}]
		if len(#ingress) > 0 {ingress: #ingress}
		if limitsEgress {egress: #egress}
	}
}
