package charts

import (
	"testing"

	"cuelang.org/go/cue/format"

	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/spec"
)

func TestWrapperLoadsAsItsChart(t *testing.T) {
	remote := spec.Chart{
		Repo: "oci://registry.invalid/charts", Name: "web", Version: spec.Text{Value: ">=1.0.0 <2"},
		Access: spec.RepositoryAccess{UsernameEnv: "U", PasswordEnv: "P", CAFile: "platform/ca.pem", PlainHTTP: true},
	}
	for i, name := range []string{"web", "cert-manager", "3scale", "config", "values", "chart", "helm", "for", "i-f", "null"} {
		want := []spec.Chart{remote, {Path: spec.Text{Value: "charts/web"}}}[i%2]
		text := Wrapper("components/"+name, want)
		if formatted, err := format.Source(text); err != nil || string(formatted) != string(text) {
			t.Errorf("cue fmt changes\n%s\nto\n%s%v", text, formatted, err)
		}
		files := repository{
			"cue.mod/module.cue":            "module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n",
			"platform/platform.cue":         "package platform\nclusters: dev: kubeVersion: \"1.34\"\nclusters: dev: components: " + Label(name) + ": config: values: a: b: \"c\"\n",
			"components/" + name + "/x.cue": string(text),
		}.sources()
		loader := load.New(t.Context(), load.Options{Offline: true})
		platform, problems := loader.Platform(files)
		wantProblems(t, problems, "")
		component, problems := loader.Component(files, platform.Clusters[0].Instances[0])
		wantProblems(t, problems, "")
		if release := component.Releases[0]; release.Name != name || identity(release.Chart) != identity(want) || release.Values.Fields["a"] == nil {
			t.Errorf("%s loads as %+v", text, release)
		}
	}
}
