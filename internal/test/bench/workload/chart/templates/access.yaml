apiVersion: v1
kind: Service
metadata:
  {{- include "CHART.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "CHART.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "CHART.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "CHART.metadata" . | nindent 2 }}
rules:
  {{- toYaml .Values.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "CHART.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "CHART.name" . }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "CHART.name" . }}, namespace: {{ .Release.Namespace }}}
