package check

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

func parse(t testing.TB, text string) []*manifest.Object {
	t.Helper()
	documents, problems := manifest.Parse("a.yaml", []byte(text))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	var objects []*manifest.Object
	for _, document := range documents {
		o := &manifest.Object{Fields: document.Value.(map[string]any), Origin: document.Locate}
		o.ClusterScoped, _ = kube.Builtin(o.GroupKind())
		if o.Fields["sops"] != nil {
			o.Encrypted = &manifest.EncryptedFile{}
		}
		objects = append(objects, o)
	}
	return objects
}

func valid(t testing.TB) []*manifest.Object {
	t.Helper()
	data, err := os.ReadFile("testdata/valid.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(data))
}

func find(t testing.TB, objects []*manifest.Object, name string) *manifest.Object {
	t.Helper()
	for _, o := range objects {
		if o.Kind() == name || o.String() == name {
			return o
		}
	}
	t.Fatalf("no %s", name)
	return nil
}

// subject is an instance on a 1.34 cluster that has the CRDs among definitions.
func subject(t testing.TB, definitions []*manifest.Object, objects ...*manifest.Object) Subject {
	return Subject{
		Instance:  &spec.Instance{Cluster: &spec.Cluster{KubeVersion: spec.KubeVersion{Minor: 34}}},
		Component: &spec.Component{AllowSecrets: []string{"web"}},
		Objects:   objects,
		CRD: func(gk manifest.GroupKind) (manifest.CRD, bool) {
			if _, builtin := kube.Builtin(gk); builtin {
				t.Errorf("asked for the CRD of %s", gk)
			}
			for _, o := range definitions {
				if crd := o.Defines(); o.IsCRD() && crd.GroupKind == gk {
					crd.Digest, crd.Definition = o.Name(), func() (*manifest.Object, error) { return o, nil }
					return crd, true
				}
			}
			return manifest.CRD{}, false
		},
	}
}

// brief gives a line for each problem: its message, then its hint if wanted has one.
func brief(problems diag.List, wanted string) string {
	var lines []string
	for _, p := range problems {
		line := p.Message
		if p.Severity == diag.Warning {
			line = "warning: " + line
		}
		if strings.Contains(wanted, " | ") {
			line += " | " + p.Hint
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func expect(t *testing.T, problems diag.List, want string) {
	t.Helper()
	if got := brief(problems, want); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestValidObjectsPassAndStayUnchanged(t *testing.T) {
	objects, checker := valid(t), New()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { expect(t, checker.Instance(subject(t, objects, objects...)), "") })
	}
	wg.Wait()
	for i, o := range valid(t) {
		if diff := cmp.Diff(o.Fields, objects[i].Fields); diff != "" {
			t.Errorf("%s changed: %s", o, diff)
		}
	}
}

func TestAPIs(t *testing.T) {
	for _, test := range []struct {
		minor                int
		listed, object, want string
	}{
		{34, "", "apiVersion: policy/v1beta1, kind: PodDisruptionBudget",
			"PodDisruptionBudget/a: policy/v1beta1 PodDisruptionBudget was removed in Kubernetes 1.25 | use apiVersion policy/v1"},
		{24, "", "apiVersion: policy/v1beta1, kind: PodDisruptionBudget", ""},
		{34, "", "apiVersion: extensions/v1beta1, kind: Ingress",
			"Ingress/a: extensions/v1beta1 Ingress was removed in Kubernetes 1.22 | use apiVersion networking.k8s.io/v1"},
		{34, "", "apiVersion: extensions/v1beta1, kind: Deployment",
			"Deployment/a: extensions/v1beta1 Deployment was removed in Kubernetes 1.16 | use apiVersion apps/v1"},
		{34, "", "apiVersion: policy/v1beta1, kind: PodSecurityPolicy",
			"PodSecurityPolicy/a: policy/v1beta1 PodSecurityPolicy was removed in Kubernetes 1.25 | " +
				"no version of PodSecurityPolicy is served; leave the object out, with a chart value or exclude"},
		{20, "", "apiVersion: batch/v1, kind: CronJob",
			"CronJob/a: batch/v1 has no CronJob before Kubernetes 1.21, and kubeVersion is 1.20 | " +
				"use apiVersion batch/v1beta1, or raise kubeVersion once the cluster is upgraded"},
		{33, "", "apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass",
			"DeviceClass/a: resource.k8s.io/v1beta1 is switched off by default in Kubernetes 1.33"},
		{33, "resource.k8s.io/v1beta1", "apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass", ""},
		{33, "resource.k8s.io/v1beta1/DeviceClass", "apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, x: 1", "DeviceClass/a: unknown field x"},
		{34, "", "apiVersion: apps/v2, kind: Deployment", "Deployment/a: Kubernetes has no Deployment in apps/v2 | use apiVersion apps/v1"},
		{34, "", "apiVersion: v1, kind: Deployment", "Deployment/a: Kubernetes has no Deployment in v1 | use apiVersion apps/v1"},
		{34, "", "apiVersion: v1, kind: Configmap", "Configmap/a: Kubernetes has no Configmap in v1 | did you mean ConfigMap?"},
		{29, "", "apiVersion: v1, kind: Service, spec: {clusterIP: None, trafficDistribution: PreferClose}",
			"Service/a: spec.trafficDistribution needs Kubernetes 1.30, and kubeVersion is 1.29"},
	} {
		s := subject(t, nil, parse(t, "{metadata: {name: a}, "+test.object+"}")...)
		s.Instance.Cluster.KubeVersion.Minor, s.Instance.Cluster.APIVersions = test.minor, []string{test.listed}
		expect(t, New().Instance(s), test.want)
	}
}

func TestANewerKubernetesGivesNoErrors(t *testing.T) {
	objects := valid(t)
	s := subject(t, objects, objects...)
	s.Instance.Cluster.KubeVersion.Minor = 99
	warning := fmt.Sprintf("warning: kubeVersion 1.99 is newer than this platen knows, so objects are checked as for 1.%d", kube.Newest)
	expect(t, New().Instance(s), warning)
	s.Objects = parse(t, `
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: None, novelty: 1, type: Novel}}
---
{apiVersion: apps/v2, kind: Deployment, metadata: {name: a}}
---
{apiVersion: apps/v1, kind: Novelty, metadata: {name: a}}`)
	expect(t, New().Instance(s), warning+`
warning: Service/a: spec.type cannot be "Novel"
warning: Service/a: unknown field spec.novelty
warning: Deployment/a: Kubernetes has no Deployment in apps/v2
warning: Novelty/a: Kubernetes has no Novelty in apps/v1`)
}

func TestAKindWithoutACRDGetsOneWarning(t *testing.T) {
	widget := func(name string) *manifest.Object {
		return parse(t, "\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: "+name+"}}")[0]
	}
	problems := append(New().Instance(subject(t, nil, widget("a"), widget("b"))), New().Instance(subject(t, nil, widget("c")))...)
	expect(t, problems.Merged(), "warning: no CRD for Widget.example.com, so its objects are not checked and a missing namespace is filled in by guess")

	scoped := subject(t, nil, widget("a"))
	scoped.CRD = func(gk manifest.GroupKind) (manifest.CRD, bool) { return manifest.CRD{GroupKind: gk}, true }
	expect(t, New().Instance(scoped), "")
}

func TestUncheckedStillGuardsWhatFluxDrops(t *testing.T) {
	s := subject(t, nil, parse(t, `
{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, labels: {version: 1.5}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: B, annotations: {config.kubernetes.io/local-config: "true"}}, x: 1}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {config.kubernetes.io/local-config: "false"}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: d}, stringData: hunter2}`)...)
	s.Component.Unchecked = []manifest.Target{{Kind: "*"}, {Kind: "Gadget"}, {Kind: "Gizmo", Optional: true}}
	expect(t, New().Instance(s), `warning: unchecked matches no object: {kind: "Gadget"}
Widget/a: metadata.labels.version must be a string, not a number
Deployment/B: Flux would silently leave it out, because of the annotation config.kubernetes.io/local-config
Secret/d: its plain text would be committed to git`)
}

func TestSecrets(t *testing.T) {
	const sealed = `"ENC[AES256_GCM,data:AA==,type:str]"`
	for _, test := range []struct {
		name, body string
		decrypts   bool
		want       string
	}{
		{"a", "type: Opaque", false, ""},
		{"a", `data: {}, stringData: {a: "", b: null}`, false, ""},
		{"a", "data: {a: aHVudGVyMg==}", false, "Secret/a: its plain text would be committed to git"},
		{"web", "stringData: {a: hunter2}", false, ""},
		{"web", "stringData: {a: 7654321}", false, "Secret/web: stringData.a must be a string, not a number"},
		{"web", "stringData: [hunter2]", false, "Secret/web: stringData must be a map, not a list"},
		{"web", "data: {a: hunter2}", false, "Secret/web: data.a is not base64"},
		{"web", "stringData: {a=hunter2: null}", false, "Secret/web: stringData has a key that is not valid"},
		{"a", "stringData: {a: " + sealed + "}", false, "Secret/a: its plain text would be committed to git"},
		{"a", "sops: {mac: x}, immutable: " + sealed + ", data: {a: " + sealed + "}", true, ""},
		{"a", "sops: {mac: x}, data: {a: " + sealed + "}", false, "Secret/a: it is encrypted with SOPS, but its Flux Kustomization has no decryption"},
		{"a", "sops: {mac: x}, stringData: {a: " + sealed + ", b: hunter2}", true, "Secret/a: SOPS has left a value of stringData in plain text"},
		{`a, annotations: {` + manifest.LastApplied + `: '{"stringData":{"a":"hunter2"}}'}`, "sops: {mac: x}, data: {a: " + sealed + "}", true,
			"Secret/a: the annotation " + manifest.LastApplied + " repeats its values in plain text"},
		{"a", "sops: {mac: x}, stringdata: {a: " + sealed + "}", true, "Secret/a: unknown field stringdata"},
	} {
		s := subject(t, nil, parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: "+test.name+"}, "+test.body+"}")...)
		if test.decrypts {
			s.Instance.Flux.Spec.Fields = map[string]any{"decryption": map[string]any{"provider": "sops"}}
		}
		problems := New().Instance(s)
		expect(t, problems, test.want)
		if text := problems.Error(); strings.Contains(text, "hunter2") || strings.Contains(text, "7654321") || strings.Contains(text, "aHVudGVy") {
			t.Errorf("a value is shown: %s", text)
		}
	}
}

func TestEncryptedCustomResourceSkipsItsCiphertext(t *testing.T) {
	s := subject(t, valid(t), parse(t, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, sops: {mac: x},
  spec: {size: "ENC[a]", min: "ENC[b]", code: NO_}}`)...)
	s.Instance.Flux.Spec.Fields = map[string]any{"decryption": map[string]any{}}
	expect(t, New().Instance(s), "Widget/a: spec.code must match '^[a-z]+$'")
}

func TestProjectsStayInTheirNamespace(t *testing.T) {
	s := subject(t, nil, parse(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: home, namespace: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: away, namespace: bank}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all, namespace: shop}}`)...)
	expect(t, New().Instance(s), "")
	s.Instance.Address, s.Instance.ProjectNamespace = spec.Address{Project: "shop", Name: spec.ProjectInstance}, "shop"
	expect(t, New().Instance(s), "")
	s.Instance.Address.Name, s.Component.Unchecked = "api", []manifest.Target{{}}
	const away = `ConfigMap/away: it is in the namespace "bank", outside the project's "shop"`
	expect(t, New().Instance(s), away+"\nClusterRole/all: a project's component cannot render a cluster-scoped object")
	s.Instance.Grants = []manifest.Target{{Kind: "ClusterRole"}, {Namespace: "mall"}}
	expect(t, New().Instance(s), away)
}

func TestManyProblemsAreCounted(t *testing.T) {
	objects := parse(t, strings.Repeat("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, x: 1}\n", maxLocated+7))
	problems := New().Instance(subject(t, nil, objects...))
	expect(t, problems[maxLocated:], "7 more problems in this instance are not shown")
}

func kustomization(t testing.TB, name, settings string) *manifest.Object {
	return parse(t, `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: `+name+`, namespace: flux-system},
  spec: {path: ./`+name+`, prune: true, interval: 10m, sourceRef: {kind: GitRepository, name: flux-system}, `+settings+`}}`)[0]
}

func TestFlux(t *testing.T) {
	older := parse(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: older},
  spec: {group: kustomize.toolkit.fluxcd.io, names: {kind: Kustomization}, versions: [{name: v1, served: true, schema: {openAPIV3Schema:
    {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {wait: {type: string}}}}}}}]}}`)
	checker := New()
	for _, test := range []struct {
		definitions    []*manifest.Object
		settings, want string
	}{
		{nil, "wait: true", ""},
		{older, "wait: true", "Flux Kustomization: spec.wait must be a string, not a boolean"},
		{nil, "healthChecks: [{kind: Job, nam: a}]", "Flux Kustomization: unknown field spec.healthChecks[0].nam | did you mean name?"},
		{nil, "postBuild: {substitute: {a.b: 1}}", `Flux Kustomization: spec.postBuild.substitute["a.b"] must be a string, not a number`},
	} {
		s := subject(t, test.definitions)
		for _, name := range []string{"a", "b"} {
			expect(t, checker.Flux(kustomization(t, name, test.settings), s.Instance.Cluster, s.CRD), test.want)
		}
	}
}

func BenchmarkInstance(b *testing.B) {
	objects := valid(b)
	for _, kind := range []string{"Deployment", "StatefulSet", "Service", "Widget"} {
		b.Run(kind, func(b *testing.B) {
			checker, s := New(), subject(b, []*manifest.Object{find(b, objects, "CustomResourceDefinition")}, find(b, objects, kind))
			for b.Loop() {
				_ = checker.Instance(s)
			}
		})
	}
}

func BenchmarkFlux(b *testing.B) {
	checker, s, o := New(), subject(b, nil), kustomization(b, "a", "wait: true")
	for b.Loop() {
		_ = checker.Flux(o, s.Instance.Cluster, s.CRD)
	}
}
