package devbox

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"example.com/platform/components/shared"
)

_name: instance.name
_port: 2222
_home: "/home/\(config.login)"
_host: [if config.host != _|_ {config.host}, "\(_name).\(instance.namespace).\(_facts.domain)"][0]
_workload: shared.#Workload & {#instance: instance, #config: config}

_files: {
	// sshd needs its user in these, whatever users the image has.
	passwd: """
		root:*:0:0::/root:/bin/false
		\(config.login):*:\(config.user):\(config.user)::\(_home):\(config.shell)

		"""
	group:  """
		root:*:0:
		\(config.login):*:\(config.user):

		"""

	// StrictModes would refuse the volumes, which belong to root.
	sshd_config: """
		Port \(_port)
		PidFile none
		AuthorizedKeysFile /etc/devbox/authorized_keys
		AuthenticationMethods publickey
		StrictModes no
		PermitUserEnvironment yes
		ClientAliveInterval 30
		Subsystem sftp internal-sftp

		"""

	start: """
		set -eu
		# The host key stays in the home, so that clients know it after a restart.
		key="$HOME/.ssh/devbox_host_key"
		mkdir -p "$HOME/.ssh"
		[ -f "$key" ] || ssh-keygen -q -t ed25519 -N '' -f "$key"
		chmod 600 "$key"
		# Sessions get the container's environment, and the volume never does.
		env | grep -Ev '^(PWD|SHLVL|_)=' > /tmp/.environment
		ln -sf /tmp/.environment "$HOME/.ssh/environment"
		set -- -f /etc/devbox/sshd_config -h "$key"
		# All clients have the proxy's address, so a penalty for one locks out the rest.
		if /usr/sbin/sshd -t "$@" -o PerSourcePenalties=no 2>/dev/null; then
		  set -- "$@" -o PerSourcePenalties=no
		fi
		exec /usr/sbin/sshd -D -e "$@"

		"""
}

resources: ConfigMap: (_name): {
	apiVersion: "v1"
	data: {_files, authorized_keys: strings.Join(config.keys, "\n") + "\n"}
}

resources: ServiceAccount: (_name): _workload.serviceAccount

resources: PersistentVolumeClaim: "\(_name).home": {
	apiVersion: "v1"
	spec: accessModes: ["ReadWriteOnce"]
	spec: resources: requests: storage: config.home.size
	if config.home.storageClass != _|_ {spec: storageClassName: config.home.storageClass}
}

resources: Deployment: (_name): {
	apiVersion: "apps/v1"
	metadata: labels: _workload.selector.matchLabels
	spec: {
		replicas: [if config.running {1}, 0][0]
		selector: _workload.selector
		strategy: type: "Recreate"
		template: metadata: {
			_workload.podMetadata

			// New keys arrive without a restart; the other files need one.
			annotations: "platen.dev/files": hex.Encode(sha256.Sum256(strings.Join([for file in _files {file}], "")))
		}
		template: spec: {
			serviceAccountName: _name
			hostname:           _name
			enableServiceLinks: false
			securityContext: shared.#PodSecurity & {#user: config.user}
			if len(config.pullSecrets) > 0 {
				imagePullSecrets: [for secret in config.pullSecrets {name: secret}]
			}
			containers: [{
				name:  "devbox"
				image: config.image
				command: ["/bin/sh", "/etc/devbox/start"]
				env: (shared.#EnvList & {#env: {for key, value in config.env if key != "HOME" {(key): value}, HOME: _home}}).env
				ports: [{name: "ssh", containerPort: _port}]
				readinessProbe: tcpSocket: port: _port
				resources:       shared.#Resources[config.size]
				securityContext: shared.#ContainerSecurity
				volumeMounts: [
					{name: "home", mountPath: _home},
					{name: "files", mountPath: "/etc/devbox"},
					for file in ["passwd", "group"] {name: "files", mountPath: "/etc/\(file)", subPath: file},
					for mount in _workload.volumeMounts {mount},
				]
			}]
			volumes: [
				{name: "home", persistentVolumeClaim: claimName: "\(_name).home"},
				{name: "files", configMap: name: _name},
				for volume in _workload.volumes {volume},
			]
		}
	}
}

resources: Service: (_name): {
	apiVersion: "v1"
	if _facts.mesh == "linkerd" {
		metadata: annotations: "config.linkerd.io/opaque-ports": "\(_port)"
	}
	spec: selector: _workload.selector.matchLabels
	spec: ports: [{name: "ssh", appProtocol: "tcp", port: _port}]
}

// Contour ends TLS and picks the devbox by the name that the client asks for.
resources: HTTPProxy: (_name): {
	apiVersion: "projectcontour.io/v1"
	spec: {
		if _contour.className != _|_ {ingressClassName: _contour.className}
		virtualhost: fqdn: _host
		virtualhost: tls: secretName: *config.tlsSecret | "\(_name)-tls"
		tcpproxy: services: [{name: _name, port: _port}]
	}
}

if config.tlsSecret == _|_ {
	resources: Certificate: (_name): {
		apiVersion: "cert-manager.io/v1"
		spec: {
			secretName: "\(_name)-tls"
			dnsNames: [_host]
			issuerRef: {kind: "ClusterIssuer", name: _contour.issuer}
		}
	}
}

resources: NetworkPolicy: (_name): shared.#NetworkPolicy & {
	#instance: instance
	#selector: _workload.selector
	#egress:   _workload.egress
	#ingress: [{
		from: (shared.#From & {#controller: _contour}).peers
		ports: (shared.#Inbound & {#facts: _facts, #port: _port}).ports
	}]
}

resources: (shared.#Authorization & {
	#instance: instance
	#port:     _port
	#protocol: "tcp"
	#controllers: [_contour]
}).resources
