package kustomize

import "testing"

func TestBaseBuildsAnOverlayAndKnowsWhereFieldsCameFrom(t *testing.T) {
	objects, problems := buildBase(`
-- base/kustomization.yaml --
resources: [../common]
namePrefix: x-
images: [{name: app, newTag: "2"}]
patches:
- path: memory.yaml
- target: {kind: Deployment, labelSelector: "!a"}
  patch: '[{op: add, path: /spec/paused, value: true}]'
configMapGenerator: [{name: settings, files: [a.txt]}]
-- base/a.txt --
a
-- base/memory.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  minReadySeconds: 5
-- common/kustomization.yml --
resources: [web.yaml]
-- common/web.yaml --
` + web)
	noProblems(t, problems)
	equalObjects(t, objects, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: x-web}
spec:
  minReadySeconds: 5
  paused: true
  template:
    spec:
      containers:
      - {name: app, image: "app:2", envFrom: [{configMapRef: {name: x-settings-6dhg25mc7h}}]}
      - {name: proxy, image: "proxy:1"}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: x-settings-6dhg25mc7h}, data: {a.txt: "a\n"}}`)
	equalText(t, objects[0].Source+" "+objects[1].Source, "common/web.yaml base/kustomization.yaml")
	for field, want := range map[string]string{
		"metadata.name":                          "base/kustomization.yaml:2:1",
		"spec.template.spec.containers[0].image": "base/kustomization.yaml:3:10",
		"spec.template.spec.containers[1].image": "common/web.yaml:12:9",
		"spec.minReadySeconds":                   "base/memory.yaml:5:3",
		"spec.paused":                            "base/kustomization.yaml:7:3",
	} {
		equalText(t, locate(t, objects[0], field), want)
	}
}

func TestARepeatedObjectRecordsTheOtherPlace(t *testing.T) {
	_, problems := buildBase("-- base/kustomization.yaml --\nresources: [a.yaml, b.yaml]\n-- base/a.yaml --\n" + web + "-- base/b.yaml --\n" + web)
	if len(problems) != 1 || len(problems[0].Related) != 1 {
		t.Fatalf("want one problem with one related place, got %#v", problems)
	}
	equalText(t, problems[0].Related[0].String(), "base/a.yaml:1:1")
}
