package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const racers = 8

func TestRacingClustersAllArrive(t *testing.T) {
	if testing.Short() {
		t.Skip("races many publishers")
	}
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		var clusters []string
		for i := range racers {
			clusters = append(clusters, fmt.Sprint("edge", i))
		}
		commit := f.merge("platform/platform.cue", colourPlatform("blue", clusters...))
		// No first push is served until all are there, so that all but one must lose.
		var (
			pushes     atomic.Int32
			all        = make(chan struct{})
			publishers sync.WaitGroup
		)
		f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if isPush(r) {
				if pushes.Add(1) == racers {
					close(all)
				}
				<-all
			}
			next.ServeHTTP(w, r)
		})
		for _, cluster := range clusters {
			w := f.job(commit)
			publishers.Go(func() { w.platen(0, publish+" "+cluster, "6 files added") })
		}
		publishers.Wait()
		for _, cluster := range clusters {
			f.wantColour(branch, cluster, "blue")
		}
		if sources := publishedSources(f, branch); len(sources) != racers {
			t.Errorf("%d commits for %d clusters", len(sources), racers)
		}
		f.origin.wantSound()
	})
}

// publishedSources returns the Source-Commit trailers on a branch, oldest first.
func publishedSources(f *forge, branch string) []string {
	return strings.Fields(f.origin.git("log", "--reverse", "--format=%(trailers:key=Source-Commit,valueonly)", branch))
}

// holdNextPush stops one push on its way, after the job has looked at the remote.
func (f *forge) holdNextPush() (arrived <-chan struct{}, release func()) {
	var isTaken atomic.Bool
	waiting, released := make(chan struct{}), make(chan struct{})
	f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isPush(r) && isTaken.CompareAndSwap(false, true) {
			close(waiting)
			<-released
		}
		next.ServeHTTP(w, r)
	})
	release = sync.OnceFunc(func() { close(released) })
	f.t.Cleanup(release)
	return waiting, release
}

// startHeld starts a publish and returns once its push is held. finish lets it go on, to its end.
func (f *forge) startHeld(publish func()) (finish func()) {
	f.t.Helper()
	arrived, release := f.holdNextPush()
	done := make(chan struct{})
	go func() {
		defer close(done)
		publish()
	}()
	select {
	case <-arrived:
	case <-done:
		f.t.Fatal("the job pushed nothing")
	}
	return func() {
		release()
		<-done
	}
}

func TestRacingCommitsEndWithTheNewest(t *testing.T) {
	if testing.Short() {
		t.Skip("races many publishers")
	}
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		var (
			commits  []string
			finishes []func()
			racing   sync.WaitGroup
		)
		// Each job has seen its own commit as the newest, and is about to push.
		for i := range racers {
			commits = append(commits, f.mergeColour(fmt.Sprint("shade", i)))
			w := f.job(commits[i])
			finishes = append(finishes, f.startHeld(func() { w.platen(0, publish) }))
		}
		for _, finish := range finishes {
			racing.Go(finish)
		}
		racing.Wait()
		f.wantColour(branch, "prod", fmt.Sprint("shade", racers-1))
		sources := publishedSources(f, branch)
		if !slices.IsSortedFunc(sources, func(a, b string) int { return slices.Index(commits, a) - slices.Index(commits, b) }) {
			t.Errorf("published in the order %s, merged in the order %s", sources, commits)
		}
		f.origin.wantSound()
	})
}

func TestLateJobGivesWay(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		late := f.job(f.mergeColour("blue"))
		// The old sources lack this cluster, and could not even be rendered on top of it.
		f.job(f.merge("platform/edge.cue", colourPlatform("green", "edge"))).platen(0, publish)
		tip := f.tip(branch)
		late.platen(0, publish, "published nothing: main on origin is at "+f.tip("main")[:7]+", with newer source changes (platform/edge.cue)")
		late.platen(0, publish+" --format json", `"status": "superseded"`)
		late.platen(2, publish+" --allow-older", "--remove-cluster edge")
		if f.tip(branch) != tip {
			t.Error("the branch has moved")
		}
	})
}

func TestRollBack(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		old := f.job(f.tip("main"))
		f.job(f.mergeColour("blue")).platen(0, publish)
		bad := f.tip(branch)
		old.platen(0, publish+" --allow-older", "1 file changed")
		f.wantColour(branch, "prod", "red")
		if f.tip(branch+"^") != bad {
			t.Error("the rollback is not on top of what it undoes")
		}
	})
}

func TestJobGivesWayToOneThatHadNothingToCommit(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		f.job(f.tip("main")).platen(0, publish)
		slow := f.job(f.mergeColour("blue"))
		finish := f.startHeld(func() { slow.platen(0, publish, "the remote has moved", "published nothing") })
		f.job(f.mergeColour("red")).platen(0, publish, "is up to date")
		finish()
		f.wantColour(branch, "prod", "red")
		if sources := publishedSources(f, branch); len(sources) != 1 {
			t.Errorf("published %s", sources)
		}
	})
}

