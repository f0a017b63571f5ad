//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Repo is a user's working copy on the branch main, whose origin is a git server.
type Repo struct {
	// Dir is the root, and URL the address of origin.
	Dir, URL string
	// Env is the whole environment of its commands.
	Env []string

	t testing.TB
}

// NewRepo returns a CUE module with the files of a txtar archive, and no commit
// yet. platen reaches the cluster from it.
func (c *Cluster) NewRepo(archive string) *Repo {
	c.t.Helper()
	r := c.newRepoIn(c.t.TempDir())
	r.Write(archive)
	return r
}

func (c *Cluster) newRepoIn(dir string) *Repo {
	c.t.Helper()
	git := program(c.t, "git", "install it and put it on PATH")
	home := c.t.TempDir()
	r := &Repo{Dir: dir, t: c.t, Env: []string{
		"PATH=" + filepath.Dir(Platen(c.t)) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + home, "KUBECONFIG=" + c.Kubeconfig, "PLATEN_CACHE_DIR=" + filepath.Join(home, "cache"), "GIT_CONFIG_NOSYSTEM=1",
	}}
	config := "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[http]\nreceivepack = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	check(c.t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600))
	server := httptest.NewServer(unchunked(&cgi.Handler{
		Path: git, Args: []string{"http-backend"},
		Env: append([]string{"GIT_PROJECT_ROOT=" + home, "GIT_HTTP_EXPORT_ALL=1"}, r.Env...),
	}))
	c.t.Cleanup(server.Close)
	r.URL = server.URL + "/origin.git"
	r.Git("init", "--bare", filepath.Join(home, "origin.git"))
	r.Git("init")
	r.Git("remote", "add", "origin", r.URL)
	r.Write("-- cue.mod/module.cue --\nmodule: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n")
	return r
}

// unchunked gives a request the length that CGI needs.
func unchunked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		next.ServeHTTP(w, r)
	})
}

// Write adds or replaces the files of a txtar archive.
func (r *Repo) Write(archive string) {
	r.t.Helper()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(r.Dir, file.Name)
		check(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(r.t, os.WriteFile(path, file.Data, 0o666))
	}
}

// Platen runs the built binary, which must succeed, and returns its standard output.
func (r *Repo) Platen(args ...string) string {
	r.t.Helper()
	return r.output(r.Command(Platen(r.t), args...))
}

// Git runs git, which must succeed, and returns its trimmed standard output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return strings.TrimSpace(r.output(r.Command("git", args...)))
}

// Push commits everything, pushes it to main, and returns the commit's hash.
func (r *Repo) Push() string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "--message", "Change")
	r.Git("push", "origin", "main")
	return r.Git("rev-parse", "HEAD")
}

// Command prepares a program to run in the repository. It ends with the test at the latest.
func (r *Repo) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), name, args...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	endWithParent(cmd)
	return cmd
}

func (r *Repo) output(cmd *exec.Cmd) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
