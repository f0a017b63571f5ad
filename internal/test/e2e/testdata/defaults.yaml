# Objects that leave out what the server fills in, or that set what it drops or respells.
apiVersion: apps/v1
kind: Deployment
metadata: {name: sparse, namespace: default}
spec:
  paused: false
  minReadySeconds: 0
  selector: {matchLabels: {app: sparse}}
  template:
    metadata:
      labels: {app: sparse}
      annotations: {container.apparmor.security.beta.kubernetes.io/second: runtime/default}
    spec:
      serviceAccount: web
      hostNetwork: true
      hostPID: false
      nodeSelector: {}
      tolerations: []
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}
      containers:
        - name: main
          image: example.com:5000/app
          ports: [{containerPort: 80}]
          env: [{name: EMPTY, value: ""}]
          resources: {limits: {cpu: 0.25, memory: 1024Mi, example.com/device: 1}}
        - name: second
          image: app@sha256:0000000000000000000000000000000000000000000000000000000000000000
      volumes:
        - {name: bare}
        - {name: host, hostPath: {path: /var}}
        - {name: disk, azureDisk: {diskName: a, diskURI: "https://example.com/a.vhd"}}
        - {name: block, rbd: {monitors: [a], image: a}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rolling, namespace: default}
spec:
  serviceName: rolling
  selector: {matchLabels: {app: rolling}}
  template:
    metadata: {labels: {app: rolling}}
    spec:
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      containers: [{name: main, image: "app:latest"}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: everywhere, namespace: default}
spec:
  selector: {matchLabels: {app: everywhere}}
  template: {metadata: {labels: {app: everywhere}}, spec: {containers: [{name: main, image: "app:1"}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: plain, namespace: default}
spec:
  selector: {matchLabels: {app: plain}}
  template:
    metadata: {labels: {app: plain}}
    spec:
      containers: [{name: main, image: "app:1", securityContext: {appArmorProfile: {type: RuntimeDefault}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed, namespace: default}
spec:
  completionMode: Indexed
  completions: 2
  backoffLimitPerIndex: 1
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}
---
apiVersion: v1
kind: Service
metadata: {name: balanced, namespace: default}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{port: 80}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: sparse, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sparse}
  maxReplicas: 3
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sparse, namespace: default}
spec: {ingress: [{ports: [{port: 80}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: empty, namespace: default}
---
apiVersion: v1
kind: Namespace
metadata: {name: bare}
