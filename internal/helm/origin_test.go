package helm

import (
	"testing"

	"platen.dev/platen/internal/manifest"
)

func TestOrigin(t *testing.T) {
	output := mustRender(t, request(t, `-- values.yaml --
{replicas: 1, tag: "1", resources: {}, env: []}
-- templates/web.yaml --
{{- /*
Two objects.
*/ -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  type: ClusterIP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- dict "a" "b" "c" "d" | toYaml | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  template:
    metadata:
      name: pod
    spec:
      containers:
      - name: web
        image: web:{{ .Values.tag }}
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
      - name: proxy
        image: proxy
        env: {{- toYaml .Values.env | nindent 8 }}
`, `replicas: three
resources:
  limits:
    cpu: 2
env:
- name: A
  valeu: b
`))
	const containers = "spec.template.spec.containers"
	for field, want := range map[string]string{
		"":                                      "chart/templates/web.yaml:11:1",
		"metadata.name":                         "chart/templates/web.yaml:14:3",
		"metadata.labels.c":                     "chart/templates/web.yaml:15:3",
		"spec.selector":                         "chart/templates/web.yaml:16:1",
		"spec.template.metadata.name":           "chart/templates/web.yaml:20:7",
		containers + "[0].image":                "chart/templates/web.yaml:24:9",
		containers + "[1].image":                "chart/templates/web.yaml:28:9",
		"spec.replicas":                         "values:1:1",
		containers + "[0].resources.limits.cpu": "values:4:5",
		containers + "[0].resources":            "values:2:1",
		containers + "[1].env":                  "values:5:1",
		containers + "[1].env[0].valeu":         "values:7:3",
	} {
		path, _ := manifest.ParsePath(field)
		if got := output.Objects[1].Locate(path).String(); got != want {
			t.Errorf("%s: got %s, want %s", field, got, want)
		}
	}
}
