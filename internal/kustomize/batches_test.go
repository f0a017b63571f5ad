package kustomize

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func TestALargeBuildInPartsEqualsTheWhole(t *testing.T) {
	const steps = `
images: [{name: app, newTag: "2"}]
replicas: [{name: web-7, count: 2}]
patches:
- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-9}, $patch: delete}'
- {target: {name: web-1.}, patch: '[{op: add, path: /spec/paused, value: true}]'}
`
	objects := manyObjects(t, 2*batchSize)
	p := &plan{namespace: "shop"}
	p.root = p.newLayer(source.Place{Files: repository(""), Path: "."}, "", site{}, nil)
	p.addObjects(p.root, objects)
	p.read(p.root, data(t, steps).Fields)
	parts, partsErr := p.inBatches(variant{steps: len(p.steps)})
	whole, err := p.run(variant{steps: len(p.steps)})
	if partsErr != nil || err != nil || len(whole) != len(objects)-1 {
		t.Fatalf("in parts: %v; whole: %d objects, %v", partsErr, len(whole), err)
	}
	equalText(t, fmt.Sprint(parts), fmt.Sprint(whole))
}

// randomBase writes kustomizations whose objects refer to each other, by names that
// they have at the start, names that a step gives them, and names that nothing has.
type randomBase struct {
	*rand.Rand
	strings.Builder
}

// objectsInLayer is enough for a base of two layers to be built in batches.
const objectsInLayer = batchSize + 4

func (b *randomBase) pick(choices ...string) string { return choices[b.IntN(len(choices))] }

// sometimes returns the line once in every few calls.
func (b *randomBase) sometimes(every int, format string, args ...any) string {
	if b.IntN(every) > 0 {
		return ""
	}
	return fmt.Sprintf(format, args...) + "\n"
}

func (b *randomBase) reference() string {
	name := b.pick(fmt.Sprint("inner", b.IntN(objectsInLayer)), fmt.Sprint("base", b.IntN(objectsInLayer)), b.pick("inner-made", "base-made"))
	return b.pick("", "", "", "a-", "b-") + name + b.pick("", "", "", "", "-z")
}

// object returns the object with the given number. The number decides its kind, so that patches can name it.
func (b *randomBase) object(layer string, number int) string {
	kinds := []string{
		`apiVersion: v1, kind: ConfigMap, data: {a: b}`,
		`apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: REF}]`,
		`apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {serviceAccountName: REF, containers: [{name: app, envFrom: [{configMapRef: {name: REF}}]}]}}}`,
		`apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: REF}, subjects: [SUBJECT]`,
		`apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{resourceNames: [REF, REF]}]`,
	}
	namespace := b.pick("", "", "", ", namespace: one")
	subject := fmt.Sprintf("{kind: ServiceAccount, name: %s%d%s}", layer, 1+5*b.IntN(5), b.pick("", "", ", namespace: default", ", namespace: one"))
	text := strings.Replace(kinds[number%len(kinds)], "SUBJECT", subject, 1)
	for strings.Contains(text, "REF") {
		text = strings.Replace(text, "REF", b.reference(), 1)
	}
	return fmt.Sprintf("---\n{%s, metadata: {name: %s%d%s}}\n", text, layer, number, namespace)
}

func (b *randomBase) addLayer(name, more string) {
	fmt.Fprintf(b, "-- %s/objects.yaml --\n", name)
	for i := range objectsInLayer {
		b.WriteString(b.object(name, i))
	}
	// These may be what a step makes of another object's name.
	b.WriteString(b.sometimes(4, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a-inner%d}}", b.IntN(objectsInLayer)))
	b.WriteString(b.sometimes(3, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name))
	fmt.Fprintf(b, "-- %s/kustomization.yaml --\n%s\n", name, more)
	fmt.Fprintf(b, "configMapGenerator:\n- {name: %s-made, literals: [a=%d]}\n", name, b.IntN(3))
	if name == "base" {
		b.WriteString(b.sometimes(3, "- {name: inner-made, behavior: merge, literals: [b=c]}"))
	}
	b.addSteps(name)
}

