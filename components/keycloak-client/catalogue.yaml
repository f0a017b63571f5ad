summary: an OpenID Connect client in the cluster's Keycloak realm
needs: [project]
cluster: |
  clusters: [_]: facts: keycloak: realm: "main"
  clusters: [_]: scopes: "v1.edp.epam.com": KeycloakClient: "Namespaced"
example: |
  projects: payments: components: "keycloak-client": config: redirects: ["https://payments.example.com/callback"]
