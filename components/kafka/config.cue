// Package kafka is a project's own Kafka cluster, with its topics and users, run
// by Strimzi.
//
// Clients connect to NAME-kafka-bootstrap:9093 with TLS and SCRAM-SHA-512. The
// Secret NAME-cluster-ca-cert has ca.crt. The user of the app APP is NAME.APP,
// and the Secret of that name has password and sasl.jaas.config.
package kafka

import (
	"list"
	"strings"

	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// How many nodes are both controller and broker: 3, or 1 where data may be
	// lost. It cannot change once the cluster exists.
	nodes: *3 | 1
	// How many more brokers there are.
	extraBrokers: *0 | int & >=0
	// CPU and memory of each: small (0.25, 1Gi), medium (1, 4Gi) or large (4, 16Gi).
	size: *"small" | "medium" | "large"
	// The size of each one's volume. It can only grow.
	storage: shared.#Storage | *"20Gi"
	// Their storage class. Default: the cluster's default class.
	storageClass?: shared.#Name
	// The version of Kafka. Default: the operator's newest, which moves with it.
	version?: =~"^[0-9]+\\.[0-9]+\\.[0-9]+$" | error("must be a version such as 4.3.1")

	// The topics, by name. Removing one here does not delete it.
	topics: [string]: {
		// How many partitions it has. The number can only grow.
		partitions: *3 | int & >0
		// Whether to keep the last record of each key for good, in place of days.
		compact: *false | bool
		// How many days to keep records.
		days: *7 | int & >0
		// More settings, as Kafka spells them. They win over the above.
		settings: [string]: string
	}

	// The apps, jobs and devboxes of the project that may connect, by name.
	users: [string]: {
		// The topics that it may read, in consumer groups named NAME.APP.ANYTHING.
		read: [...string]
		// The topics that it may write.
		write: [...string]
	}
}

_topics: list.SortStrings([for name, _ in config.topics {name}])

// Settings that cannot work together.
for name in _topics if name !~ "^[a-z0-9]+([.-][a-z0-9]+)*$" {
	_refuse: config: topics: (name): error("a topic's name is lower-case letters and digits, with single dots or hyphens between them")
}
for name, topic in config.topics if topic.compact && topic.days != 7 {
	_refuse: config: topics: (name): days: error("a compact topic keeps records for good\nfor both, set cleanup.policy and retention.ms in its settings")
}
for name, user in config.users {
	if (name & shared.#Label) == _|_ {
		_refuse: config: users: (name): error("a user has the name of an app in the project")
	}
	if len(user.read)+len(user.write) == 0 {
		_refuse: config: users: (name): error("give it topics to read or write")
	}
	for access in ["read", "write"] for topic in user[access] if config.topics[topic] == _|_ {
		_refuse: config: users: (name): (access): error("there is no topic \(topic)\nthe topics are \(strings.Join(_topics, ", "))")
	}
}

// Strimzi puts the name twice into those of Pods, which have 63 characters at most.
if len(instance.name) > 24 {
	_refuse: config: error("the name of a Kafka instance has at most 24 characters")
}
