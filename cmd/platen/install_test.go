package main

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"platen.dev/platen/internal/cli"
)

func TestAReleasesPipelineNeedsNoVariable(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			f, s := newForge(t), newCIServer(t)
			var out bytes.Buffer
			status := cli.Run(t.Context(), cli.Process{
				Args: []string{"-C", f.author.dir, "init", "--ci", system.name}, Env: f.author.env, Stdout: &out, Stderr: &out,
				Stamp: cli.Stamp{Version: "1.2.3", Repository: s.URL},
			})
			if status != 0 || strings.Contains(out.String(), "set the CI variables") {
				t.Fatalf("init exits with %d:\n%s", status, &out)
			}
			f.merge("README.md", "with pipelines")

			w := f.job(f.tip("main"))
			user := "gitlab-ci-token"
			if system.name == "github" {
				user = "x-access-token"
				w.git("checkout", "-b", "main")
				w.logInAsCheckoutDoes(f)
			}
			f.serveWith(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if got, _, _ := r.BasicAuth(); isPush(r) && got != user {
					t.Errorf("the job pushes as %q", got)
				}
				requireToken(w, r, next)
			})
			publish := func(checksum string) (string, bool) {
				return system.run(f, s, w, "publish", "PLATEN_URL=", "PLATEN_SHA256="+checksum, "PLATEN_PUSH_TOKEN=", "CI_JOB_TOKEN="+forgeToken)
			}
			if out, ok := publish(strings.Repeat("0", 64)); ok || !strings.Contains(out, "FAILED") {
				t.Errorf("the job runs an archive with another checksum than the pinned one:\n%s", out)
			}
			if out, ok := publish(""); !ok {
				t.Fatalf("the job failed:\n%s", out)
			}
			f.wantColour("main", "prod", "red")
		})
	}
}

func TestTheActionInstallsARelease(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the action needs %s", program)
		}
	}
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	(&workCopy{t: t, dir: "../.."}).readYAML("action.yml", &action)
	s := newCIServer(t)

	for name, test := range map[string]struct{ version, checksum, refusal string }{
		"the release's checksum": {version: "1.2.3"},
		"a pinned checksum":      {version: "v1.2.3", checksum: s.checksum},
		"another checksum":       {version: "1.2.3", checksum: strings.Repeat("0", 64), refusal: "has the digest " + s.checksum},
		"no such release":        {version: "1.2.4", refusal: "curl: (22)"},
		"no version":             {version: "../../other", refusal: "set version"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkCopy(t, ".")
			pathFile := filepath.Join(w.dir, "path")
			w.env = append(w.env,
				"VERSION="+test.version, "SHA256="+test.checksum, "REPOSITORY="+s.URL, "GITHUB_PATH="+pathFile, "RUNNER_TEMP="+w.dir,
				"RUNNER_OS=Linux", "RUNNER_ARCH="+map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH],
			)
			// These are the flags that a runner gives for `shell: bash`.
			out, err := w.command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", action.Runs.Steps[0].Run).CombinedOutput()
			added, _ := os.ReadFile(pathFile)
			if test.refusal != "" {
				if err == nil || len(added) > 0 || !strings.Contains(string(out), test.refusal) {
					t.Errorf("want the refusal %q, got %v, the path %q and:\n%s", test.refusal, err, added, out)
				}
				return
			}
			if err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}
			// The stand-in for the binary is a script, from an archive that has no modes.
			out, _ = w.command("sh", filepath.Join(strings.TrimSpace(string(added)), "platen"), "version").CombinedOutput()
			if !strings.HasPrefix(string(out), "platen ") {
				t.Errorf("the installed platen prints:\n%s", out)
			}
		})
	}
}
