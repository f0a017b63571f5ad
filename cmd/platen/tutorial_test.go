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
)

func TestTutorial(t *testing.T) { followPage(t, "../../docs/tutorial.md") }

func TestPromotionGuide(t *testing.T) { followPage(t, "../../docs/promotion-guide.md") }

// followPage saves each block that follows a file's name, and runs each console block.
func followPage(t *testing.T, page string) {
	t.Parallel()
	written, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	shell := tutorialShell{T: t, dir: t.TempDir(), home: t.TempDir()}
	block := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```")
	observed := block.ReplaceAllStringFunc(string(written), func(text string) string {
		match := block.FindStringSubmatch(text)
		if file, language, body := match[1], match[2], match[3]; language == "console" {
			return "```console\n" + shell.run(body) + "```"
		} else if file != "" {
			workdir{T: t, root: shell.dir}.write(file, body)
		}
		return text
	})
	if *update {
		written, err = []byte(observed), os.WriteFile(page, []byte(observed), 0o666)
	}
	if diff := cmp.Diff(string(written), observed); diff != "" || err != nil || shell.commands == 0 {
		t.Errorf("after %d commands (%v), the page differs from what they print:\n%s", shell.commands, err, diff)
	}
}

type tutorialShell struct {
	*testing.T
	dir, home string
	commands  int
}

// run returns the block's commands, each with what it printed.
func (s *tutorialShell) run(block string) string {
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
