// Package smtp gives a project a Secret with a way to send mail. The cluster's
// fact smtp decides whether that leads to a mail catcher or to a real server.
//
// The Secret has SMTP_HOST, SMTP_PORT, SMTP_TLS (none, starttls or implicit),
// SMTP_USERNAME, SMTP_PASSWORD and SMTP_FROM, to fit an app's envFrom.
package smtp

import (
	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// The sender's address.
	from!: =~"^[^@\\s{}<>]+@[A-Za-z0-9.-]+$" | error("must be an address such as shop@example.com")
	// The name of the Secret. Default: the instance's name.
	secret?: shared.#Name
	// The apps of the project that may send. Default: all of its Pods.
	senders?: [shared.#Label, ...shared.#Label]
}

_facts: instance.cluster.facts
_name:  instance.name
_secret: [if config.secret != _|_ {config.secret}, _name][0]

_catches: [if _facts.smtp != _|_ {_facts.smtp.catcher}, false][0]

// Neither is a default: one loses real mail, and the other sends test mail.
// `cue vet` has no instance to judge.
if instance.name != _|_ && !_catches && _facts.smtp.relay == _|_ {
	_refuse: config: error("the cluster does not say where mail goes\nset its facts: smtp: catcher: true, or facts: smtp: relay")
}

_senders: {
	if config.senders != _|_ {
		matchExpressions: [{key: shared.#NameLabel, operator: "In", values: config.senders}]
	}
}

if !_catches && _facts.smtp.relay != _|_ {
	let relay = _facts.smtp.relay

	resources: ExternalSecret: (_name): {
		apiVersion: "external-secrets.io/v1"
		spec: {
			refreshInterval: "1h"
			secretStoreRef: {kind: "ClusterSecretStore", name: relay.store}
			data: [for field in ["username", "password"] {
				secretKey: field
				remoteRef: {key: relay.key, property: field}
			}]
			target: name: _secret
			target: template: data: {
				SMTP_HOST:     relay.host
				SMTP_PORT:     "\(relay.port)"
				SMTP_TLS:      relay.tls
				SMTP_USERNAME: "{{ .username }}"
				SMTP_PASSWORD: "{{ .password }}"
				SMTP_FROM:     config.from
			}
		}
	}

	// Outside a project nothing limits egress, and this would cut off DNS.
	if instance.project != _|_ {
		resources: NetworkPolicy: (_name): {
			apiVersion: "networking.k8s.io/v1"
			spec: podSelector: _senders
			spec: policyTypes: ["Egress"]
			spec: egress: [{
				to: [for range in *relay.cidrs | ["0.0.0.0/0"] {shared.#Addresses & {#cidr: range}}]
				ports: [{port: relay.port}]
			}]
		}
	}
}
