package ci

import (
	"os/exec"
	"strings"
	"testing"
)

// TestWorkflowsPassActionlint covers this repository's workflows, and a
// generated one for each way to install platen.
func TestWorkflowsPassActionlint(t *testing.T) {
	if _, err := exec.LookPath("actionlint"); err != nil {
		t.Skip("actionlint is not installed; .ci/run installs it")
	}
	lint := func(workflow []byte, file string) {
		cmd := exec.CommandContext(t.Context(), "actionlint", file)
		cmd.Stdin = strings.NewReader(string(workflow))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
	}
	lint(nil, "../../../.github/workflows/ci.yaml")
	release := Release{Repository: "https://git.example.com/platen", Version: "1.2.3"}
	for _, o := range []Options{
		{Root: "."},
		{Root: "my infra", Release: release, RendersOnMerge: true},
		{Root: ".", Release: release, URL: "https://example.com/platen.tar.gz", PublishBranch: "deploy"},
	} {
		o.System, o.SourceBranch = GitHub, "main"
		files, err := Files(o)
		if err != nil {
			t.Fatal(err)
		}
		lint(files[0].Data, "-")
	}
}
