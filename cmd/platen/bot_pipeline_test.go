package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
)

const botBranch = "renovate/extra-2.x"

// botRequest is a branch on which a bot has raised a chart's version, and nothing else.
type botRequest struct {
	*forge
	system ciSystem
	server *ciServer
}

func newBotRequest(t *testing.T, system ciSystem, root, renderWhen string) botRequest {
	charts := chartstest.Serve(chartstest.Options{})
	t.Cleanup(charts.Close)
	component := func(version string) string {
		charts.Publish("extra", version, chartstest.Chart("extra", version))
		return fmt.Sprintf("package extra\nhelm: extra: chart: {repo: %q, name: \"extra\", version: %q}\n", charts.Repo(), version)
	}
	f := newForgeAt(t, root)
	f.author.platen(0, "init --ci "+system.name+" --ci-render "+renderWhen)
	f.author.write("platform/extra.cue", "package platform\nclusters: [_]: components: extra: {}\n")
	f.author.write("components/extra/extra.cue", component("1.0.0"))
	f.author.platen(0, "charts vendor")
	f.author.platen(0, "render")
	f.merge("README.md", "with a chart")

	f.author.write("components/extra/extra.cue", component("2.0.0"))
	f.author.commit()
	f.author.git("push", "origin", "HEAD:refs/heads/"+botBranch)
	return botRequest{forge: f, system: system, server: newCIServer(t)}
}

// render runs the job bot-render, and returns the commit that it saw and its patch.
func (b botRequest) render() (commit, patch string) {
	commit = b.tip(botBranch)
	w := b.job(commit)
	b.system.mustRun(b.forge, b.server, w, "bot-render")
	data, err := os.ReadFile(filepath.Join(w.dir, "platen.patch"))
	w.must(err)
	return commit, string(data)
}

// push runs the job bot-push with no token but the job's own.
func (b botRequest) push(commit, patch string) (string, bool) {
	w := b.job(commit)
	w.must(os.WriteFile(filepath.Join(w.dir, "platen.patch"), []byte(patch), 0o666))
	if b.system.name == "github" {
		w.logInAsCheckoutDoes(b.forge)
	}
	b.serveWith(requireToken)
	defer b.intercept.Store(nil)
	return b.system.run(b.forge, b.server, w, "bot-push", "PLATEN_PUSH_TOKEN=", "CI_JOB_TOKEN="+forgeToken)
}

func TestPipelinesCompleteABotsBranch(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		for _, way := range []struct {
			render, root string
			changes      []string
		}{
			{"merge", "my infra", []string{"platen.lock", "platen.vendor"}},
			{"commit", ".", []string{"platen.lock", "platen.vendor", "rendered"}},
		} {
			t.Run(path.Join(system.name, way.render), func(t *testing.T) {
				t.Parallel()
				b := newBotRequest(t, system, way.root, way.render)
				if out, ok := b.push(b.render()); !ok {
					t.Fatalf("the push failed:\n%s", out)
				}
				folder := ":" + strings.TrimPrefix(way.root, ".")
				changes := b.origin.git("diff-tree", "--name-only", botBranch+"~"+folder, botBranch+folder)
				if !slices.Equal(strings.Fields(changes), way.changes) {
					t.Errorf("the commit changes:\n%s", changes)
				}
				system.mustRun(b.forge, b.server, b.clone("--branch", botBranch), "review")

				// The push starts the pipeline again, which must not push again.
				commit, patch := b.render()
				if out, ok := b.push(commit, patch); !ok || b.tip(botBranch) != commit {
					t.Errorf("the second run moved the branch or failed:\n%s", out)
				}
			})
		}
	}
}

func TestPipelinesPushOnlyARenderToABotsBranch(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			b := newBotRequest(t, system, ".", "commit")
			commit, patch := b.render()

			const rename = "diff --git a/README.md b/rendered/README.md\nsimilarity index 100%\nrename from README.md\nrename to rendered/README.md\n"
			out, ok := b.push(commit, patch+rename)
			if ok || !strings.Contains(out, "README.md\nThe patch changes the files above") || b.tip(botBranch) != commit {
				t.Errorf("a patch that removes a source was not refused:\n%s", out)
			}

			b.origin.git("branch", "--delete", "--force", botBranch)
			if out, ok := b.push(commit, patch); ok || !strings.Contains(out, "stale info") {
				t.Errorf("a branch that the bot deleted was made again:\n%s", out)
			}
		})
	}
}
