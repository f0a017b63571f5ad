package main

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/registry/artifact"
	"platen.dev/platen/internal/scaffold/ci"
)

// ciSystem runs the shell of a generated pipeline, with the variables that the real system sets.
type ciSystem struct {
	name string
	// scripts returns the environment and the shell of a job's steps.
	scripts func(w *workCopy, job string, given map[string]string) (env, steps []string)
}

func ciSystems() []ciSystem {
	return []ciSystem{{name: "github", scripts: gitHubScripts}, {name: "gitlab", scripts: gitLabScripts}}
}

func (w *workCopy) readYAML(name string, into any) {
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	w.must(err)
	w.must(yaml.Unmarshal(data, into))
}

func expandAll(variables map[string]string, expand func(string) string) (env []string) {
	for name, value := range variables {
		env = append(env, name+"="+expand(value))
	}
	return env
}

func gitHubScripts(w *workCopy, job string, given map[string]string) (env, steps []string) {
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	w.readYAML(ci.GitHubFile, &workflow)
	expand := strings.NewReplacer(
		"${{ vars.PLATEN_URL }}", given["PLATEN_URL"], "${{ vars.PLATEN_SHA256 }}", given["PLATEN_SHA256"],
		"${{ vars.PLATEN_CREDENTIAL_HOSTS || 'none' }}", "none",
		"${{ github.base_ref }}", "main", "${{ runner.temp }}/report", filepath.Join(w.dir, "platen-diff"), "${{ github.token }}", forgeToken,
		"${{ runner.temp }}/platen.patch", filepath.Join(w.dir, "platen.patch"), "${{ github.head_ref }}", botBranch,
		"${{ github.event.pull_request.number }}", "7", "${{ needs.review.outputs.page }}", given["CI_PIPELINE_URL"],
	).Replace
	env = expandAll(workflow.Env, expand)
	if job == "comment" {
		steps = []string{"cd platen-diff"}
	}
	for _, step := range workflow.Jobs[job].Steps {
		if strings.Contains(step.Run, "${{") {
			w.t.Errorf("an expression is spliced into the shell:\n%s", step.Run)
		}
		env, steps = append(env, expandAll(step.Env, expand)...), append(steps, step.Run)
		if strings.Contains(step.Run, "GITHUB_PATH") {
			steps = append(steps, `PATH=$(cat "$GITHUB_PATH"):$PATH`)
		}
	}
	return env, steps
}

func gitLabScripts(w *workCopy, name string, given map[string]string) (env, steps []string) {
	var jobs map[string]struct {
		Extends   json.RawMessage
		Variables map[string]string
		Before    []string `json:"before_script"`
		Script    []string
	}
	w.readYAML(ci.GitLabFile, &jobs)
	job := jobs["platen:"+name]
	expand := func(text string) string { return os.Expand(text, func(name string) string { return given[name] }) }
	steps = []string{"apk() { :; }"}
	// extends is one name or a list of names.
	for _, parent := range regexp.MustCompile(`\.[a-z-]+`).FindAllString(string(job.Extends), -1) {
		env = append(env, expandAll(jobs[parent].Variables, expand)...)
		steps = append(steps, jobs[parent].Before...)
	}
	return append(env, expandAll(job.Variables, expand)...), slices.Concat(steps, job.Before, job.Script)
}

// ciServer serves a release archive, and the comments of one pull request in pages of one.
type ciServer struct {
	*httptest.Server
	checksum string
	mu       sync.Mutex
	comments []map[string]any
	// pulls are the pull requests that jobs have opened.
	pulls []pullRequest
}

// Where a ciServer has the release 1.2.3.
const (
	releasePath    = "/releases/download/v1.2.3/"
	releaseArchive = "platen_1.2.3_linux_" + runtime.GOARCH + ".tar.gz"
)

type pullRequest struct{ Title, Head, Base string }

