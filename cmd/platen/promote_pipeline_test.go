package main

import (
	"slices"
	"strings"
	"testing"
)

func TestPipelinesProposeAPromotion(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			f, s := newForge(t), newCIServer(t)
			f.origin.git("config", "receive.advertisePushOptions", "true")
			f.author.platen(0, "init --ci "+system.name+" --ci-render commit")
			f.author.write("platform/waves.cue", "package platform\n\npromotion: waves: [\"dev\", \"prod\"]\nclusters: dev: kubeVersion: \"1.34\"\n")
			f.author.platen(0, "promote --init")
			f.merge("README.md", "with waves")
			promote := func() {
				if out, ok := system.run(f, s, f.job(f.tip("main")), "promote", "PROMOTE_WAVE=prod", "TOKEN="+forgeToken); !ok {
					t.Fatalf("the job failed:\n%s", out)
				}
			}

			const branch = "platen/promote-prod"
			promote()
			if _, err := f.origin.tryGit("rev-parse", "--verify", branch); err == nil {
				t.Fatal("there is a branch although nothing waits")
			}
			// The second run replaces the branch, and opens no second pull request.
			for _, run := range []struct{ colour, ignored string }{{"blue", ""}, {"green", ".platen-cache"}} {
				f.author.write(".gitignore", run.ignored)
				f.mergeColour(run.colour)
				promote()
				f.wantColour(branch, "prod", run.colour)
				if files := f.origin.git("ls-tree", "--name-only", branch); strings.Contains(files, ".platen-cache") {
					t.Errorf("the cache was committed:\n%s", files)
				}
			}
			want := []pullRequest{{Title: "Promote the wave prod", Head: branch, Base: "main"}}
			if system.name == "github" && !slices.Equal(s.pulls, want) {
				t.Errorf("pull requests: %v", s.pulls)
			}
		})
	}
}
