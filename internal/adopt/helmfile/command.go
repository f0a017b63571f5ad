package helmfile

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// Command is the user's own helmfile, as they would run it.
type Command struct {
	// Root is the folder to run in, and File the helmfile from there.
	Root, File string
	// Flags are helmfile's global flags, such as its environment.
	Flags []string
	Env   []string
}

// failure is the last line that a program has written to standard error before it failed.
type failure string

func (f failure) Error() string { return string(f) }

func (c Command) run(ctx context.Context, args ...string) ([]byte, error) {
	return c.output(ctx, "helmfile", slices.Concat([]string{"--file", c.File, "--quiet", "--no-color"}, c.Flags, args)...)
}

func (c Command) output(ctx context.Context, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = c.Root
	cmd.Env = c.Env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if _, hasRun := errors.AsType[*exec.ExitError](err); hasRun {
		return nil, failure(errorLine(stderr.String()))
	}
	if err != nil {
		return nil, diag.Errorf(code.NotImportable, diag.Position{}, "cannot run %s", program).
			WithHint("this command runs your own helmfile and helm; put them on PATH")
	}
	return out, nil
}

// errorLine picks the line that says most from a long report: Helm's error, or else the last.
func errorLine(report string) string {
	lines := strings.Split(strings.TrimSpace(report), "\n")
	line := lines[len(lines)-1]
	if i := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(strings.TrimSpace(l), "Error:") }); i >= 0 {
		line = lines[i]
	}
	return diag.RedactURLs(diag.OneLine(line))
}

// engineOf asks a helm program for its major version.
func (c Command) engineOf(ctx context.Context, helm string) (spec.HelmEngine, error) {
	version, err := c.output(ctx, helm, "version", "--short")
	if bytes.HasPrefix(version, []byte(spec.HelmV4)) {
		return spec.HelmV4, nil
	}
	return spec.HelmV3, err
}
