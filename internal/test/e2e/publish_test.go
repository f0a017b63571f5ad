//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
)

const publishedComponent = `
-- components/web/web.cue --
package web
config: colour: string
resources: ConfigMap: settings: {apiVersion: "v1", data: colour: config.colour}
`

// publishedPlatform gives the named instances of prod a colour.
func publishedPlatform(colour string, instances ...string) string {
	text := "-- platform/platform.cue --\npackage platform\nclusters: prod: kubeVersion: \"1.34\"\n"
	for _, name := range instances {
		text += fmt.Sprintf("clusters: prod: components: %s: {path: \"components/web\", config: colour: %q}\n", name, colour)
	}
	return text
}

// awaitColour waits until web has a colour and the instance old is pruned.
func awaitColour(c *Cluster, colour string) {
	c.Eventually(func() error {
		if settings := c.Get("ConfigMap/web/settings"); settings == nil || settings.Text("data", "colour") != colour {
			return fmt.Errorf("the live ConfigMap is %v", settings)
		}
		if settings := c.Get("ConfigMap/old/settings"); settings != nil {
			return fmt.Errorf("%v is not pruned", settings)
		}
		return nil
	})
}

func TestFluxAppliesAPublishedBranch(t *testing.T) {
	c := Start(t)
	repo := c.NewRepo(publishedComponent + publishedPlatform("red", "web", "old"))
	repo.Push()
	repo.Platen("publish", "prod", "--branch", "prod", "--push")
	c.Bootstrap(repo.URL, "prod", "./rendered/prod/flux")
	c.WaitReady(repo.Git("rev-parse", "prod"))
	if c.Get("ConfigMap/old/settings") == nil {
		t.Fatal("the branch was not applied")
	}
	repo.Write(publishedPlatform("blue", "web"))
	repo.Push()
	repo.Platen("publish", "prod", "--branch", "prod", "--push")
	awaitColour(c, "blue")
}

func TestFluxAppliesAnArtifactOnEverySave(t *testing.T) {
	c := Start(t)
	registry := chartstest.Serve(chartstest.Options{OCI: true})
	t.Cleanup(registry.Close)
	url := "oci://" + registry.Host() + "/platform"
	repo := c.NewRepo(publishedComponent + publishedPlatform("red", "web", "old") + `
-- platform/flux.cue --
package platform
flux: sourceRef: {kind: "OCIRepository", name: "flux-system"}
`)
	commit := repo.Push()
	_, digest, _ := strings.Cut(strings.TrimSpace(repo.Platen("publish", "prod", "--oci", url)), "@")
	// With this interval, only --reconcile can bring a later artifact in.
	c.Apply(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 24h, insecure: true, url: "` + url + `"}
`)
	c.Follow("OCIRepository", "./rendered/prod/flux")
	c.WaitReady(digest)
	source := c.Get("OCIRepository/flux-system/flux-system")
	if revision := source.Text("status", "artifact", "metadata", "org.opencontainers.image.revision"); revision != "main@sha1:"+commit || c.Get("ConfigMap/old/settings") == nil {
		t.Fatalf("Flux has applied %q", revision)
	}

	watch := repo.Command(Platen(t), "publish", "prod", "--oci", url, "--watch", "--reconcile")
	watch.Stderr = t.Output()
	check(t, watch.Start())
	t.Cleanup(func() { _ = watch.Wait() })
	for _, colour := range []string{"blue", "green"} {
		repo.Write(publishedPlatform(colour, "web"))
		awaitColour(c, colour)
	}
}

func TestGeneratedWorkflowsPassActionlint(t *testing.T) {
	actionlint := program(t, "actionlint", "install it and put it on PATH")
	for _, flags := range [][]string{
		{},
		{"--ci-render", "commit"},
		{"infra", "--ci-publish-branch", "deploy", "--ci-platen-url", "https://example.com/platen.tar.gz", "--ci-platen-sha256", strings.Repeat("0", 64)},
	} {
		repo := &Repo{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}, t: t}
		repo.Git("init")
		repo.Platen(append([]string{"init", "--ci", "github"}, flags...)...)
		repo.output(repo.Command(actionlint))
	}
}