func (b *randomBase) addSteps(layer string) {
	b.WriteString(b.sometimes(2, "namePrefix: %s", b.pick("a-", "b-")))
	b.WriteString(b.sometimes(3, "nameSuffix: -z"))
	b.WriteString(b.sometimes(4, "namespace: %s", b.pick("one", "two")))
	b.WriteString(b.sometimes(4, "replicas: [{name: %s2, count: 3}]", layer))
	b.WriteString("patches:\n")
	const targeted = "- {target: {kind: %s, name: '%s'}, patch: '[{\"op\": \"add\", \"path\": \"%s\", \"value\": \"%s\"}]'}"
	b.WriteString(b.sometimes(2, targeted, "Deployment", ".*7", "/spec/template/spec/serviceAccountName", b.reference()))
	b.WriteString(b.sometimes(12, targeted, "ConfigMap", layer+"0", "/metadata/name", b.reference()))
	b.WriteString(b.sometimes(12, targeted, "ServiceAccount", layer+"1", "/metadata/namespace", "two"))
	b.WriteString(b.sometimes(4, "- {target: {name: %s5}, patch: '{kind: Any, metadata: {name: any}, $patch: delete}'}", layer))
}

func TestRandomBasesInBatchesEqualPlainKustomize(t *testing.T) {
	if testing.Short() {
		t.Skip("builds many random bases twice")
	}
	const bases = 24
	random := rand.New(rand.NewPCG(5, 6))
	var batched, refused int
	for range bases {
		b := &randomBase{Rand: random}
		b.addLayer("inner", "resources: [objects.yaml]")
		b.addLayer("base", "resources: "+b.pick("[objects.yaml, ../inner]", "[../inner, objects.yaml]")+"\n"+b.sometimes(3, "components: [../extra]"))
		b.WriteString("-- extra/kustomization.yaml --\nkind: Component\nsecretGenerator: [{name: base-made, literals: [a=b]}]\n")
		b.addSteps("inner")
		archive := b.String()

		want, err := plainBuild(t, archive)
		p := &plan{edition: spec.LatestEdition, optionalPatches: true}
		p.root = p.folder(source.Place{Files: repository(archive), Path: "base"}, site{}, nil)
		noProblems(t, p.problems)
		results, batchErr := p.inBatches(variant{steps: len(p.steps)})
		if err != nil {
			refused++
		}
		if batchErr != nil {
			continue
		}
		if err != nil {
			t.Fatalf("the batches pass what Kustomize refuses: %v\n%s", err, archive)
		}
		batched++
		var got []byte
		for _, result := range results {
			got = appendDocument(got, result.fields)
		}
		equalText(t, string(got), want)
		if t.Failed() {
			t.Fatal(archive)
		}
	}
	if batched < bases/2 || refused == 0 {
		t.Errorf("%d bases were built in batches and %d refused: they no longer exercise the batches", batched, refused)
	}
}

func TestWhatConcernsOtherBatchesEqualsPlainKustomize(t *testing.T) {
	const (
		account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}\n"
		binding = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, subjects: [{kind: ServiceAccount, name: %s}]}\n"
	)
	for name, c := range map[string]struct{ first, last, steps string }{
		"a name between two renames": {
			first: account, last: fmt.Sprintf(binding, "moved"),
			steps: `namePrefix: a-
patches: [{target: {kind: ServiceAccount}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "moved"}]'}]`,
		},
		"a namespace that another object starts in": {
			first: "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}}\n", last: account + fmt.Sprintf(binding, "robot, namespace: shop"),
			steps: "namePrefix: a-\nnamespace: shop",
		},
		"a name from an earlier build": {
			first: `---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: robot
  annotations:
    internal.config.kubernetes.io/previousNames: earlier
    internal.config.kubernetes.io/previousKinds: ServiceAccount
    internal.config.kubernetes.io/previousNamespaces: default
`,
			last: fmt.Sprintf(binding, "earlier"), steps: "namePrefix: a-",
		},
	} {
		t.Run(name, func(t *testing.T) {
			archive := "-- base/kustomization.yaml --\nresources: [objects.yaml]\n" + c.steps + "\n-- base/objects.yaml --\n" + c.first
			for i := range 2 * batchSize {
				archive += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: between-%d}}\n", i)
			}
			archive += c.last
			want, err := plainBuild(t, archive)
			if err != nil {
				t.Fatal(err)
			}
			objects, problems := buildBase(archive)
			noProblems(t, problems)
			equalText(t, asYAML(objects), want)
		})
	}
}
