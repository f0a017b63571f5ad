package admission

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const policyFiles = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: few}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  validations: [{expression: "object.spec.replicas <= 5"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: few}
spec: {policyName: few, validationActions: [Deny]}
`

const ruleFiles = `
apiVersion: v1
kind: Namespace
metadata: {name: NAME, labels: {pod-security.kubernetes.io/enforce: baseline}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: NAME}
spec: {hard: {requests.cpu: "4", pods: "50"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: NAME}
spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}
---
`

const workloadFile = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: NAME}
spec:
  replicas: 2
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: "example.com/app:1"}]}
`

// projects returns the files of so many instances, each with a namespace of its own.
func projects(count int, files string) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = strings.ReplaceAll(files, "NAME", fmt.Sprint("p", i))
	}
	return texts
}

// clusterOf returns a cluster with an instance for each text, and what an earlier one remembered.
func clusterOf(t testing.TB, texts []string, remembered []byte) *cross.Cluster {
	input := cross.Input{
		Spec:   &spec.Cluster{Name: "prod", KubeVersion: spec.KubeVersion{Minor: 34}},
		CRD:    func(manifest.GroupKind) (manifest.CRD, bool) { return manifest.CRD{}, false },
		Memory: cross.NewMemory(func() []byte { return remembered }),
	}
	for i, text := range texts {
		objects, problems := manifest.Decode("input.yaml", []byte(text))
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		instance := &cross.Instance{Instance: &spec.Instance{Address: spec.Address{Cluster: "prod", Name: fmt.Sprint("p", i)}}}
		for _, o := range objects {
			instance.Objects = append(instance.Objects, &cross.Object{ID: o.ID(), Stage: spec.Main, Data: manifest.AppendYAML(nil, o.Fields)})
		}
		input.Instances = append(input.Instances, instance)
	}
	return cross.NewCluster(input)
}

func TestAClusterWithoutRulesNeedsNoWork(t *testing.T) {
	c := clusterOf(t, projects(3, "{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}\n---"+workloadFile), nil)
	if findings := run(c); findings != nil || c.Memory.Bytes() != nil {
		t.Errorf("found %v, and remembered %s", findings, c.Memory.Bytes())
	}
}

func TestAnEditRechecksOnlyItsNamespace(t *testing.T) {
	texts := append(projects(10, ruleFiles+workloadFile), policyFiles)
	before := clusterOf(t, texts, nil)
	if findings := run(before); findings != nil {
		t.Fatal(findings)
	}
	texts[3] = strings.Replace(texts[3], "replicas: 2", "replicas: 6", 1)
	after := clusterOf(t, texts, before.Memory.Bytes())
	if findings := run(after); len(findings) != 1 || findings[0].Problem.Subject.Namespace != "p3" {
		t.Fatal(findings)
	}
	earlier, later := results(t, before), results(t, after)
	for key := range earlier {
		delete(later, key)
	}
	if len(later) != 1 {
		t.Errorf("%d results are new, want 1", len(later))
	}
}

func results(t *testing.T, c *cross.Cluster) map[string]json.RawMessage {
	var byKey map[string]json.RawMessage
	if err := json.Unmarshal(c.Memory.Bytes(), &byKey); err != nil {
		t.Fatal(err)
	}
	return byKey
}

// BenchmarkNamespaces shows that the time for each namespace does not grow with their number.
func BenchmarkNamespaces(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		texts := append(projects(count, ruleFiles+workloadFile), policyFiles)
		first := clusterOf(b, texts, nil)
		run(first)
		for name, remembered := range map[string][]byte{"cold": nil, "unchanged": first.Memory.Bytes()} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					c := clusterOf(b, texts, remembered)
					b.StartTimer()
					run(c)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/namespace")
			})
		}
	}
}
