//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/charts/chartstest"
)

func TestGuides(t *testing.T) {
	for _, page := range []string{"../README", "tutorial", "guides/team", "guides/promote", "guides/edition", "guides/not-ready"} {
		t.Run(page, func(t *testing.T) { followPage(t, page, nil) })
	}
	t.Run("guides/secrets", func(t *testing.T) {
		for _, program := range []string{"sops", "age-keygen"} {
			if _, err := exec.LookPath(program); err != nil {
				t.Skipf("the guide needs %s; .ci/run installs it", program)
			}
		}
		followPage(t, "guides/secrets", nil)
	})
	for _, page := range []string{"guides/chart", "guides/adopt"} {
		t.Run(page, func(t *testing.T) {
			followPage(t, page, map[string]string{"https://stefanprodan.github.io/podinfo": servePodinfo(t)})
		})
	}
}

// servePodinfo serves a stand-in for the public chart, and returns its repository.
// The stand-in has only those parts of the chart that the guide's output shows.
func servePodinfo(t *testing.T) string {
	const objects = `{{- define "metadata" }}
  name: podinfo
  labels: {app.kubernetes.io/version: "{{ .Chart.Version }}", helm.sh/chart: "podinfo-{{ .Chart.Version }}"}
{{- end }}
apiVersion: v1
kind: Service
metadata: {{ template "metadata" . }}
spec: {selector: {app: podinfo}, ports: [{port: 9898}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ template "metadata" . }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {matchLabels: {app: podinfo}}
  template:
    metadata: {labels: {app: podinfo}}
    spec: {containers: [{name: podinfo, image: "ghcr.io/stefanprodan/podinfo:{{ .Chart.Version }}"}]}
`
	server := chartstest.Serve(chartstest.Options{})
	t.Cleanup(server.Close)
	for _, version := range []string{"6.9.0", "6.9.1"} {
		server.Publish("podinfo", version, chartstest.Chart("podinfo", version, "values.yaml", "replicaCount: 1\n", "templates/settings.yaml", objects))
	}
	return server.Repo()
}

// followPage saves each block that follows a file's name, and runs each console
// block. standIns maps the public URLs on the page to servers on loopback.
func followPage(t *testing.T, name string, standIns map[string]string) {
	t.Parallel()
	page := "../../docs/" + name + ".md"
	written, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	text := string(written)
	for public, local := range standIns {
		text = strings.ReplaceAll(text, public, local)
	}
	shell := guideShell{T: t, dir: t.TempDir(), home: t.TempDir()}
	block := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```")
	observed := block.ReplaceAllStringFunc(text, func(text string) string {
		match := block.FindStringSubmatch(text)
		if file, language, body := match[1], match[2], match[3]; language == "console" {
			return "```console\n" + shell.run(body) + "```"
		} else if file != "" {
			workdir{T: t, root: shell.dir}.write(file, body)
		}
		return text
	})
	for public, local := range standIns {
		observed = strings.ReplaceAll(observed, local, public)
	}
	if *update {
		written, err = []byte(observed), os.WriteFile(page, []byte(observed), 0o666)
	}
	if diff := cmp.Diff(string(written), observed); diff != "" || err != nil || shell.commands == 0 {
		t.Errorf("after %d commands (%v), the page differs from what they print:\n%s", shell.commands, err, diff)
	}
}

type guideShell struct {
	*testing.T
	dir, home string
	commands  int
}

// run returns the block's commands, each with what it printed.
func (s *guideShell) run(block string) string {
	var session strings.Builder
	for line := range strings.Lines(block) {
		command, ok := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if !ok {
			continue
		}
		s.commands++
		session.WriteString(line)
		if dir, ok := strings.CutPrefix(command, "cd "); ok {
			s.dir = filepath.Join(s.dir, dir)
			continue
		}
		cmd := exec.CommandContext(s.Context(), "sh", "-c", command)
		cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &session, &session
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
		}
		_ = cmd.Run() // The page shows commands that fail, by what they print.
	}
	// Commit hashes differ from run to run.
	return regexp.MustCompile(`\([0-9a-f]{7}\)`).ReplaceAllString(session.String(), "(7a80364)")
}
