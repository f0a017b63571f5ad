// Package app runs one container image as a service or a worker.
package app

import (
	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// The image, with a digest or a tag other than latest.
	image!: shared.#Image
	// What to run in place of the image's entry point.
	command?: [...string]
	// Its arguments.
	args?: [...string]
	// CPU and memory: small (0.1, 256Mi), medium (0.5, 1Gi) or large (1, 2Gi).
	size: *"small" | "medium" | "large"
	// How many Pods run. With autoscale, the fewest.
	replicas: *1 | int & >=0
	// Adds Pods under load.
	autoscale?: {
		// The most Pods.
		max!: int & >0
		// The use of CPU to aim at, in percent of the size's.
		cpu: *70 | int & >0
	}

	// The port that the container listens on, or null for a worker.
	port: *8080 | shared.#Port | null
	// What it speaks there. The Service has port 80 for http, and else the same port.
	protocol: *"http" | "grpc" | "tcp"
	// An HTTP path that answers while the app is well. Default: an open port is enough.
	health?: =~"^/" | error("must be a path such as /healthz")
	// Who may connect: "APP" in this project, or "PROJECT/APP". Jobs and devboxes
	// count as apps. Write a project's namespace if that differs from its name.
	callers: [...=~"^([a-z0-9]([a-z0-9-]*[a-z0-9])?/)?[a-z0-9]([a-z0-9-]*[a-z0-9])?$" | error("must be APP or PROJECT/APP")]
	// Serves the app outside the cluster. {} is enough.
	ingress?: shared.#Route
	// What the app may connect to, beyond the apps that list it as a caller.
	egress: shared.#Egress

	// Environment variables: "text" or {secret: "NAME", key: "KEY"}.
	env: shared.#Env
	// Secrets whose every key becomes an environment variable.
	envFrom: [...shared.#Name]
	// The project's volumes to mount, by name.
	volumes: shared.#Mounts
	// Whether the app acts as the project's IAM role, and may reach AWS.
	role: *false | bool
	// Secrets with the credentials of private registries.
	pullSecrets: [...shared.#Name]
	// The user and group that the container runs as.
	user: *shared.#User | int & >0
	// Whether the container may write outside /tmp and its volumes.
	writableRoot: *false | bool
}

_facts: instance.cluster.facts

// Volumes that only one node can mount at a time.
_exclusive: [for name, volume in config.volumes if !volume.shared {name}]

// Settings that cannot work together.
if config.port == null {
	for field in ["ingress", "health"] if config[field] != _|_ {
		_refuse: config: (field): error("a worker has no port to serve\nremove this, or give the app a port")
	}
	if len(config.callers) > 0 {
		_refuse: config: callers: error("a worker has no port to call\nremove this, or give the app a port")
	}
}
if config.health != _|_ && config.protocol != "http" {
	_refuse: config: health: error("a path needs the protocol http\nwithout health, an open port counts as well")
}
if config.ingress != _|_ {
	if config.protocol == "tcp" {
		_refuse: config: ingress: error("an Ingress carries http and grpc, not tcp")
	}
	let reason = (shared.#RouteNeeds & {#facts: _facts, #route: config.ingress}).reason
	if reason != "" {
		_refuse: config: ingress: error(reason)
	}
}
if config.autoscale != _|_ {
	if config.autoscale.max < config.replicas {
		_refuse: config: autoscale: max: error("it is below replicas, which is the fewest Pods")
	}
	if config.replicas == 0 {
		_refuse: config: replicas: error("an autoscaler needs at least 1")
	}
}
if config.replicas > 1 || config.autoscale != _|_ for name in _exclusive {
	_refuse: config: volumes: (name): error("several Pods cannot mount it\nrun one replica, or set shared: true if the project's volume is shared")
}
_refuse: config: shared.#WorkloadRefusals & {#facts: _facts, #config: Config}
let Config = config
