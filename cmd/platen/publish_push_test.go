package main

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const forgeToken = "t0ken-Value"

// requireToken refuses other logins, and repeats them as some servers do.
func requireToken(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if _, password, _ := r.BasicAuth(); password != forgeToken {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "no such token: "+password, http.StatusUnauthorized)
		return
	}
	next.ServeHTTP(w, r)
}

func TestPublishLogsInAsGitDoes(t *testing.T) {
	t.Parallel()
	basic := func(token string) string { return base64.StdEncoding.EncodeToString([]byte("ci:" + token)) }
	for name, logIn := range map[string]func(f *forge, w *workCopy, token string){
		"header": func(f *forge, w *workCopy, token string) {
			w.git("config", "http."+f.url+".extraheader", "AUTHORIZATION: basic "+basic(token))
		},
		"helper": func(_ *forge, w *workCopy, token string) {
			w.git("config", "credential.helper", "!f() { echo using "+token+" >&2; echo username=ci; echo password="+token+"; }; f")
		},
		"url": func(f *forge, w *workCopy, token string) {
			w.git("remote", "set-url", "origin", strings.Replace(f.url, "//", "//ci:"+token+"@", 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newForge(t)
			w := f.job(f.tip("main"))
			f.serveWith(requireToken)
			logIn(f, w, "wr0ng-Value")
			out := w.platen(2, "publish --push --branch deploy", "cannot read origin", "platen logs in as git does")
			if strings.Contains(out, "wr0ng") || strings.Contains(out, basic("wr0ng-Value")) {
				t.Errorf("the message holds the token:\n%s", out)
			}
			logIn(f, w, forgeToken)
			w.platen(0, "publish --push --branch deploy", "to deploy on origin: 6 files added")
			f.wantColour("deploy", "prod", "red")
		})
	}
}

func TestPublishHidesTheLoginInARemoteURL(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	w := f.clone()
	f.serveWith(requireToken)
	for login, status := range map[string]int{"ci:" + forgeToken: 0, "ci:wr0ng-Value": 2, "wr0ng-Value": 2} {
		out := w.platen(status, "publish --push --remote "+strings.Replace(f.url, "//", "//"+login+"@", 1), f.url)
		if strings.Contains(out, "-Value") {
			t.Errorf("the message holds the token:\n%s", out)
		}
	}
}

func TestRejectedPushChangesNothing(t *testing.T) {
	forBothTargets(t, func(t *testing.T, _, publish string) {
		f := newForge(t)
		w := f.clone()
		f.hook("pre-receive", "echo this branch is protected; exit 1")
		state := func() string {
			return f.origin.git("for-each-ref") + w.git("for-each-ref") + w.git("status", "--porcelain")
		}
		before := state()
		w.platen(2, publish, "platen: origin rejected the push: pre-receive hook declined [git-failed]\n  hint: remote: this branch is protected\n")
		if after := state(); after != before {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	w := f.clone()
	var pushes atomic.Int32
	f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isPush(r) {
			f.merge("README.md", strings.Repeat("more\n", int(pushes.Add(1))))
		}
		next.ServeHTTP(w, r)
	})
	w.platen(2, "publish --push --retries 2", "main on origin moved during each of 3 attempts to push")
	if pushes.Load() != 3 || f.tip("main") != f.author.git("rev-parse", "HEAD") {
		t.Errorf("after %d pushes main is\n%s", pushes.Load(), f.origin.git("log", "main"))
	}
}

func TestLostAnswerToAPush(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if isPush(r) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				http.Error(w, "", http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		})
		f.job(f.tip("main")).platen(0, publish, "is up to date")
		f.wantColour(branch, "prod", "red")
	})
}

func TestPublishFromEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	for name, checkOut := range map[string]func(*forge) *workCopy{
		"depth 1":  func(f *forge) *workCopy { return f.clone("--depth=1") },
		"detached": func(f *forge) *workCopy { return f.job(f.tip("main")) },
		"no blobs": func(f *forge) *workCopy { return f.clone("--filter=blob:none") },
		"no trees": func(f *forge) *workCopy { return f.clone("--filter=tree:0") },
		"CRLF":     func(f *forge) *workCopy { return f.clone("--config", "core.autocrlf=true") },
		"split index": func(f *forge) *workCopy {
			return f.clone("--config", "core.splitIndex=true", "--config", "index.version=4")
		},
		"sparse, with worktreeConfig": func(f *forge) *workCopy {
			w := f.clone()
			w.git("sparse-checkout", "set", "--sparse-index", "infra/cue.mod", "infra/platform", "infra/components")
			return w
		},
		"linked worktree": func(f *forge) *workCopy {
			w, dir := f.clone(), filepath.Join(f.t.TempDir(), "linked")
			w.git("checkout", "--detach")
			w.git("worktree", "add", dir, "main")
			w.dir = dir
			return w
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newForgeAt(t, "infra")
			f.author.platen(0, "publish --push --branch deploy")
			f.author.platen(0, "publish --push")
			f.merge("docs/README.md", "not a source")
			f.mergeColour("blue")
			w := checkOut(f)
			wasShallow := w.git("rev-parse", "--is-shallow-repository")
			for _, target := range [][2]string{{"deploy", " --branch deploy"}, {"main", ""}} {
				if out := w.platen(0, "publish --push"+target[1], "to "+target[0]+" on origin: 1 file changed"); strings.Contains(out, "warning") {
					t.Error(out)
				}
				f.wantColour(target[0], "prod", "blue")
			}
			if status := w.git("status", "--porcelain"); status != "" || w.git("rev-parse", "HEAD") != f.tip("main") {
				t.Errorf("the checkout has not followed:\n%s", status)
			}
			if w.git("rev-parse", "--is-shallow-repository") != wasShallow {
				t.Error("the clone has become shallow")
			}
			w.wantSound()
			f.origin.wantSound()
		})
	}
}

func TestPublishKeepsWhatOthersPushToTheBranch(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	w := f.clone()
	w.platen(0, "publish --push --branch deploy")
	flux := f.clone("--branch", "deploy")
	flux.write("rendered/prod/flux/flux-system/gotk-sync.yaml", "kind: GitRepository\n")
	flux.commit()
	flux.git("push")
	f.mergeColour("blue")
	w.git("pull")
	w.platen(0, "publish --push --branch deploy", "1 file changed")
	f.origin.git("cat-file", "-e", "deploy:rendered/prod/flux/flux-system/gotk-sync.yaml")
	if w.git("rev-parse", "deploy") != f.tip("deploy") {
		t.Error("the local branch has not followed")
	}
}

func TestEarlierCommitsArePushedToo(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		w := f.clone()
		w.write("platform/platform.cue", colourPlatform("blue", "prod"))
		w.commit()
		w.platen(0, strings.Replace(publish, " --push", "", 1), "committed")
		w.platen(0, publish+" --dry-run", "would push to "+branch+" on origin: earlier commits only")
		w.platen(0, publish, "earlier commits only")
		f.wantColour(branch, "prod", "blue")
	})
}

func TestUnmergedSourcesDoNotReachTheSourceBranch(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	w := f.clone()
	w.write("platform/platform.cue", colourPlatform("blue", "prod"))
	w.commit()
	tip := f.merge("platform/README.md", "so that the two have parted")
	w.platen(2, "publish --push --allow-older", "HEAD has source changes that main on origin lacks", "git pull --rebase")
	w.git("pull", "--rebase")
	w.git("checkout", "--detach")
	w.platen(2, "publish --push", "HEAD has source changes that main on origin lacks", "merge them first")
	w.git("checkout", "-b", "feature")
	w.platen(2, "publish --push --branch main", "HEAD has source changes that main on origin lacks")
	w.platen(0, "publish --push", "to feature on origin")
	if f.tip("main") != tip {
		t.Error("main has moved")
	}
}

func TestPublishToAnotherRepository(t *testing.T) {
	t.Parallel()
	f, deploy := newForge(t), newWorkCopy(t, ".")
	deploy.git("init", "--bare")
	publish := "publish --push --branch main --remote " + deploy.dir
	old := f.job(f.tip("main"))
	old.platen(0, publish, "6 files added")
	w := f.job(f.mergeColour("blue"))
	w.platen(2, publish, "cannot tell whether", "--source-remote")
	w.platen(2, publish+" --source-branch main", "has no branch main with these sources")
	w.platen(0, publish+" --source-remote origin", "1 file changed")
	old.platen(0, publish+" --source-remote origin", "published nothing")
}

func TestPublishSigns(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("signing needs ssh-keygen")
	}
	f := newForge(t)
	key := filepath.Join(t.TempDir(), "key")
	w := f.clone("-c", "commit.gpgSign=true", "-c", "gpg.format=ssh", "-c", "user.signingKey="+key, "-c", "gpg.ssh.allowedSignersFile="+key+".allowed")
	w.platen(2, "publish --push", "commit.gpgSign is set, but git cannot sign")
	w.must(w.command("sh", "-c", `ssh-keygen -q -t ed25519 -N '' -f "$0" && echo "* $(cat "$0.pub")" > "$0.allowed"`, key).Run())
	w.platen(0, "publish --push")
	w.git("verify-commit", f.tip("main"))
}
