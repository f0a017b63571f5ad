package app

import (
	"list"
	"strings"

	"example.com/platform/components/shared"
)

_name: instance.name
_workload: shared.#Workload & {#instance: instance, #config: config}

resources: ServiceAccount: (_name): _workload.serviceAccount

resources: Deployment: (_name): {
	apiVersion: "apps/v1"
	metadata: labels: _workload.selector.matchLabels
	spec: {
		// Beside an autoscaler, Flux would keep putting the number back.
		if config.autoscale == _|_ {replicas: config.replicas}
		selector: _workload.selector
		if len(_exclusive) == 0 {
			strategy: {type: "RollingUpdate", rollingUpdate: {maxSurge: "25%", maxUnavailable: 0}}
		}

		// The old Pod must let go of such a volume first.
		if len(_exclusive) > 0 {strategy: type: "Recreate"}
		template: metadata: _workload.podMetadata
		template: spec: {
			serviceAccountName: _name
			enableServiceLinks: false
			securityContext: shared.#PodSecurity & {#user: config.user}
			containers: [_container]
			volumes: _workload.volumes
			if len(config.pullSecrets) > 0 {
				imagePullSecrets: [for secret in config.pullSecrets {name: secret}]
			}
			if config.replicas > 1 || config.autoscale != _|_ {
				topologySpreadConstraints: [for key in ["topology.kubernetes.io/zone", "kubernetes.io/hostname"] {
					topologyKey:       key
					maxSkew:           1
					whenUnsatisfiable: "ScheduleAnyway"
					labelSelector:     _workload.selector
				}]
			}
		}
	}
}

_container: {
	name:  "app"
	image: config.image
	if config.command != _|_ {command: config.command}
	if config.args != _|_ {args: config.args}
	if len(config.env) > 0 {env: (shared.#EnvList & {#env: config.env}).env}
	if len(config.envFrom) > 0 {envFrom: [for secret in config.envFrom {secretRef: name: secret}]}
	resources: shared.#Resources[config.size]
	securityContext: shared.#ContainerSecurity & {readOnlyRootFilesystem: !config.writableRoot}
	volumeMounts: _workload.volumeMounts

	if config.port != null {
		ports: [{name: config.protocol, containerPort: config.port}]
		// Keep serving until every proxy has learnt that the Pod is going.
		lifecycle: preStop: sleep: seconds: 5
		if config.health == _|_ {
			readinessProbe: tcpSocket: port: config.port
		}
		if config.health != _|_ {
			let probe = {httpGet: {path: config.health, port: config.port}}
			readinessProbe: probe
			startupProbe: {probe, periodSeconds: 5, failureThreshold: 60}
			livenessProbe: {probe, failureThreshold: 6}
		}
	}
}

// One Pod may always go, so that neither a single replica nor a sick one
// blocks the draining of a node.
resources: PodDisruptionBudget: (_name): {
	apiVersion: "policy/v1"
	spec: {maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector: _workload.selector}
}

if config.autoscale != _|_ {
	resources: HorizontalPodAutoscaler: (_name): {
		apiVersion: "autoscaling/v2"
		spec: {
			scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: _name}
			minReplicas: config.replicas
			maxReplicas: config.autoscale.max
			// Only the app counts, so that a mesh's proxy does not shift the target.
			metrics: [{
				type: "ContainerResource"
				containerResource: {
					name:      "cpu"
					container: "app"
					target: {type: "Utilization", averageUtilization: config.autoscale.cpu}
				}
			}]
		}
	}
}

_callers: [for caller in list.SortStrings(config.callers) {
	let parts = strings.Split(caller, "/")
	name: parts[len(parts)-1]
	namespace: [if len(parts) == 2 {parts[0]}, instance.namespace][0]
}]

_peers: [
	for caller in _callers {
		shared.#InNamespace & {#name: caller.namespace, podSelector: matchLabels: (shared.#NameLabel): caller.name}
	},
	if config.ingress != _|_ for peer in (shared.#From & {#controller: _facts.ingress}).peers {peer},
]

resources: NetworkPolicy: (_name): shared.#NetworkPolicy & {
	#instance: instance
	#selector: _workload.selector
	#egress:   _workload.egress

	// A rule without peers would admit everybody.
	#ingress: [if len(_peers) > 0 {
		from: _peers
		ports: (shared.#Inbound & {#facts: _facts, #port: config.port}).ports
	}]
}

if config.port != null {
	let servicePort = [if config.protocol == "http" {80}, config.port][0]

	resources: Service: (_name): {
		apiVersion: "v1"
		metadata: labels: _workload.selector.matchLabels
		if _facts.mesh == "linkerd" && config.protocol == "tcp" {
			metadata: annotations: "config.linkerd.io/opaque-ports": "\(servicePort)"
		}
		spec: selector: _workload.selector.matchLabels
		spec: ports: [{name: config.protocol, appProtocol: config.protocol, port: servicePort, targetPort: config.port}]
	}

	if config.ingress != _|_ {
		resources: Ingress: (_name): shared.#Ingress & {
			#instance: instance
			#name:     _name
			#route:    config.ingress
			#backend: {name: _name, port: number: servicePort}
		}
	}

	if _facts.mesh != "none" {
		resources: (shared.#Authorization & {
			#instance: instance
			#port:     config.port
			#protocol: config.protocol
			#callers:  _callers
			#controllers: [if config.ingress != _|_ {_facts.ingress}]
		}).resources
	}
}
