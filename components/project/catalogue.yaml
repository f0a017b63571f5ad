summary: a team's namespace with RBAC, quota, default-deny, volumes and an optional IAM role
cluster: |
  // For a project's role:
  // clusters: [_]: facts: aws: {account: "111122223333", oidcProvider: "oidc.eks.eu-west-1.amazonaws.com/id/EXAMPLE"}
  // clusters: [_]: scopes: "iam.services.k8s.aws": Role: "Namespaced"
  // For ingresses, which also take their hosts from the fact domain:
  // clusters: [_]: facts: ingress: namespace: "projectcontour"
example: |
  projects: payments: {clusterSelector: {}, config: owners: ["team-payments"]}
platform:
  references.cue: |
    package platform

    import "example.com/platform/components/references"

    projects: {}
    clusters: {}

    // Refuses a caller, volume or role that does not exist. It waits for a platform
    // without other errors, which it would only repeat.
    _references: {
    	if projects != _|_ && clusters != _|_ {
    		references.#Check & {
    			#projects: projects
    			#clusters: clusters

    			// Pods and claims that are no instance or volume here, as NAMESPACE/NAME.
    			#elsewhere: []
    		}
    	}
    }
