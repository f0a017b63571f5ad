// Package shared holds what the catalogue's components have in common. It is
// not a component itself.
package shared

// #Facts are the cluster facts that the components read. A cluster needs only
// those of the features that it uses, and may have any others.
#Facts: {
	// The DNS domain below which hosts are made up: NAME.NAMESPACE.DOMAIN.
	domain?: #Host
	// The service mesh that apps, jobs and devboxes join.
	mesh: *"none" | "istio" | "linkerd" | error("must be none, istio or linkerd")
	// The namespace of its control plane. Default: "istio-system" or "linkerd".
	meshNamespace?: #Label
	// The ingress controller.
	ingress?: #Controller
	// Contour, for devboxes, where it is not the ingress controller.
	contour?: #Controller
	// Addresses of name servers beside kube-dns, such as NodeLocal DNSCache.
	dnsCIDRs?: [...#CIDR]
	// Addresses of the API server's endpoints, for Pods that must reach it.
	// Default: any address, on the ports 443 and 6443.
	apiServerCIDRs?: [#CIDR, ...#CIDR]
	// The AWS account, for IAM roles.
	aws?: {
		// The account's number.
		account!: =~"^[0-9]{12}$"
		// The cluster's OIDC provider, without https://.
		oidcProvider!: =~"^[a-z0-9.-]+(/[A-Za-z0-9._-]+)*$"
		// The partition in ARNs.
		partition: *"aws" | =~"^aws-"
		// The ARN of a policy that caps what any project's role may do.
		permissionsBoundary?: =~"^arn:"
		// Where Pods with the role may connect on port 443. Narrow it to the
		// addresses of your VPC endpoints.
		cidrs: *["0.0.0.0/0"] | [#CIDR, ...#CIDR]
	}
	// Where mail goes: either catcher or relay.
	smtp?: {
		// Whether mail is caught inside the cluster and never delivered.
		catcher: *false | bool
		// The server that delivers mail.
		relay?: {
			// Its name.
			host!: #Host
			// Its port.
			port: *587 | #Port
			// How clients start TLS.
			tls: *"starttls" | "implicit"
			// Its addresses. Default: any.
			cidrs?: [#CIDR, ...#CIDR]
			// The ClusterSecretStore of External Secrets that holds its credentials.
			store!: #Name
			// Their key in that store, with the properties username and password.
			key: *"smtp" | string
		}
	}
	// Keycloak, for its clients.
	keycloak?: {
		// The name of the ClusterKeycloakRealm object that they belong to.
		realm!: #Name
		// What client IDs start with. Clusters that share a realm need one each.
		clientPrefix: *"" | =~"^[a-z0-9-]+\\.$"
	}
	...
}

// #Controller is a proxy that brings traffic into the cluster. It has namespace
// or cidrs, by which network policies let it in.
#Controller: {
	// The namespace of its Pods.
	namespace?: #Label
	// Its addresses, if it is a load balancer or on the nodes' network.
	cidrs?: [#CIDR, ...#CIDR]
	// Its ingress class. Default: the cluster's default class.
	className?: #Name
	// The ClusterIssuer of cert-manager for its hosts. Without one, an Ingress
	// asks for no TLS.
	issuer?: #Name
	// Annotations for every Ingress.
	annotations?: [string]: string
	// Whether its Pods are part of the mesh.
	meshed: *false | bool
}
