---
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME-settings}
data: {MODE: fast}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: NAME}
---
apiVersion: v1
kind: Service
metadata: {name: NAME}
spec:
  selector: {app: NAME}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      serviceAccountName: NAME
      containers:
      - name: app
        image: registry.example.com/NAME:1.0
        ports: [{containerPort: 8080}]
        envFrom: [{configMapRef: {name: NAME-settings}}, {configMapRef: {name: common}}]
