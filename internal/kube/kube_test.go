package kube_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// The file holds what discovery returned on kube-apiserver 1.34.3 with default settings.
func TestAPIVersionsMatchARealServer(t *testing.T) {
	recorded, err := os.ReadFile("testdata/discovery-1.34.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Fields(string(recorded)), kube.APIVersions(34)); diff != "" {
		t.Error(diff)
	}
}

func TestAPIVersionsFollowTheRelease(t *testing.T) {
	for _, test := range []struct {
		api     string
		yes, no int
	}{
		{"policy/v1beta1", 24, 25},
		{"policy/v1beta1/PodSecurityPolicy", 24, 25},
		{"policy/v1/PodDisruptionBudget", 21, 20},
		{"autoscaling/v2beta2", 25, 26},
		{"extensions/v1beta1/Ingress", 21, 22},
		{"apiregistration.k8s.io/v1beta1", 21, 22},
		{"flowcontrol.apiserver.k8s.io/v1beta3", 31, 32},
		{"admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", 30, 29},
		{"resource.k8s.io/v1", kube.Newest + 5, 33},
		{"batch/v1beta1/CronJob", 3, kube.Newest + 5},
	} {
		if !slices.Contains(kube.APIVersions(test.yes), test.api) || slices.Contains(kube.APIVersions(test.no), test.api) {
			t.Errorf("%s should be served by 1.%d and not by 1.%d", test.api, test.yes, test.no)
		}
	}
	for minor := kube.Oldest; minor <= kube.Newest; minor++ {
		for _, api := range kube.APIVersions(minor) {
			if strings.Contains(api, "alpha") || strings.HasPrefix(api, "resource.k8s.io/v1beta") || api == "extensions/v1beta1/Deployment" {
				t.Errorf("1.%d serves %s, which is off by default", minor, api)
			}
		}
	}
}

func TestBuiltin(t *testing.T) {
	for gk, want := range map[manifest.GroupKind][2]bool{
		{Kind: "Namespace"}: {true, true},
		{Kind: "Pod"}:       {false, true},
		{Group: "policy", Kind: "PodSecurityPolicy"}:          {true, true},
		{Group: "extensions", Kind: "Deployment"}:             {false, true},
		{Group: "apiregistration.k8s.io", Kind: "APIService"}: {true, true},
		{Group: "apps", Kind: "Scale"}:                        {false, false},
		{Group: "example.com", Kind: "Pod"}:                   {false, false},
	} {
		if clusterScoped, ok := kube.Builtin(gk); [2]bool{clusterScoped, ok} != want {
			t.Errorf("Builtin(%s) = %v, %v, want %v", gk, clusterScoped, ok, want)
		}
	}
}

// A new release may bring a shape that nothing here understands.
func TestEveryKindHasACompleteType(t *testing.T) {
	scalars := []kube.Shape{
		kube.String, kube.Bool, kube.Int32, kube.Int64, kube.Number, kube.IntOrString, kube.Quantity, kube.Bytes, kube.Time, kube.Any,
	}
	seen := map[*kube.Type]bool{}
	var visit func(where string, typ *kube.Type)
	visit = func(where string, typ *kube.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		if typ.Elem != nil {
			visit(where, typ.Elem)
		} else if typ.Shape != kube.Struct && !slices.Contains(scalars, typ.Shape) {
			t.Errorf("%s has the shape %q", where, typ.Shape)
		}
		for _, field := range typ.Fields {
			visit(typ.Name+"."+field.Name, field.Type)
		}
	}
	for _, api := range kube.APIs() {
		if api.Type() == nil || api.Type().Field("metadata") == nil {
			t.Fatalf("%s %s has no type", api.APIVersion, api.Kind)
		}
		visit(api.Kind, api.Type())
	}
}
