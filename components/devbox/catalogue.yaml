summary: a development container with a home volume, reached by SSH over TLS through Contour
needs: [project]
cluster: |
  clusters: [_]: facts: contour: {namespace: "projectcontour", issuer: "letsencrypt"}
  clusters: [_]: scopes: {"projectcontour.io": HTTPProxy: "Namespaced", "cert-manager.io": Certificate: "Namespaced"}
example: |
  projects: payments: components: devbox: config: {
    image: "registry.example.com/devbox:1.0.0"
    host:  "devbox.example.com"
    keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE"]
  }
