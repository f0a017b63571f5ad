package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScriptsUnderHelm4 runs the scripts about charts again, on a platform whose
// engine is v4. They must find the same problems, in the same words, at the same lines.
func TestScriptsUnderHelm4(t *testing.T) {
	if testing.Short() {
		t.Skip("repeats scripts that TestScripts runs")
	}
	for _, pattern := range []string{"helm/*", "hooks/upgrade", "explain/settings", "limits/time", "substitute/chart"} {
		scripts, err := filepath.Glob(filepath.Join("testdata/script", pattern+".txtar"))
		if err != nil || len(scripts) == 0 {
			t.Fatalf("no script matches %s: %v", pattern, err)
		}
		params := scriptParams("")
		params.Files = scripts
		params.UpdateScripts = false
		params.Setup = setUpScriptUnderHelm4
		testscript.Run(t, params)
	}
}

func setUpScriptUnderHelm4(env *testscript.Env) error {
	choice := []byte("package platform\n\nhelm: engine: \"v4\"\n")
	if err := os.WriteFile(filepath.Join(env.WorkDir, "platform", "engine.cue"), choice, 0o666); err != nil {
		return err
	}
	return setUpScript(env)
}
