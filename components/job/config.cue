// Package job runs a graph of containers once, as an Argo Workflow.
package job

import (
	"list"
	"strings"

	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// The steps, by name. The job runs again when what they run changes.
	steps!: [string]: {
		// The image, with a digest or a tag other than latest.
		image!: shared.#Image
		// What to run. Without it, Argo asks the image's registry for the entry point.
		command?: [...string]
		// Its arguments. Argo replaces {{variables}} in them.
		args?: [...string]
		// Environment variables: "text" or {secret: "NAME", key: "KEY"}.
		env: shared.#Env
		// Secrets whose every key becomes an environment variable.
		envFrom: [...shared.#Name]
		// The steps that must succeed first.
		after: [...string]
		// CPU and memory: small (0.1, 256Mi), medium (0.5, 1Gi) or large (1, 2Gi).
		size: *"small" | "medium" | "large"
		// How often to try again after a failure.
		retries: *0 | int & >=0
	}
	// Raise it to run the same steps again.
	run: *1 | int & >0
	// How many hours the job may take.
	hours: *24 | int & >0
	// How many steps may run at once. With a volume that is not shared, one does.
	parallelism: *4 | int & >0
	// The project's volumes that every step mounts, by name.
	volumes: shared.#Mounts
	// What the steps may connect to, beyond the apps that list the job as a caller.
	egress: shared.#Egress
	// Whether the steps act as the project's IAM role, and may reach AWS.
	role: *false | bool
	// Secrets with the credentials of private registries.
	pullSecrets: [...shared.#Name]
	// The user and group that the steps run as.
	user: *shared.#User | int & >0
}

_facts: instance.cluster.facts
_steps: list.SortStrings([for name, _ in config.steps {name}])

// Each round drops the steps that wait for none of the rest, or that none of
// the rest waits for. Only cycles, and what links them, outlast every round.
_rounds: "0": {for name, step in config.steps {(name): step.after}}
_rounds: {
	for i, _ in _steps {
		let rest = _rounds["\(i)"]
		let awaited = {for after in rest for other in after {(other): true}}
		"\(i+1)": {
			for name, after in rest if awaited[name] != _|_
			let left = [for other in after if rest[other] != _|_ {other}]
			if len(left) > 0 {(name): left}
		}
	}
}
_cycle: list.SortStrings([for name, _ in _rounds["\(len(_steps))"] {name}])

// Settings that cannot work together.
if len(_steps) == 0 {
	_refuse: config: steps: error("the job has no steps")
}
for name, step in config.steps {
	if name !~ "^[a-z]([a-z0-9-]{0,56}[a-z0-9])?$" {
		_refuse: config: steps: (name): error("a step's name is at most 58 lower-case letters, digits and inner hyphens, and starts with a letter")
	}
	let unknown = [for other in step.after if config.steps[other] == _|_ {other}]
	if len(unknown) > 0 {
		_refuse: config: steps: (name): after: error("there is no step \(strings.Join(unknown, " or "))\nthe steps are \(strings.Join(_steps, ", "))")
	}
}
if len(_cycle) > 0 {
	_refuse: config: steps: (_cycle[0]): after: error("these steps wait for each other in a cycle: \(strings.Join(_cycle, ", "))")
}
_refuse: config: shared.#WorkloadRefusals & {#facts: _facts, #config: Config}
let Config = config
