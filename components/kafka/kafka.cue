package kafka

import (
	"list"

	"example.com/platform/components/shared"
)

_name: instance.name
_users: list.SortStrings([for name, _ in config.users {name}])

_sizes: {
	small: {cpu: "250m", memory: "1Gi"}
	medium: {cpu: "1", memory: "4Gi"}
	large: {cpu: "4", memory: "16Gi"}
}

// With three copies, writes go on while one node is away.
_inSync: [if config.nodes == 3 {2}, 1][0]

_part: {
	apiVersion: "kafka.strimzi.io/v1"
	metadata: labels: "strimzi.io/cluster": _name
}

// Deleting these deletes data, so Flux must not.
_kept: metadata: annotations: "kustomize.toolkit.fluxcd.io/prune": "disabled"

// Strimzi's images run as 1001. Its defaults do not meet the restricted level.
_pod: securityContext: shared.#PodSecurity & {#user: 1001}
_container: securityContext: shared.#ContainerSecurity

resources: Kafka: (_name): _kept & {
	apiVersion: "kafka.strimzi.io/v1"
	spec: kafka: {
		if Config.version != _|_ {version: Config.version}
		listeners: [{
			name: "tls"
			port: 9093
			type: "internal"
			tls:  true
			authentication: type: "scram-sha-512"
			// Without peers, Strimzi would let every Pod of the cluster connect.
			networkPolicyPeers: [
				for user in _users {podSelector: matchLabels: (shared.#NameLabel): user},
				if len(_users) == 0 {podSelector: matchLabels: "strimzi.io/cluster": _name},
			]
		}]
		authorization: type: "simple"
		config: {
			"auto.create.topics.enable":                false
			"default.replication.factor":               Config.nodes
			"offsets.topic.replication.factor":         Config.nodes
			"transaction.state.log.replication.factor": Config.nodes
			"min.insync.replicas":                      _inSync
			"transaction.state.log.min.isr":            _inSync
		}
	}
	spec: entityOperator: {
		topicOperator: resources: _operatorResources
		userOperator: resources:  _operatorResources
		template: {pod: _pod, topicOperatorContainer: _container, userOperatorContainer: _container}
	}
}
let Config = config

_operatorResources: {requests: {cpu: "100m", memory: "512Mi"}, limits: memory: "512Mi"}

_pool: _part & _kept & {
	let size = _sizes[config.size]
	spec: {
		resources: {requests: size, limits: memory: size.memory}
		storage: type: "jbod"
		storage: volumes: [{
			id:            0
			type:          "persistent-claim"
			"size":        config.storage
			deleteClaim:   false
			kraftMetadata: "shared"
			if config.storageClass != _|_ {class: config.storageClass}
		}]
		template: kafkaContainer: _container
		template: pod: _pod & {
			topologySpreadConstraints: [for key in ["topology.kubernetes.io/zone", "kubernetes.io/hostname"] {
				topologyKey:       key
				maxSkew:           1
				whenUnsatisfiable: "ScheduleAnyway"
				labelSelector: matchLabels: "strimzi.io/name": "\(_name)-kafka"
			}]
		}
	}
}

resources: KafkaNodePool: "\(_name)-nodes": _pool & {spec: {replicas: config.nodes, roles: ["controller", "broker"]}}

// It is there when empty too: Flux keeps a pool that is left out, with its brokers.
resources: KafkaNodePool: "\(_name)-extra": _pool & {spec: {replicas: config.extraBrokers, roles: ["broker"]}}

for key, topic in config.topics {
	let defaults = {
		if topic.compact {"cleanup.policy": "compact"}
		if !topic.compact {"retention.ms": "\(topic.days*24*3600*1000)"}
	}
	resources: KafkaTopic: "\(_name).\(key)": _part & _kept & {
		spec: {
			topicName:  key
			partitions: topic.partitions
			replicas:   Config.nodes
			config: {
				topic.settings
				for setting, value in defaults if topic.settings[setting] == _|_ {(setting): value}
			}
		}
	}
}

for key, user in config.users {
	resources: KafkaUser: "\(_name).\(key)": _part & {
		spec: authentication: type: "scram-sha-512"
		spec: authorization: {
			type: "simple"
			acls: [
				for topic in user.read {resource: {type: "topic", name: topic}, operations: ["Describe", "Read"]},
				for topic in user.write {resource: {type: "topic", name: topic}, operations: ["Describe", "Write"]},
				if len(user.read) > 0 {resource: {type: "group", name: "\(_name).\(key).", patternType: "prefix"}, operations: ["Read"]},
			]
		}
	}
}

// Strimzi writes the policies for what comes in. Its Pods also read Secrets and
// custom resources from the API server.
if instance.project != _|_ {
	resources: NetworkPolicy: (_name): {
		apiVersion: "networking.k8s.io/v1"
		spec: podSelector: matchLabels: "strimzi.io/cluster": _name
		spec: policyTypes: ["Egress"]
		spec: egress: [shared.#ToAPIServer & {#facts: instance.cluster.facts}]
	}
}
