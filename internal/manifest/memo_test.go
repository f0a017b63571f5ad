package manifest

import "testing"

func TestOnlyCopiesOfACRDShareWork(t *testing.T) {
	crd := map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": map[string]any{"group": "a"}}
	var memo CRDMemo[string]
	for _, c := range []struct {
		name   string
		object Object
		want   string
	}{
		{"first", Object{Fields: crd}, "first"},
		{"copy", Object{Fields: With(crd, "CustomResourceDefinition", "kind")}, "first"},
		{"other spec", Object{Fields: With(crd, "b", "spec", "group")}, "other spec"},
		{"other metadata", Object{Fields: With(crd, "b", "metadata", "name")}, "other metadata"},
		{"other source", Object{Fields: crd, Source: "b.yaml"}, "other source"},
		{"other kind", Object{Fields: With(crd, "Widget", "kind")}, "other kind"},
	} {
		if got := memo.Do(&c.object, func() string { return c.name }); got != c.want {
			t.Errorf("%s got the result of %s", c.name, got)
		}
	}
}
