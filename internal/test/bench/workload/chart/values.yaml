fullnameOverride: ""
replicaCount: 1
image:
  repository: registry.example.com/CHART
  tag: ""
podAnnotations: {}
args:
  - --listen=:8080
  - --name={{ .Release.Name }}
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 256Mi}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
settings:
  service: CHART
  log: {level: info, format: json}
  targets: [{name: first, interval: 30s}, {name: second, interval: 1m}]
rules:
  - {apiGroups: [""], resources: [pods, services, endpoints], verbs: [get, list, watch]}
