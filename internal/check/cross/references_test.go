package cross

import (
	"fmt"
	"testing"
	"weak"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// app has a sound reference, one that is made elsewhere, a slip, and a selector that matches nothing.
const app = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: app%[1]d-settings, namespace: shop}, data: {a: b}}
---
{apiVersion: v1, kind: Service, metadata: {name: app%[1]d, namespace: shop}, spec: {selector: {tier: front, db: db%[1]d}}}
---
apiVersion: v1
kind: Pod
metadata: {name: app%[1]d, namespace: shop, labels: {tier: front, app: app%[1]d}}
spec:
  containers:
    - envFrom: [{configMapRef: {name: app%[1]d-settings}}, {secretRef: {name: db%[1]d}}, {configMapRef: {name: app%[1]d-setings}}]
`

// crowdedCluster returns a cluster of many apps in one namespace. Its objects have facts, but no files.
func crowdedCluster(apps int) Input {
	in := Input{Spec: &spec.Cluster{}, Replaced: func() []*Instance { return nil }}
	for i := range apps {
		instance := &Instance{Instance: &spec.Instance{Address: spec.Address{Name: fmt.Sprint("app", i)}}}
		objects, _ := manifest.Decode("app.yaml", fmt.Appendf(nil, app, i))
		for _, o := range objects {
			instance.Objects = append(instance.Objects, &Object{ID: o.ID(), Facts: Gather(o)})
		}
		in.Instances = append(in.Instances, instance)
	}
	return in
}

func TestReferencesParseNoFile(t *testing.T) {
	c := NewCluster(crowdedCluster(20))
	if findings := References().Run(c); len(findings) != 20 {
		t.Errorf("got %d findings, want one slip in each app: %v", len(findings), findings)
	}
	for _, o := range c.InNamespace("shop") {
		if o.loaded != (weak.Pointer[manifest.Object]{}) {
			t.Errorf("%s was loaded", o)
		}
	}
}

// BenchmarkReferences shows that the time for each app does not grow with their number.
func BenchmarkReferences(b *testing.B) {
	for _, apps := range []int{1000, 10000} {
		in := crowdedCluster(apps)
		b.Run(fmt.Sprint(apps), func(b *testing.B) {
			for b.Loop() {
				References().Run(NewCluster(in))
			}
		})
	}
}
