summary: a Secret to send mail with, which leads to a mail catcher or to the cluster's relay
needs: [project]
cluster: |
  clusters: [_]: facts: smtp: catcher: *true | bool
  // Where mail is delivered, set catcher to false, and:
  // clusters: [_]: facts: smtp: relay: {host: "smtp.example.com", store: "vault"}
  // clusters: [_]: scopes: "external-secrets.io": ExternalSecret: "Namespaced"
example: |
  projects: payments: components: smtp: config: from: "payments@example.com"
