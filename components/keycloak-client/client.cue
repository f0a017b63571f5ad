// Package client is an OpenID Connect client in the cluster's Keycloak realm,
// made by the KubeRocketCI Keycloak operator.
//
// Its ID is NAMESPACE.NAME, so that no project can take another's. Unless it is
// public, the operator puts its secret into the key clientSecret of the Secret
// keycloak-client-NAME-secret.
package client

import (
	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// web signs people in and keeps a secret, public signs them in from a browser
	// or a device without one, and service signs in as itself.
	type: *"web" | "public" | "service"
	// What the sign-in page calls it. Default: its ID.
	title?: string
	// Where people may be sent after signing in. A path may end in *.
	redirects: [...#Redirect]
	// Whether sign-in must use PKCE. A public client always does.
	pkce: *true | bool
	// The client's roles, with what each is for.
	roles: [string]: string
	// The client scopes of every token. Default: the realm's.
	scopes?: [string, ...string]
	// The IDs of other clients that its access tokens are meant for.
	audiences: [...string]
}

#Redirect: =~"^(https://[A-Za-z0-9.-]+|http://(localhost|127\\.0\\.0\\.1))(:[0-9]+)?(/[^*#\\s]*\\*?)?$" |
	error("must be https://HOST/PATH or on http://localhost, with * only at the end of the path")

_facts: instance.cluster.facts

// Settings that cannot work together. `cue vet` has no instance to judge.
if instance.name != _|_ {
	if config.type == "service" && len(config.redirects) > 0 {
		_refuse: config: redirects: error("a service signs no one in, so it has no redirects")
	}
	if config.type != "service" && len(config.redirects) == 0 {
		_refuse: config: redirects: error("a client that signs people in needs at least one")
	}
	if config.type == "public" && !config.pkce {
		_refuse: config: pkce: error("a public client has no secret, so it needs PKCE")
	}
	if _facts.keycloak == _|_ {
		_refuse: config: error("the cluster has no Keycloak realm\nset its facts: keycloak: realm")
	}
}

resources: KeycloakClient: (instance.name): {
	apiVersion: "v1.edp.epam.com/v1"
	spec: {
		realmRef: {kind: "ClusterKeycloakRealm", name: _facts.keycloak.realm}
		clientId: "\(_facts.keycloak.clientPrefix)\(instance.namespace).\(instance.name)"
		protocol: "openid-connect"
		if config.title != _|_ {name: config.title}
		public:              config.type == "public"
		standardFlowEnabled: config.type != "service"
		// No passwords through the client, and no roles of other clients in its tokens.
		directAccess:     false
		fullScopeAllowed: false

		if config.type == "service" {serviceAccount: enabled: true}
		if config.type != "service" {
			redirectUris: config.redirects
			// + stands for the redirects.
			webOrigins: ["+"]
			attributes: "post.logout.redirect.uris": "+"
			if config.pkce {attributes: "pkce.code.challenge.method": "S256"}
		}
		if config.scopes != _|_ {defaultClientScopes: config.scopes}
		if len(config.roles) > 0 {
			clientRolesV2: [for role, purpose in config.roles {name: role, description: purpose}]
		}
		if len(config.audiences) > 0 {
			protocolMappers: [for audience in config.audiences {
				name:           "audience \(audience)"
				protocol:       "openid-connect"
				protocolMapper: "oidc-audience-mapper"
				config: {"included.client.audience": audience, "access.token.claim": "true"}
			}]
		}
	}
}
