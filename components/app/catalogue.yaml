summary: an image as a restricted Deployment with Service, autoscaler, Ingress and rules for its callers
needs: [project]
cluster: |
  // For a mesh, set facts: mesh to "istio" or "linkerd", and give its kinds:
  // clusters: [_]: scopes: "security.istio.io": {AuthorizationPolicy: "Namespaced", PeerAuthentication: "Namespaced"}
  // clusters: [_]: scopes: "policy.linkerd.io": {AuthorizationPolicy: "Namespaced", Server: "Namespaced"}
  // clusters: [_]: scopes: "policy.linkerd.io": {MeshTLSAuthentication: "Namespaced", NetworkAuthentication: "Namespaced"}
example: |
  projects: payments: components: api: {path: "components/app", config: image: "registry.example.com/api:1.0.0"}
