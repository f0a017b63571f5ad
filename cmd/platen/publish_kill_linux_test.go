package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// inOwnGroup prepares platen as a CI job, which is killed with all of its children.
func (w *workCopy) inOwnGroup(line string) *exec.Cmd {
	cmd := w.command("platen", strings.Fields(line)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func wantRecovery(f *forge, w *workCopy, branch, publish, colour string) {
	f.t.Helper()
	w.wantSound()
	f.origin.wantSound()
	if out := w.platen(0, publish); strings.Contains(out, "warning") {
		f.t.Error(out)
	}
	f.wantColour(branch, "prod", colour)
	if status := w.git("status", "--porcelain"); status != "" {
		f.t.Errorf("git status:\n%s", status)
	}
}

// Every step that changes a repository ends in a run of git, after which this kills platen.
func TestKillAfterEachStep(t *testing.T) {
	forBothTargets(t, func(t *testing.T, branch, publish string) {
		f := newForge(t)
		f.job(f.tip("main")).platen(0, publish)
		git, err := exec.LookPath("git")
		f.origin.must(err)
		steps := []string{"ls-files", "config", "push", "--index-info", "update-ref"}
		if branch != "main" {
			steps = []string{"fetch", "config", "push", "update-ref"}
		}
		for i, step := range steps {
			colour, bin := fmt.Sprint("shade", i), t.TempDir()
			w := f.job(f.mergeColour(colour))
			w.writeProgram(filepath.Join(bin, "git"), fmt.Sprintf(`'%s' "$@"; status=$?; case " $* " in *" %s "*) kill -KILL $PPID;; esac; exit $status`, git, step))
			cmd := w.inOwnGroup(publish)
			cmd.Env = append(slices.Clone(cmd.Env), "PATH="+bin+":"+os.Getenv("PATH"))
			if out, err := cmd.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
				t.Fatalf("platen was not killed after git %s: %v\n%s", step, err, out)
			}
			wantRecovery(f, w, branch, publish, colour)
		}
	})
}

func TestKillWhileGitHoldsALock(t *testing.T) {
	t.Parallel()
	const publish = "publish --push --branch deploy"
	f := newForge(t)
	f.job(f.tip("main")).platen(0, publish)
	w := f.job(f.mergeColour("blue"))
	f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		head, _, hasPack := strings.Cut(answer.Body.String(), "PACK")
		fmt.Fprint(w, head)
		if w.(http.Flusher).Flush(); hasPack {
			<-t.Context().Done()
		}
	})
	cmd := w.inOwnGroup(publish)
	w.must(cmd.Start())
	lock := filepath.Join(w.dir, ".git", "shallow.lock")
	isLocked := func() bool { _, err := os.Stat(lock); return err == nil }
	waitUntil(t, "git takes shallow.lock", isLocked)
	w.must(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	_ = cmd.Wait()
	waitUntil(t, "git removes shallow.lock", func() bool { return !isLocked() })
	f.intercept.Store(nil)
	wantRecovery(f, w, "deploy", publish, "blue")
}
