# Objects that kube-apiserver 1.34 accepts in a strict dry run.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  creationTimestamp: null
  labels: {app.kubernetes.io/name: web, empty: ""}
  annotations: {Example.com/Note: any text at all}
  finalizers: [example.com/keep]
spec:
  replicas: 2
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata: {labels: {app: web, tier: front}, annotations: null}
    spec:
      serviceAccountName: web
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      nodeSelector: {kubernetes.io/os: linux}
      imagePullSecrets: [{name: registry}]
      hostAliases: [{ip: 127.0.0.1, hostnames: [local]}]
      readinessGates: [{conditionType: example.com/ready}]
      os: {name: linux}
      tolerations: [{key: spot, operator: Equal, value: "yes", effect: NoSchedule}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
      securityContext:
        runAsUser: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
        sysctls: [{name: net.core.somaxconn, value: "1024"}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: web}}}}
      initContainers: [{name: init, image: init:1, restartPolicy: Always}]
      containers:
        - name: web
          image: web:1
          imagePullPolicy: IfNotPresent
          args: [--port, "80"]
          ports: [{name: http, containerPort: 80, protocol: TCP}, {name: quic, containerPort: 80, protocol: UDP}]
          envFrom: [{configMapRef: {name: web}}, {secretRef: {name: web}}]
          env:
            - {name: A, value: a}
            - {name: B, valueFrom: {secretKeyRef: {name: web, key: b}}}
            - {name: C, valueFrom: {configMapKeyRef: {name: web, key: c}}}
            - {name: D, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: E, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          resources: {requests: {cpu: 0.5, memory: 64Mi}, limits: {cpu: 1, memory: 1Gi}}
          livenessProbe: {httpGet: {port: http, scheme: HTTP, httpHeaders: [{name: Accept, value: text}]}, periodSeconds: 5}
          readinessProbe: {tcpSocket: {port: 80}}
          startupProbe: {grpc: {port: 80}}
          lifecycle: {preStop: {sleep: {seconds: 5}}, postStart: {exec: {command: [warm]}}}
          volumeMounts: [{name: config, mountPath: /config}, {name: config, mountPath: /again, mountPropagation: None}]
          securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumes:
        - {name: config, configMap: {name: web, defaultMode: 0444, items: [{key: a, path: a}]}}
        - {name: keys, secret: {secretName: web}}
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
        - {name: host, hostPath: {path: /var, type: Directory}}
        - {name: claim, persistentVolumeClaim: {claimName: data}}
        - {name: nfs, nfs: {server: files, path: /}}
        - {name: csi, csi: {driver: example.com}}
        - {name: iscsi, iscsi: {targetPortal: san, iqn: "iqn.2001-04.com.example:a", lun: 1}}
        - {name: facts, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              metadata: {labels: {app: web}}
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
status: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: default}
spec:
  serviceName: db
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db:1, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: db}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      status: {phase: ""}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent.v2, namespace: default}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent:1}]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: once
  namespace: default
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: web, uid: a1}]
spec: {containers: [{name: once, image: once:1}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: default}
spec:
  backoffLimit: 1
  podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1, 2]}}]}
  template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: web:1}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: default}
spec:
  schedule: 30 2 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata: {labels: {app: backup}}
    spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: backup, image: db:1}]}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  type: NodePort
  selector: {app: web}
  sessionAffinity: None
  externalTrafficPolicy: Local
  ports: [{name: http, port: 80, targetPort: http, nodePort: 30080}, {name: quic, port: 80, protocol: UDP, targetPort: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: default}
spec: {clusterIP: None}
---
apiVersion: v1
kind: Service
metadata: {name: mail, namespace: default}
spec: {type: ExternalName, externalName: mail.example.com}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: default}
data: {a.conf: a, .hidden: ""}
binaryData: {b: Yg==}
---
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: default}
type: Opaque
data: {a: YQ==}
stringData: {b: b}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: default}
automountServiceAccountToken: false
secrets: [{name: web}]
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec:
  accessModes: [ReadWriteOnce]
  volumeMode: Filesystem
  resources: {requests: {storage: 1Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: old}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: example.com, volumeHandle: a}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota, namespace: default}
spec:
  hard: {pods: 10}
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: default}
spec: {limits: [{type: Container, default: {cpu: 1}}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: etcd, namespace: default}
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 2379, protocol: TCP}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: etcd, namespace: default}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: default}
spec:
  tls: [{hosts: [example.com], secretName: web}]
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
          - {pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec: {controller: example.com/ingress, parameters: {kind: Settings, name: a}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: default}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 80, protocol: TCP}]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: default}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}, unhealthyPodEvictionPolicy: AlwaysAllow}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 5
  behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
    - {type: Pods, pods: {metric: {name: load}, target: {type: AverageValue, averageValue: 1k}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:Reader"}
rules: [{apiGroups: [""], resources: [pods], verbs: [get, get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:Reader"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:Reader"}
subjects: [{kind: ServiceAccount, name: web, namespace: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: default}
roleRef: {kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web}, {kind: Group, name: "team:a"}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: example.com
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: example.com}
spec: {tokenRequests: [{audience: a}], volumeLifecycleModes: [Persistent]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader, namespace: default}
spec: {renewTime: "2025-01-01T00:00:00.000000Z"}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {name: a, namespace: b}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {service: {name: guard, namespace: default}, caBundle: YQ==}
    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [gadgets]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: guard}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: ["*"], resources: [gadgets]}]}
  variables: [{name: a, expression: "1"}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: guard}
spec: {policyName: guard, validationActions: [Deny]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: web}
spec:
  priorityLevelConfiguration: {name: web}
  distinguisherMethod: {type: ByUser}
  rules: [{subjects: [{kind: User, user: {name: a}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/healthz]}]}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu, namespace: default}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: All}}]}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: [{name: Size, type: string, jsonPath: .spec.size}]
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, required: [phase], properties: {phase: {type: string}}}
            spec:
              type: object
              required: [size, min]
              x-kubernetes-validations:
                - {rule: self.min <= self.max, message: min must not exceed max}
                - {rule: self.size == oldSelf.size, message: size is immutable}
              properties:
                description: {type: string, maxLength: 20, description: A field that has the name of a keyword.}
                size: {type: string, enum: [small, large]}
                min: {type: integer, minimum: 0, default: 1}
                max: {type: integer, default: 3}
                since: {type: string, format: date-time}
                code: {type: string, pattern: "^[a-z]+$"}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                login:
                  type: object
                  properties: {password: {type: string, maxLength: 30}}
                  x-kubernetes-validations: [{rule: "!self.password.contains('123')", messageExpression: "self.password + ' is weak'"}]
                hosts:
                  type: object
                  additionalProperties: {type: object, properties: {weight: {type: integer}}}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, spare: {type: boolean}}}
status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: knob, namespace: default, labels: {app: web}}
spec:
  description: a knob
  size: small
  max: 2
  since: "2025-01-01T00:00:00Z"
  code: abc
  port: http
  extra: {anything: [1]}
  inner: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  login: {password: correct-horse}
  hosts: {a.example.com: {weight: 1}}
  parts: [{name: a, spare: true}, {name: b}]
status: {}
