package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/manifest"
)

const podSpec = `{
  serviceAccountName: runner, serviceAccount: old, priorityClassName: high,
  imagePullSecrets: [{name: registry}],
  volumes: [
    {name: a, secret: {secretName: tls, items: [{key: tls.crt, path: c}]}},
    {name: b, persistentVolumeClaim: {claimName: data}},
    {name: c, projected: {sources: [{configMap: {name: ca, optional: true}}]}},
    {name: d, emptyDir: {}}],
  initContainers: [{name: i, envFrom: [{secretRef: {name: db}}]}],
  containers: [{name: m, env: [{name: A, value: a}, {name: B, valueFrom: {configMapKeyRef: {name: app, key: b}}}]}]}`

func TestNeedsOfEveryKindOfWorkload(t *testing.T) {
	for _, c := range []struct{ apiVersion, kind, body, at string }{
		{"v1", "Pod", "spec: %s", "spec"},
		{"apps/v1", "DaemonSet", "spec: {template: {spec: %s}}", "spec.template.spec"},
		{"argoproj.io/v1alpha1", "Rollout", "spec: {template: {spec: %s}}", "spec.template.spec"},
		{"batch/v1", "CronJob", "spec: {jobTemplate: {spec: {template: {spec: %s}}}}", "spec.jobTemplate.spec.template.spec"},
	} {
		var got []string
		for _, need := range Needs(decode(t, c.apiVersion, c.kind, fmt.Sprintf(c.body, podSpec))) {
			got = append(got, fmt.Sprint(need.ID, need.Keys, need.Optional, need.IsPullSecret(), " ", strings.TrimPrefix(need.Path.String(), c.at)))
		}
		want := []string{
			"ServiceAccount shop/runner [] false false .serviceAccountName",
			"PriorityClass high [] false false .priorityClassName",
			"Secret shop/registry [] false true .imagePullSecrets[0].name",
			"Secret shop/tls [tls.crt] false false .volumes[0].secret.secretName",
			"PersistentVolumeClaim shop/data [] false false .volumes[1].persistentVolumeClaim.claimName",
			"ConfigMap shop/ca [] true false .volumes[2].projected.sources[0].configMap.name",
			"Secret shop/db [] false false .initContainers[0].envFrom[0].secretRef.name",
			"ConfigMap shop/app [b] false false .containers[0].env[1].valueFrom.configMapKeyRef.name",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", c.kind, diff)
		}
	}
}

func TestAnUnknownKindNeedsNothing(t *testing.T) {
	o := decode(t, "example.com/v1", "Deployment", "spec: {template: {spec: "+podSpec+"}}")
	if needs := Needs(o); needs != nil {
		t.Errorf("got %v", needs)
	}
}

func decode(t *testing.T, apiVersion, kind, body string) *manifest.Object {
	t.Helper()
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: web, namespace: shop}\n%s\n", apiVersion, kind, body)
	objects, problems := manifest.Decode("web.yaml", []byte(text))
	if len(objects) != 1 {
		t.Fatal(problems)
	}
	return objects[0]
}
