package job

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"list"
	"strings"

	"example.com/platform/components/shared"
)

_name: instance.name
_workload: shared.#Workload & {#instance: instance, #config: config}

// What each step runs.
_work: {
	for name in _steps let step = config.steps[name] {
		(name): {
			image: step.image
			if step.command != _|_ {command: step.command}
			if step.args != _|_ {args: step.args}
			if len(step.env) > 0 {env: (shared.#EnvList & {#env: step.env}).env}
			if len(step.envFrom) > 0 {envFrom: [for secret in step.envFrom {secretRef: {"name": secret}}]}
		}
	}
}

// Argo runs a Workflow once, so other work needs another name. Facts and sizes
// are no part of it: a change to the platform must not repeat a migration.
_digest: hex.Encode(sha256.Sum256(json.Marshal([
	config.run,
	for name in _steps {
		let work = _work[name]
		[name, list.SortStrings(config.steps[name].after), for field in ["image", "command", "args", "env", "envFrom"] {*work[field] | null}]
	},
])))
_workflow: strings.SliceRunes(_name, 0, list.Min([len(_name), 52])) + "-" + strings.SliceRunes(_digest, 0, 10)

// Flux would create a deleted Workflow again, and so run it again. This
// overrides any time to live among the controller's defaults, by 68 years.
_forever: 2147483647

resources: Workflow: (_workflow): {
	apiVersion: "argoproj.io/v1alpha1"
	metadata: labels: _workload.selector.matchLabels
	// Argo writes to the spec as it runs, stops and resumes.
	metadata: annotations: "kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"
	spec: {
		entrypoint:            "main"
		serviceAccountName:    _name
		activeDeadlineSeconds: config.hours * 3600
		parallelism: [for volume in config.volumes if !volume.shared {1}, config.parallelism][0]
		ttlStrategy: {secondsAfterCompletion: _forever, secondsAfterSuccess: _forever, secondsAfterFailure: _forever}
		podMetadata: _workload.podMetadata
		securityContext: shared.#PodSecurity & {#user: config.user}
		// The containers that Argo adds to each Pod must be restricted too.
		podSpecPatch: json.Marshal({
			automountServiceAccountToken: true
			initContainers: [{name: "init", securityContext: shared.#ContainerSecurity}]
			containers: [{name: "wait", securityContext: shared.#ContainerSecurity}]
		})
		volumes: _workload.volumes
		if len(config.pullSecrets) > 0 {
			imagePullSecrets: [for secret in config.pullSecrets {name: secret}]
		}
		templates: [
			{
				name: "main"
				dag: tasks: [for key in _steps let after = config.steps[key].after {
					name:     key
					template: "step-\(key)"
					// A bare name would also go on after a step that was skipped.
					if len(after) > 0 {depends: strings.Join([for other in list.SortStrings(after) {"\(other).Succeeded"}], " && ")}
				}]
			},
			for key in _steps let step = config.steps[key] {
				name: "step-\(key)"
				if step.retries > 0 {
					retryStrategy: {limit: step.retries, retryPolicy: "Always", backoff: {duration: "10s", factor: 2}}
				}
				container: {
					_work[key]
					resources:       shared.#Resources[step.size]
					securityContext: shared.#ContainerSecurity
					volumeMounts:    _workload.volumeMounts
				}
			},
		]
	}
}

resources: ServiceAccount: (_name): _workload.serviceAccount

// Argo's containers report each step's result to the API server.
resources: Role: (_name): {
	apiVersion: "rbac.authorization.k8s.io/v1"
	rules: [{apiGroups: ["argoproj.io"], resources: ["workflowtaskresults"], verbs: ["create", "patch"]}]
}

resources: RoleBinding: (_name): {
	apiVersion: "rbac.authorization.k8s.io/v1"
	roleRef: {apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: _name}
	subjects: [{kind: "ServiceAccount", name: _name, namespace: instance.namespace}]
}

resources: NetworkPolicy: (_name): shared.#NetworkPolicy & {
	#instance: instance
	#selector: _workload.selector
	#egress: [shared.#ToAPIServer & {#facts: _facts}, for rule in _workload.egress {rule}]
}