func newCIServer(t *testing.T) *ciServer {
	platen, _ := exec.LookPath("platen")
	packed, err := artifact.Pack(map[string][]byte{"platen": fmt.Appendf(nil, "#!/bin/sh\nexec '%s' \"$@\"\n", platen)}, artifact.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	s := &ciServer{checksum: strings.TrimPrefix(chartstest.Digest(packed.Layer.Data), "sha256:")}
	s.add("someone", "<!-- platen diff -->\nquoted by someone else")
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/platen.tar.gz" || r.URL.Path == releasePath+releaseArchive:
			_, _ = w.Write(packed.Layer.Data)
		case r.URL.Path == releasePath+"checksums.txt":
			fmt.Fprintf(w, "%064d  %s.sbom\n%s  %s\n", 0, releaseArchive, s.checksum, releaseArchive)
		case r.Header.Get("Authorization") == "Bearer "+forgeToken:
			s.serveComments(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *ciServer) add(user, body string) {
	s.comments = append(s.comments, map[string]any{
		"id": len(s.comments), "body": body, "user": map[string]string{"login": user}, "author": map[string]string{"username": user},
	})
}

func (s *ciServer) serveComments(w http.ResponseWriter, r *http.Request) {
	const bot = "github-actions[bot]"
	s.mu.Lock()
	defer s.mu.Unlock()
	var sent struct {
		Body string
		pullRequest
	}
	_ = json.NewDecoder(r.Body).Decode(&sent)
	switch r.Method + " " + r.URL.Path {
	case "GET /repos/a/b/pulls":
		_ = json.NewEncoder(w).Encode(append([]pullRequest{}, s.pulls...))
	case "POST /repos/a/b/pulls":
		s.pulls = append(s.pulls, sent.pullRequest)
	case "GET /user":
		fmt.Fprintf(w, `{"username": %q}`, bot)
	case "GET /repos/a/b/issues/7/comments", "GET /projects/1/merge_requests/7/notes":
		page, _ := strconv.Atoi(r.FormValue("page"))
		_ = json.NewEncoder(w).Encode(s.comments[min(page-1, len(s.comments)):min(page, len(s.comments))])
	case "POST /repos/a/b/issues/7/comments", "POST /projects/1/merge_requests/7/notes":
		s.add(bot, sent.Body)
	case "PATCH /repos/a/b/issues/comments/1", "PUT /projects/1/merge_requests/7/notes/1":
		s.comments[1]["body"] = sent.Body
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// run runs a job's steps in one shell, and reports whether all succeeded.
func (c ciSystem) run(f *forge, s *ciServer, w *workCopy, job string, more ...string) (string, bool) {
	temp := f.t.TempDir()
	given := map[string]string{
		"PLATEN_URL": s.URL + "/platen.tar.gz", "PLATEN_SHA256": s.checksum, "TMPDIR": temp,
		"GITHUB_PATH": filepath.Join(temp, "path"), "GITHUB_STEP_SUMMARY": filepath.Join(temp, "summary"), "GITHUB_API_URL": s.URL, "GITHUB_REPOSITORY": "a/b",
		"CI_PROJECT_DIR": w.dir, "CI_PROJECT_URL": strings.TrimSuffix(f.url, ".git"), "CI_SERVER_URL": strings.TrimSuffix(f.url, "/platform.git"),
		"CI_API_V4_URL": s.URL, "CI_PIPELINE_URL": s.URL + "/run", "CI_MERGE_REQUEST_PROJECT_ID": "1", "CI_MERGE_REQUEST_IID": "7",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": botBranch,
		"CI_MERGE_REQUEST_DIFF_BASE_SHA":      f.tip("main"), "PLATEN_PUSH_TOKEN": forgeToken, "PLATEN_COMMENT_TOKEN": forgeToken,
	}
	env, steps := c.scripts(w, job, given)
	// The stand-in for the binary comes out of an archive that has no modes.
	const unpack = `tar() { command tar "$@" && chmod +x "$tools/platen"; }`
	cmd := w.command("sh", "-e", "-c", unpack+"\n"+strings.Join(steps, "\n"))
	cmd.Env = slices.Concat(w.env, env, expandAll(given, func(text string) string { return text }), more)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func (c ciSystem) mustRun(f *forge, s *ciServer, w *workCopy, job string) {
	f.t.Helper()
	if out, ok := c.run(f, s, w, job); !ok {
		f.t.Fatalf("the job %s failed:\n%s", job, out)
	}
}

func needPipelineTools(t *testing.T) {
	for _, program := range []string{"curl", "jq", "sha256sum"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the pipelines need %s", program)
		}
	}
}

func TestPipelinesRun(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		for _, way := range []struct{ render, branch, root string }{{"merge", "deploy", "infra"}, {"commit", "", "."}} {
			t.Run(path.Join(system.name, way.render), func(t *testing.T) {
				t.Parallel()
				f, s := newForgeAt(t, way.root), newCIServer(t)
				f.author.platen(0, "init --ci "+system.name+" --ci-render "+way.render+" --ci-publish-branch="+way.branch)
				f.merge("README.md", "with pipelines")
				system.publishes(f, s, cmp.Or(way.branch, "main"), "red")
				system.reviews(f, s, way.render == "commit")
				f.mergeColour("blue")
				system.publishes(f, s, cmp.Or(way.branch, "main"), "blue")
			})
		}
	}
}

// A request names a variable of the CI system as the password of a chart server.
func TestPipelinesSendOnlyTiedVariables(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		charts := chartstest.Serve(chartstest.Options{})
		t.Cleanup(charts.Close)
		charts.Publish("extra", "1.0.0", chartstest.Chart("extra", "1.0.0"))
		f, s := newForge(t), newCIServer(t)
		f.author.platen(0, "init --ci "+system.name)
		f.merge("README.md", "with pipelines")
		w := f.clone()
		w.write("platform/extra.cue", "package platform\nclusters: [_]: components: extra: {}\n")
		w.write("components/extra/extra.cue", fmt.Sprintf(`package extra
helm: extra: chart: {repo: %q, name: "extra", version: "1.0.0", passwordEnv: "CI_JOB_TOKEN"}`, charts.Repo()))
		w.platen(0, "render")
		w.commit()

		// isSent reviews the request with a cold cache, and reports whether the server got the token.
		isSent := func(settings ...string) bool {
			charts.Requests()
			env := append(settings, "CI_JOB_TOKEN=for-the-job", "PLATEN_CACHE_DIR="+t.TempDir())
			out, ok := system.run(f, s, w, "review", env...)
			requests := charts.Requests()
			if !ok || len(requests) == 0 {
				t.Fatalf("%s: the review made the requests %v:\n%s", system.name, requests, out)
			}
			return slices.ContainsFunc(requests, func(r chartstest.Request) bool { return r.Authorization != "" })
		}
		if isSent() {
			t.Errorf("%s: the job's token was sent", system.name)
		}
		if !isSent("PLATEN_CREDENTIAL_HOSTS=CI_JOB_TOKEN=" + charts.URL) {
			t.Errorf("%s: a tied variable was not sent", system.name)
		}
	}
}

// The author's render removes a cluster from the source branch only.
func TestPipelineRemovesAClusterFromAnotherBranch(t *testing.T) {
	t.Parallel()
	needPipelineTools(t)
	for _, system := range ciSystems() {
		f, s := newForge(t), newCIServer(t)
		f.author.platen(0, "init --ci "+system.name+" --ci-render commit --ci-publish-branch deploy")
		f.merge("platform/platform.cue", colourPlatform("red", "dev", "prod"))
		system.publishes(f, s, "deploy", "red")
		f.author.write("platform/platform.cue", colourPlatform("red", "prod"))
		f.author.platen(0, "render")
		f.merge("README.md", "without dev")
		if out, ok := system.run(f, s, f.clone(), "review"); ok || !strings.Contains(out, "--remove-cluster dev") {
			t.Errorf("%s: the review passes what cannot be published:\n%s", system.name, out)
		}
		name := map[string]string{"github": ".github/workflows/platen.yaml", "gitlab": ".gitlab/platen.yml"}[system.name]
		text, err := os.ReadFile(filepath.Join(f.author.dir, name))
		f.author.must(err)
		f.merge(name, strings.Replace(string(text), `REMOVE_CLUSTERS: ""`, `REMOVE_CLUSTERS: "dev"`, 1))
		system.mustRun(f, s, f.clone(), "review")
		system.publishes(f, s, "deploy", "red")
		if left := f.origin.git("ls-tree", "--name-only", "deploy:rendered"); left != "prod" {
			t.Errorf("%s: deploy has %s", system.name, left)
		}
	}
}

func (c ciSystem) publishes(f *forge, s *ciServer, branch, colour string) {
	w := f.job(f.tip("main"))
	if c.name == "github" {
		w.git("checkout", "-b", "main")
		w.logInAsCheckoutDoes(f)
	}
	f.serveWith(requireToken)
	defer f.intercept.Store(nil)
	if out, ok := c.run(f, s, w, "publish", "PLATEN_SHA256="+strings.Repeat("0", 64)); ok || strings.Contains(out, "pushed") {
		f.t.Errorf("the job runs an archive with another checksum:\n%s", out)
	}
	c.wantLimits(f, w, "publish")
	c.mustRun(f, s, w, "publish")
	f.wantColour(branch, "prod", colour)
}

// logInAsCheckoutDoes saves the token as actions/checkout does: as a header, in a
// file that the repository's configuration includes.
func (w *workCopy) logInAsCheckoutDoes(f *forge) {
	file := filepath.Join(w.t.TempDir(), "credentials.config")
	login := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + forgeToken))
	w.git("config", "--file", file, "http."+f.url+".extraheader", "AUTHORIZATION: basic "+login)
	w.git("config", "includeIf.gitdir:"+w.git("rev-parse", "--absolute-git-dir")+".path", file)
}

