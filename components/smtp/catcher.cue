package smtp

import "example.com/platform/components/shared"

// Mailpit keeps the latest mails until it restarts. Read them with
// `kubectl port-forward service/NAME 8025`.
_image: "ghcr.io/axllent/mailpit:v1.30.5"

if _catches {
	let pods = {(shared.#NameLabel): _name}

	// The catcher takes any credentials, so this Secret holds nothing secret.
	allowSecrets: [_secret]
	resources: Secret: (_secret): {
		apiVersion: "v1"
		stringData: {
			SMTP_HOST:     "\(_name).\(instance.namespace).svc"
			SMTP_PORT:     "1025"
			SMTP_TLS:      "none"
			SMTP_USERNAME: ""
			SMTP_PASSWORD: ""
			SMTP_FROM:     config.from
		}
	}

	resources: Deployment: (_name): {
		apiVersion: "apps/v1"
		spec: selector: matchLabels: pods
		spec: template: metadata: labels: pods
		spec: template: spec: {
			automountServiceAccountToken: false
			enableServiceLinks:           false
			securityContext: shared.#PodSecurity & {#user: shared.#User}
			containers: [{
				name:  "mailpit"
				image: _image
				env: [for flag in ["SMTP_AUTH_ACCEPT_ANY", "SMTP_AUTH_ALLOW_INSECURE", "SMTP_DISABLE_RDNS", "DISABLE_VERSION_CHECK"] {
					name:  "MP_\(flag)"
					value: "true"
				}]
				ports: [{name: "smtp", containerPort: 1025}, {name: "http", containerPort: 8025}]
				readinessProbe: httpGet: {path: "/readyz", port: 8025}
				resources: shared.#Resources.small
				securityContext: shared.#ContainerSecurity & {readOnlyRootFilesystem: true}
				volumeMounts: [{name: "tmp", mountPath: "/tmp"}]
			}]
			volumes: [{name: "tmp", emptyDir: {}}]
		}
	}

	// An SMTP server speaks first, so a sender's proxy must not wait to see the protocol.
	resources: Service: (_name): {
		apiVersion: "v1"
		if _facts.mesh == "linkerd" {
			metadata: annotations: "config.linkerd.io/opaque-ports": "1025"
		}
		spec: selector: pods
		spec: ports: [{name: "smtp", appProtocol: "tcp", port: 1025}, {name: "http", appProtocol: "http", port: 8025}]
	}

	resources: NetworkPolicy: (_name): shared.#NetworkPolicy & {
		#instance: instance
		#selector: matchLabels: pods
		#ingress: [{from: [{podSelector: _senders}], ports: [{port: 1025}]}]
	}
}
