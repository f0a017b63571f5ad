package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"platen.dev/platen/internal/cli"
)

// forge is a git server on loopback, run by the real `git http-backend`.
type forge struct {
	t   *testing.T
	url string
	// origin is the bare repository, and author a clone that reaches it directly.
	origin, author *workCopy
	// root is the folder of the CUE module within the repository.
	root      string
	intercept atomic.Pointer[interceptor]
}

// interceptor answers a request in the place of next.
type interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// workCopy is a folder in which git and platen run.
type workCopy struct {
	t   *testing.T
	dir string
	// root is the folder of the CUE module within dir.
	root string
	env  []string
}

const colourComponent = `package web

config: colour: string
resources: ConfigMap: settings: {apiVersion: "v1", data: colour: config.colour}
`

func colourPlatform(colour string, clusters ...string) string {
	text := "package platform\n"
	for _, cluster := range clusters {
		text += fmt.Sprintf("clusters: %s: {kubeVersion: \"1.34\", components: web: config: colour: %q}\n", cluster, colour)
	}
	return text
}

func newWorkCopy(t *testing.T, root string) *workCopy {
	home := t.TempDir()
	w := &workCopy{t: t, dir: t.TempDir(), root: root, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "PLATEN_CACHE_DIR=" + filepath.Join(home, "cache"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0",
	}}
	config := "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[receive]\nautogc = false\n" +
		"[http]\nreceivepack = true\n[uploadpack]\nallowFilter = true\n"
	w.must(os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o666))
	return w
}

// newForge serves a repository whose main has a platform with the colour red on prod.
func newForge(t *testing.T) *forge { return newForgeAt(t, ".") }

func newForgeAt(t *testing.T, root string) *forge {
	f := &forge{t: t, root: root, origin: newWorkCopy(t, "."), author: newWorkCopy(t, root)}
	f.origin.git("init", "--bare")
	git, err := exec.LookPath("git")
	f.origin.must(err)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/platform.git", Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + f.origin.dir, "GIT_HTTP_EXPORT_ALL=1"}, f.origin.env...),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// CGI needs the length, which git does not send with a large push.
		body, _ := io.ReadAll(r.Body)
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		if intercept := f.intercept.Load(); intercept != nil {
			(*intercept)(w, r, backend)
		} else {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.url = server.URL + "/platform.git"
	f.author.git("init")
	f.author.git("remote", "add", "origin", f.origin.dir)
	f.author.write("cue.mod/module.cue", "module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n")
	f.author.write("components/web/web.cue", colourComponent)
	f.author.write("platform/platform.cue", colourPlatform("red", "prod"))
	f.author.commit()
	f.author.git("push", "origin", "main")
	return f
}

func (f *forge) serveWith(intercept interceptor) { f.intercept.Store(&intercept) }

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

// merge adds a commit with one file to main.
func (f *forge) merge(name, text string) string {
	f.t.Helper()
	f.author.write(name, text)
	f.author.commit()
	// A publisher may push to main between the two.
	for range 20 {
		f.author.git("pull", "--rebase", "origin", "main")
		if _, err := f.author.tryGit("push", "origin", "main"); err == nil {
			return f.author.git("rev-parse", "HEAD")
		}
	}
	f.t.Fatal("cannot push to main")
	return ""
}

func (f *forge) mergeColour(colour string) string {
	return f.merge("platform/platform.cue", colourPlatform(colour, "prod"))
}

func (f *forge) clone(flags ...string) *workCopy {
	f.t.Helper()
	w := newWorkCopy(f.t, f.root)
	w.git(slices.Concat([]string{"clone"}, flags, []string{f.url, "."})...)
	return w
}

// job checks out a commit as CI systems do: detached, at depth 1, with no branch.
func (f *forge) job(commit string) *workCopy {
	f.t.Helper()
	w := newWorkCopy(f.t, f.root)
	w.git("init")
	w.git("remote", "add", "origin", f.url)
	w.git("fetch", "--depth=1", "file://"+f.origin.dir, commit)
	w.git("checkout", "--detach", "FETCH_HEAD")
	return w
}

func (f *forge) tip(branch string) string { return f.origin.git("rev-parse", branch) }

// wantColour checks what Flux would apply to a cluster from a branch.
func (f *forge) wantColour(branch, cluster, colour string) {
	f.t.Helper()
	name := filepath.ToSlash(filepath.Join(f.root, "rendered", cluster, "components/web/configmap_settings.yaml"))
	if text := f.origin.git("show", branch+":"+name); !strings.HasSuffix(text, "colour: "+colour) {
		f.t.Errorf("%s:%s is not %s:\n%s", branch, name, colour, text)
	}
}

func (f *forge) hook(name, script string) {
	f.origin.must(os.MkdirAll(filepath.Join(f.origin.dir, "hooks"), 0o777))
	f.origin.writeProgram(filepath.Join(f.origin.dir, "hooks", name), script)
}

func (w *workCopy) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *workCopy) write(name, text string) {
	name = filepath.Join(w.dir, w.root, name)
	w.must(os.MkdirAll(filepath.Dir(name), 0o777))
	w.must(os.WriteFile(name, []byte(text), 0o666))
}

// writeProgram has another process write the script: one that a parallel test
// forks would keep our own file open, and the script could not be run.
func (w *workCopy) writeProgram(name, script string) {
	cmd := w.command("sh", "-c", `cat > "$0" && chmod +x "$0"`, name)
	cmd.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	w.must(cmd.Run())
}

func (w *workCopy) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), name, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

func (w *workCopy) tryGit(args ...string) (string, error) {
	cmd := w.command("git", append([]string{"-c", "user.name=Author", "-c", "user.email=author@example.com"}, args...)...)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (w *workCopy) git(args ...string) string {
	w.t.Helper()
	out, err := w.tryGit(args...)
	if err != nil {
		w.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func (w *workCopy) commit() string {
	w.t.Helper()
	w.git("add", "--all")
	w.git("commit", "--message", "Change")
	return w.git("rev-parse", "HEAD")
}

// wantSound checks that git finds nothing wrong. Objects that nothing names are no fault.
func (w *workCopy) wantSound() {
	w.t.Helper()
	if out := w.git("fsck", "--strict", "--no-dangling"); out != "" && !strings.HasPrefix(out, "notice: ") {
		w.t.Errorf("git fsck:\n%s", out)
	}
}

// platen runs a command line, which must exit with status and print all of wanted.
func (w *workCopy) platen(status int, line string, wanted ...string) string {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	args := append([]string{"-C", filepath.Join(w.dir, w.root)}, strings.Fields(line)...)
	got := cli.Run(w.t.Context(), cli.Process{Args: args, Env: w.env, Stdout: &stdout, Stderr: &stderr})
	out := stderr.String() + stdout.String()
	if got != status || slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(out, text) }) {
		w.t.Errorf("platen %s: want status %d and %q, got %d and:\n%s", line, status, wanted, got, out)
	}
	return out
}

// forBothTargets tests publishing to the source branch, and to a branch of its own.
func forBothTargets(t *testing.T, test func(t *testing.T, branch, publish string)) {
	t.Parallel()
	for branch, publish := range map[string]string{"main": "publish --push", "deploy": "publish --push --branch deploy"} {
		t.Run(branch, func(t *testing.T) {
			t.Parallel()
			test(t, branch, publish)
		})
	}
}

func waitUntil(t *testing.T, what string, isTrue func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !isTrue(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