// wantLimits wants both limits on each line of a job that runs platen.
func (c ciSystem) wantLimits(f *forge, w *workCopy, job string) {
	env, steps := c.scripts(w, job, nil)
	runsPlaten := regexp.MustCompile(`platen( -C \S+)? (diff|render|publish) --[a-z]`)
	found := 0
	for line := range strings.Lines(strings.Join(steps, "\n")) {
		if !runsPlaten.MatchString(line) {
			continue
		}
		found++
		if !strings.Contains(line, `--timeout "$RENDER_TIMEOUT" --max-memory "$RENDER_MAX_MEMORY"`) {
			f.t.Errorf("%s: no limits on %s", job, line)
		}
	}
	if found == 0 || !slices.Contains(env, "RENDER_TIMEOUT=5m") || !slices.Contains(env, "RENDER_MAX_MEMORY=3Gi") {
		f.t.Errorf("%s runs platen %d times, with %q", job, found, env)
	}
}

func (c ciSystem) reviews(f *forge, s *ciServer, authorRenders bool) {
	w := f.clone()
	w.git("checkout", "--detach")
	wantComment := func(text string) {
		f.t.Helper()
		c.mustRun(f, s, w, "comment")
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.comments) != 2 || !strings.Contains(s.comments[1]["body"].(string), text) {
			f.t.Errorf("want one comment with %q, got %v", text, s.comments)
		}
	}
	w.write("platform/platform.cue", colourPlatform("blue", "prod"))
	w.commit()
	if authorRenders {
		if out, ok := c.run(f, s, w, "review"); ok || !strings.Contains(out, "rendered/ is stale") {
			f.t.Errorf("the review lets a stale rendered/ pass:\n%s", out)
		}
		w.platen(0, "publish")
	}
	c.wantLimits(f, w, "review")
	c.mustRun(f, s, w, "review")
	wantComment("blue")
	if page, _ := os.ReadFile(filepath.Join(w.dir, "platen-diff", "diff.html")); !bytes.Contains(page, []byte("<html")) {
		f.t.Errorf("the page is %q", page)
	}
	w.write("platform/platform.cue", "package platform\nclusters: {")
	if out, ok := c.run(f, s, w, "review"); ok {
		f.t.Errorf("the review lets broken sources pass:\n%s", out)
	}
	wantComment("does not render")
}
