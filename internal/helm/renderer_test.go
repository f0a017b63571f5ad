package helm

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

func TestReleaseIsAFirstInstall(t *testing.T) {
	output := mustRender(t, request(t, chartWith(
		`a: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.Service }}`,
		`b: {{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.GitVersion }} {{ .Capabilities.KubeVersion.Minor }}`,
		`c: {{ semverCompare ">=3.10.0" .Capabilities.HelmVersion.Version }}.{{ .Capabilities.HelmVersion.GoVersion }}`,
	)+"-- templates/NOTES.txt --\nThank you: {\n", ""))
	wantObjects(t, output, "cm")
	wantData(t, output.Objects[0], `{"a":"web shop 1 true Helm","b":"v1.34.0 v1.34.0 34","c":"true."}`)
	if output.Variant != nil {
		t.Error("stable output has a variant")
	}
}

func TestCapabilitiesAreThoseOfARealCluster(t *testing.T) {
	req := request(t, chartWith(
		`a: {{ .Capabilities.APIVersions.Has "apiregistration.k8s.io/v1" }}`,
		`b: {{ $.Capabilities.APIVersions.Has (print "policy/v1/" "PodDisruptionBudget") }}`,
		`c: {{ "policy/v1beta1" | .Capabilities.APIVersions.Has }}`,
		`d: {{ and (.Capabilities.APIVersions.Has "a.example/v1") (has "b.example/v1/B" .Capabilities.APIVersions) }}`,
		`e: {{ if false }}{{ .Capabilities.APIVersions.Has "never.example/v1" }}{{ end }}0`,
	), "")
	req.Cluster.APIVersions = []string{"a.example/v1"}
	output := mustRender(t, req)
	wantData(t, output.Objects[0], `{"a":true,"b":true,"c":false,"d":false,"e":0}`)
	if want := []string{"b.example/v1/B", "policy/v1beta1"}; !slices.Equal(output.MissingAPIs, want) {
		t.Errorf("MissingAPIs = %v, want %v", output.MissingAPIs, want)
	}
}

func TestChartsThatCannotBeInstalled(t *testing.T) {
	for _, test := range []struct{ name, chart, want string }{
		{"web", "-- Chart.yaml --\n" + metadata("demo") + `kubeVersion: ">=1.25.0-0"`, ""},
		{"web", "-- Chart.yaml --\n" + metadata("demo") + `kubeVersion: ">=1.35.0-0"`, "web.cue:3:7: chart demo needs Kubernetes >=1.35.0-0, but the cluster has v1.34.0"},
		{"web", "-- Chart.yaml --\n" + metadata("demo") + "type: library", "web.cue:3:7: demo is a library chart, which renders nothing"},
		{"web", "-- Chart.yaml --\nname: demo", "chart/Chart.yaml: invalid chart: chart.metadata.version is required"},
		{"web", "-- values.yaml --\na: 1\nb: c: d\n", "chart/values.yaml:2:1: invalid YAML: mapping values are not allowed in this context"},
		{"My_App", "", `web.cue:3:7: "My_App" is not a valid release name`},
	} {
		req := request(t, test.chart, "")
		req.Release.Name = test.name
		_, problems := NewRenderer().Render(req)
		wantMessages(t, problems, test.want)
	}
}

func crd(name, scope string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: " + name + "\nspec:\n  scope: " + scope + "\n"
}

// umbrella has one subchart under two aliases, and that has a subchart too.
func umbrella() string {
	return "-- Chart.yaml --\n" + metadata("demo") + `dependencies:
- {name: db, version: 1.x, alias: first, condition: first.enabled}
- {name: db, version: 1.x, alias: second, tags: [extra]}
-- values.yaml --
first: {enabled: true}
-- charts/db-1.2.3/Chart.yaml --
` + metadata("db") + `dependencies:
- {name: backup, version: 1.x, condition: backup.enabled}
-- charts/db-1.2.3/values.yaml --
size: small
limits: {cpu: 1, memory: 2}
global: {region: north}
-- charts/db-1.2.3/crds/db.yaml --
` + crd("dbs", "Namespaced") + "-- charts/db-1.2.3/templates/cm.yaml --\n" +
		configMap("{{ .Chart.Name }}", "size: {{ .Values.size }}", "region: {{ .Values.global.region }}", "limits: {{ toJson .Values.limits }}") +
		"-- charts/db-1.2.3/charts/backup/Chart.yaml --\n" + metadata("backup") +
		"-- charts/db-1.2.3/charts/backup/values.yaml --\nenabled: false\n" +
		"-- charts/db-1.2.3/charts/backup/crds/backup.yaml --\n" + crd("backups", "Namespaced") +
		"-- charts/db-1.2.3/charts/backup/templates/cm.yaml --\n" + configMap("backup")
}

