// Package devbox is a development container with a home volume, reached by SSH
// inside TLS through Contour:
//
//	ssh -o ProxyCommand='openssl s_client -quiet -verify_return_error -verify_hostname %h -connect %h:443' dev@HOST
package devbox

import (
	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// The image, which must have OpenSSH's /usr/sbin/sshd and ssh-keygen.
	image!: shared.#Image
	// The public keys that may log in, as lines of authorized_keys.
	keys!: [#Key, ...#Key]
	// The name to log in with.
	login: *"dev" | =~"^[a-z_][a-z0-9_-]{0,31}$" & !="root"
	// Its user and group. It cannot become root: put tools into the image.
	user: *shared.#User | int & >0
	// Its shell.
	shell: *"/bin/bash" | =~"^/[^:\\s]+$"
	// CPU and memory: small (0.1, 256Mi), medium (0.5, 1Gi) or large (1, 2Gi).
	size: *"large" | "small" | "medium"
	// Whether it runs. Its home stays either way.
	running: *true | bool
	// The home volume.
	home: {
		// Its size.
		size: shared.#Storage | *"20Gi"
		// Its storage class. Default: the cluster's default class.
		storageClass?: shared.#Name
	}
	// The host. Default: NAME.NAMESPACE.DOMAIN, with the cluster's fact domain.
	host?: shared.#Host
	// The Secret with the host's certificate, as NAME, or NAMESPACE/NAME if Contour
	// delegates it. Default: one from the cluster's issuer.
	tlsSecret?: string
	// Environment variables of each session: "text" or {secret: "NAME", key: "KEY"}.
	env: shared.#Env
	// The project's volumes to mount, by name.
	volumes: shared.#Mounts
	// What it may connect to, beyond the apps that list it as a caller.
	egress: shared.#Egress
	// Whether it acts as the project's IAM role, and may reach AWS.
	role: *false | bool
	// Secrets with the credentials of private registries.
	pullSecrets: [...shared.#Name]
}

// The message does not repeat the value, which may be the private key.
#Key: =~"^(sk-)?(ssh|ecdsa)-[a-z0-9@.-]+ AAAA[A-Za-z0-9+/]+=*( [^\\n]*)?$" |
	error("must be a public key, the one line of a .pub file")

_facts: instance.cluster.facts
_contour: [if _facts.contour != _|_ {_facts.contour}, if _facts.ingress != _|_ {_facts.ingress}, {}][0]

// Settings that the cluster cannot serve. `cue vet` has no instance to judge.
if instance.name != _|_ {
	if _contour.namespace == _|_ && _contour.cidrs == _|_ {
		_refuse: config: error("the cluster does not say where Contour is\nset its facts: contour: namespace")
	}
	if _contour.issuer == _|_ && config.tlsSecret == _|_ {
		_refuse: config: tlsSecret: error("the devbox has no certificate\nname a Secret, or give the cluster's facts: contour or facts: ingress an issuer")
	}
	if config.host == _|_ && _facts.domain == _|_ {
		_refuse: config: host: error("the devbox has no host\ngive one, or set the cluster's facts: domain")
	}
	if config.env.HOME != _|_ {
		_refuse: config: env: HOME: error("the home is /home/LOGIN, where its volume is")
	}
}
_refuse: config: shared.#WorkloadRefusals & {#facts: _facts, #config: Config}
let Config = config
