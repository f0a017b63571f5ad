package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"platen.dev/platen/internal/diag"
)

// cleanUpTime is how long a git that was told to stop has to remove its locks.
const cleanUpTime = 5 * time.Second

func hasSystemGit() bool {
	_, err := exec.LookPath("git")
	return err == nil
}

// gitFailure is a run of the system's git that failed.
type gitFailure struct {
	status int
	stderr string
}

// Error repeats only git's and ssh's own diagnoses. Credential helpers and
// servers that refuse a login write there too, and may echo a secret.
func (f *gitFailure) Error() string {
	diagnosis := regexp.MustCompile(`(?m)^(?:(?:fatal|error|ssh|gpg): (.*)|(Host key verification failed.*)|.*: (Permission denied \(.*))$`)
	var lines []string
	for _, match := range diagnosis.FindAllStringSubmatch(strings.ReplaceAll(f.stderr, "\r", ""), 3) {
		// Only one of the three groups has matched.
		text := strings.TrimRight(match[1]+match[2]+match[3], ".: ")
		lines = append(lines, diag.RedactURLs(text))
	}
	if len(lines) == 0 {
		return fmt.Sprintf("git exited with %d", f.status)
	}
	return strings.Join(lines, "; ")
}

// git runs the system's git at the top of the work tree, and returns what it
// printed even if it fails.
func (r *Repo) git(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir = r.top
	cmd.Env = r.gitEnv()
	cmd.WaitDelay = cleanUpTime
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	mayPrompt := r.getenv("GIT_TERMINAL_PROMPT") != "0"
	stopGently(cmd, mayPrompt)
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &gitFailure{status: exit.ExitCode(), stderr: stderr.String()}
	} else if errors.Is(err, exec.ErrWaitDelay) {
		// git has succeeded. A credential cache or a shared ssh connection still holds its output open.
		err = nil
	}
	return stdout.String(), err
}

func (r *Repo) gitEnv() []string {
	// A git hook that runs platen sets these variables. They would point git at
	// another repository or index than the work tree's.
	env := slices.DeleteFunc(slices.Clone(r.opts.Env), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return key == "GIT_DIR" || key == "GIT_WORK_TREE" || key == "GIT_INDEX_FILE"
	})
	// Without a limit, git would wait for a stalled server for ever. Later entries
	// win, so the user's own limit does.
	defaults := []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=300"}
	return slices.Concat(defaults, env, []string{"LC_ALL=C"})
}

func (r *Repo) getenv(key string) string {
	for _, entry := range slices.Backward(r.opts.Env) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// nulSeparated is the form in which git takes a list of paths.
func nulSeparated(names []string) string { return strings.Join(names, "\x00") + "\x00" }

func splitAtNUL(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\x00"), func(item string) bool { return item == "" })
}
