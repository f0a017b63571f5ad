package main

import (
	"maps"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"platen.dev/platen/internal/charts/chartstest"
)

// TestVendored runs scripts that need a registry, a git server and a web server at once.
func TestVendored(t *testing.T) {
	params := scriptParams("testdata/vendored")
	params.Setup = func(env *testscript.Env) error {
		if err := setUpModuleRegistry(env, chartstest.Options{OCI: true}); err != nil {
			return err
		}
		return setUpUpstream(env, "http")
	}
	maps.Copy(params.Cmds, map[string]func(*testscript.TestScript, bool, []string){
		"publish": publishModule, "chart": publishChart, "release": releaseUpstream,
		"asked-registry": chartServerWasAsked, "asked-upstream": upstreamWasAsked,
	})
	testscript.Run(t, params)
}