func TestConditionsAndAliasesAreIndependentBetweenRenders(t *testing.T) {
	renderer := NewRenderer()
	var group sync.WaitGroup
	for range 3 {
		for values, want := range map[string]string{
			"":                        "dbs first second",
			"first: {enabled: false}": "dbs second",
			"tags: {extra: false}":    "dbs first",
			"{first: {enabled: false}, tags: {extra: false}}": "",
			"first: {backup: {enabled: true}}":                "dbs backups backup first second",
			"second: {backup: {enabled: true}}":               "dbs backups first backup second",
		} {
			req := request(t, umbrella(), values)
			group.Go(func() {
				output, problems := renderer.Render(req)
				if wantProblems(t, problems, ""); output != nil {
					wantObjects(t, output, want)
				}
			})
		}
	}
	group.Wait()
}

func TestTemplatesThatChangeValuesDoNotLeak(t *testing.T) {
	renderer := NewRenderer()
	req := request(t, chartWith(`a: {{ .Values.m.n }}{{ .Values.own.n }}{{ $_ := set .Values.m "n" "x" }}{{ $_ := set .Values.own "n" "x" }}`)+
		"-- values.yaml --\nm: {'n': a}", "own: {'n': b}")
	for range 2 {
		output, problems := renderer.Render(req)
		wantProblems(t, problems, "")
		wantData(t, output.Objects[0], `{"a":"ab"}`)
	}
}

func TestSourceHasNoVersionOrAlias(t *testing.T) {
	req := request(t, umbrella(), "")
	for dir, want := range map[string]string{"chart": "chart/charts/db/templates/cm.yaml", "": "demo/charts/db/templates/cm.yaml"} {
		req.Chart.Dir = dir
		if got := mustRender(t, req).Objects[1].Source; got != want {
			t.Errorf("Source = %s, want %s", got, want)
		}
	}
}

func TestCRDs(t *testing.T) {
	req := request(t, umbrella(), "")
	req.Release.CRDs = false
	wantObjects(t, mustRender(t, req), "first second")

	wantObjects(t, mustRender(t, request(t, umbrella()+"-- crds/own.yml --\n# a copy\n"+crd("dbs", "Namespaced")+"-- crds/README.md --\n{", "")), "dbs first second")

	_, problems := NewRenderer().Render(request(t, umbrella()+"-- crds/own.yaml --\n"+crd("dbs", "Cluster"), ""))
	wantMessages(t, problems.Merged(), "chart/charts/db/crds/db.yaml:6:3: CustomResourceDefinition/dbs differs from its copy at chart/crds/own.yaml:6:3")
}

func TestHooks(t *testing.T) {
	chart := "-- templates/hooks.yaml --\n" + configMap("plain")
	for i, events := range []string{"test", "test-success", "pre-delete,post-rollback", `"pre-install, Pre-Upgrade"`, "post-install,test"} {
		chart += fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: h%d\n  annotations:\n    helm.sh/hook: %s\n    helm.sh/hook-weight: \"-%d\"\n", i, events, i)
	}
	chart += "-- templates/test.yaml --\nmetadata: {name: {{ randAlpha 5 }}, a: 1, a: {{ len (lookup \"v1\" \"Pod\" \"\" \"\") }}, annotations: {helm.sh/hook: test}}\n"
	req := request(t, chart, "")
	for _, mode := range []spec.HookMode{spec.HooksOrdered, spec.HooksInline} {
		req.Release.Hooks = mode
		output, inline := mustRender(t, req), mode == spec.HooksInline
		wantObjects(t, output, "plain h3 h4")
		if output.Objects[0].Hook != nil || output.Variant != nil ||
			*output.Objects[1].Hook != (manifest.Hook{PreInstall: true, PreUpgrade: true, Weight: -3, Inline: inline}) ||
			*output.Objects[2].Hook != (manifest.Hook{PostInstall: true, Weight: -4, Inline: inline}) {
			t.Errorf("%s: wrong hooks: %+v, %+v", mode, output.Objects[1].Hook, output.Objects[2].Hook)
		}
	}
	req.Release.Hooks = spec.HooksNone
	wantObjects(t, mustRender(t, req), "plain")
}

func TestUnknownHookIsLeftOutWithAWarning(t *testing.T) {
	output, problems := NewRenderer().Render(request(t,
		"-- templates/job.yaml --\napiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    helm.sh/hook: pre-upgrade,pre-instal\n", ""))
	wantObjects(t, output, "")
	wantProblems(t, problems, `
chart/templates/job.yaml:5:5: warning: the object is left out, because "pre-instal" is not a hook event
  hint: did you mean pre-install?`)
}

func TestLookupIsEmptyWithAWarning(t *testing.T) {
	req := request(t, chartWith(
		`a: {{ lookup "v1" "Secret" "shop" "web" | toJson | quote }}`,
		`b: {{ if false }}{{ lookup "v1" "Node" "" "" }}{{ end }}x`,
	)+`-- templates/NOTES.txt --`+"\n"+`{{ lookup "v1" "Service" "" "" }}`, "")
	output, problems := NewRenderer().Render(req)
	wantData(t, output.Objects[0], `{"a":"{}","b":"x"}`)
	wantMessages(t, problems, "chart/templates/cm.yaml:6:9: warning: lookup finds nothing, because rendering asks no cluster and no network")
	req.Release.AllowLookup = true
	mustRender(t, req)
}