func TestJobWithNothingToCommitLooksAgainIfOvertaken(t *testing.T) {
	t.Parallel()
	const publish = "publish --push --branch deploy"
	f := newForge(t)
	f.job(f.tip("main")).platen(0, publish)
	older := f.job(f.mergeColour("blue"))
	finishOlder := f.startHeld(func() { older.platen(0, publish, "1 file changed") })
	newer := f.job(f.mergeColour("red"))
	finishNewer := f.startHeld(func() { newer.platen(0, publish, "the remote has moved", "1 file changed") })
	finishOlder()
	finishNewer()
	f.wantColour("deploy", "prod", "red")
}

func TestOnlySourcesSupersede(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		f.merge("components/web/extra/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
		commit := f.merge("components/web/files.cue", "package web\nfiles: [\"extra/*.yaml\"]\n")
		f.merge("renovate.json", "{}")
		f.merge("CHANGELOG.md", "no job runs for this commit")
		f.merge("components/web/extra/README.md", "nor for this one")
		f.job(commit).platen(0, publish, "7 files added")
		f.wantColour(branch, "prod", "red")
		f.merge("components/web/extra/b.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}")
		f.job(commit).platen(0, publish, "published nothing", "components/web/extra/b.yaml")
	})
}

func TestNewerJobWinsWithTheSameSources(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		late := f.job(f.merge("platform/platform.cue", `package platform
clusters: prod: {kubeVersion: "1.34", components: web: config: colour: _colour}
_colour: string @tag(colour)
`))
		newer := f.merge("pipeline.yaml", "passes another -t")
		f.job(newer).platen(0, publish+" -t colour=green")
		late.platen(0, publish+" -t colour=blue", "published nothing: "+branch+" was published from "+newer[:7]+", which is newer")
		f.wantColour(branch, "prod", "green")
	})
}

func TestModulesOnOneBranchHaveTheirOwnOrder(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForgeAt(t, "infra")
		blue := f.mergeColour("blue")
		late, later := f.job(blue), f.job(blue)
		const other = ".apps v2~/x.lock" // None of this may be in the name of a reference.
		f.author.must(os.CopyFS(filepath.Join(f.author.dir, other), os.DirFS(filepath.Join(f.author.dir, "infra"))))
		f.root = other
		f.job(f.merge("README.md", "two modules")).platen(0, publish, "6 files added")
		f.wantColour(branch, "prod", "blue")

		f.root = "infra"
		late.platen(0, publish, "6 files added")
		f.wantColour(branch, "prod", "blue")
		if message := f.origin.git("log", "-1", "--format=%B", branch); !strings.HasSuffix(message, blue+"\nSource-Path: infra") {
			t.Errorf("the message is:\n%s", message)
		}
		if branch == "deploy" {
			f.tip("refs/platen/published/deploy%3Ainfra")
		}

		newer := f.merge("platform/platform.cue", colourPlatform("blue", "prod", "dev"))
		f.job(newer).platen(0, publish, "6 files added")
		f.job(f.merge("platform/platform.cue", colourPlatform("blue", "prod"))).platen(0, publish+" --remove-cluster dev", "6 files removed")
		later.platen(0, publish, "published nothing: "+branch+" was published from")
	})
}

func TestServerWithoutTheRecord(t *testing.T) {
	t.Parallel()
	for name, restrict := range map[string]func(*forge){
		"only branches":  func(f *forge) { f.hook("update", `case $1 in refs/heads/*) ;; *) exit 1;; esac`) },
		"no atomic push": func(f *forge) { f.origin.git("config", "receive.advertiseAtomic", "false") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const publish, warning = "publish --push --branch deploy", "warning: origin did not take refs/platen/published/deploy"
			f := newForge(t)
			restrict(f)
			w := f.job(f.tip("main"))
			w.platen(0, publish, warning, "6 files added")
			w.platen(0, publish, warning, "is up to date")
			w = f.job(f.mergeColour("blue"))
			f.hook("post-receive", "git update-ref refs/heads/main "+f.mergeColour("red"))
			f.origin.git("update-ref", "refs/heads/main", "main^")
			w.platen(2, publish, "but meanwhile main on origin is at", "run it again")
		})
	}
}

func TestRecordIsAStoredFormat(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	source := f.tip("main")
	f.job(source).platen(0, "publish --push --branch deploy/prod")
	record := f.tip("refs/platen/published/deploy%2Fprod")
	want := fmt.Sprintf("platen Record the publish of %s\n\nSource-Commit: %s\nPublished-Commit: %s", source[:7], source, f.tip("deploy/prod"))
	if got := f.origin.git("log", "--format=%an %B", record); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isPush(r) {
			t.Error("a repeated publish pushes")
		}
		next.ServeHTTP(w, r)
	})
	f.job(source).platen(0, "publish --push --branch deploy/prod", "is up to date")
}
