//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"
)

// These inputs would end Go's runtime. They are tested here, on a plain binary,
// because the race detector has limits of its own on stacks and memory.
func TestFatalInputsPrintNoTrace(t *testing.T) {
	for name, c := range map[string]struct {
		cue   string
		flags []string
	}{
		"stack overflow": {cue: "_sum: 1" + strings.Repeat("+1", 1_500_000)},
		"one terabyte": {
			cue: `import "strings"
_megabyte: strings.Repeat("x", 1000000)
_terabyte: strings.Replace(_megabyte, "x", _megabyte, -1)`,
			flags: []string{"--max-memory", "256Mi"},
		},
	} {
		repo := &Repo{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "PLATEN_CACHE_DIR=" + t.TempDir()}, t: t}
		repo.Write(`
-- cue.mod/module.cue --
module: "example.com/test@v0"
language: version: "v0.16.0"
-- platform/platform.cue --
package platform
clusters: dev: {kubeVersion: "1.34", components: web: {}}
-- components/web/web.cue --
package web
` + c.cue)
		cmd := repo.Command(Platen(t), append([]string{"render"}, c.flags...)...)
		output, _ := cmd.CombinedOutput()
		text := string(output)
		isClear := strings.Contains(text, "dev/web: stopped: ") && !strings.Contains(text, "goroutine")
		if cmd.ProcessState.ExitCode() != 2 || !isClear {
			t.Errorf("%s: %v\n%.1000s", name, cmd.ProcessState, text)
		}
	}
}
