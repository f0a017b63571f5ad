//go:build e2e

package e2e

import "testing"

func TestFluxAppliesWhatIsPushed(t *testing.T) {
	c := Start(t)
	repo := c.NewRepo(`
-- platform/platform.cue --
package platform
clusters: prod: {kubeVersion: "1.34", components: web: {}}
-- components/web/web.cue --
package web
resources: ConfigMap: settings: {apiVersion: "v1", data: colour: "red"}
`)
	repo.Platen("render")
	commit := repo.Push()
	c.Bootstrap(repo.URL, "main", "./rendered/prod/flux")
	c.WaitReady(commit)
	if settings := c.Get("ConfigMap/web/settings"); settings == nil || settings.Text("data", "colour") != "red" {
		t.Errorf("the live ConfigMap is %v", settings)
	}
}
