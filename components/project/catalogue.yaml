summary: a team's namespace with RBAC, quota, default-deny, volumes and an optional IAM role
cluster: |
  // For a project's role:
  // clusters: [_]: facts: aws: {account: "111122223333", oidcProvider: "oidc.eks.eu-west-1.amazonaws.com/id/EXAMPLE"}
  // clusters: [_]: scopes: "iam.services.k8s.aws": Role: "Namespaced"
  // For ingresses, which also take their hosts from the fact domain:
  // clusters: [_]: facts: ingress: namespace: "projectcontour"
example: |
  projects: payments: {clusterSelector: {}, config: owners: ["team-payments"]}
