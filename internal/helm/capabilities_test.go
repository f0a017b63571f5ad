package helm

import (
	"testing"

	"platen.dev/platen/internal/spec"
)

func TestChartSeesItsOwnCRDs(t *testing.T) {
	definition := func(group string) string {
		return crd("things."+group, "Namespaced") + "  group: " + group + "\n  names: {kind: Thing}\n" +
			"  versions: [{name: v1, served: true}, {name: v0, served: false}]\n"
	}
	chart := "-- Chart.yaml --\n" + metadata("demo") + "dependencies: [{name: sub, version: 1.x, condition: sub.enabled}]\n" +
		"-- crds/top.yaml --\n" + definition("top.io") +
		"-- charts/sub/Chart.yaml --\n" + metadata("sub") +
		"-- charts/sub/crds/sub.yaml --\n" + definition("sub.io") +
		"-- templates/late.yaml --\n" + definition("late.io") +
		chartWith(`a: has{{ range list "top.io/v1" "top.io/v1/Thing" "top.io/v0" "sub.io/v1" "late.io/v1" }}{{ if $.Capabilities.APIVersions.Has . }} {{ . }}{{ end }}{{ end }}`)
	for _, test := range []struct {
		name, values, declined, want string
		skipCRDs                     bool
	}{
		{name: "served versions in crds/", want: "has top.io/v1 top.io/v1/Thing sub.io/v1"},
		{name: "disabled subchart", values: "sub: {enabled: false}", want: "has top.io/v1 top.io/v1/Thing"},
		{name: "crds: false", skipCRDs: true, want: "has"},
		{name: "declined version", declined: "top.io/v1", want: "has sub.io/v1"},
		{name: "declined kind", declined: "top.io/v1/Thing", want: "has top.io/v1 sub.io/v1"},
	} {
		req := request(t, chart, test.values)
		req.Edition = spec.LatestEdition
		req.Release.CRDs = !test.skipCRDs
		req.Cluster.DeclinedAPIs = []string{test.declined}
		for _, object := range mustRender(t, req).Objects {
			if got := object.Text("data", "a"); object.Name() == "cm" && got != test.want {
				t.Errorf("%s: got %q, want %q", test.name, got, test.want)
			}
		}
	}
}
