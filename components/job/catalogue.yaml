summary: a graph of containers that runs once, as an Argo Workflow
needs: [project]
cluster: |
  clusters: [_]: scopes: "argoproj.io": Workflow: "Namespaced"
example: |
  projects: payments: components: job: config: steps: {
    export: {image: "registry.example.com/tools:1.0.0", command: ["export"]}
    report: {image: "registry.example.com/tools:1.0.0", command: ["report"], after: ["export"]}
  }
