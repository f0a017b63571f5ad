package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modregistry"
	"cuelang.org/go/mod/module"
	"cuelang.org/go/mod/modzip"
	"github.com/rogpeppe/go-internal/testscript"

	"platen.dev/platen/internal/charts/chartstest"
)

// TestModules runs each script against a registry of CUE modules, with and without a password.
func TestModules(t *testing.T) {
	for name, kind := range map[string]chartstest.Options{
		"open":     {OCI: true},
		"password": {OCI: true, Password: true, Tokens: true},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "open" {
				t.Skip("repeats the scripts with another server")
			}
			t.Parallel()
			params := scriptParams("testdata/modules")
			params.UpdateScripts = false // the two runs would overwrite each other
			params.Setup = func(env *testscript.Env) error { return setUpModuleRegistry(env, kind) }
			params.Condition = func(condition string) (bool, error) {
				if condition != "password" {
					return false, fmt.Errorf("unknown condition %q", condition)
				}
				return kind.Password, nil
			}
			maps.Copy(params.Cmds, map[string]func(*testscript.TestScript, bool, []string){
				"publish": publishModule, "chart": publishChart, "requested": chartServerWasAsked, "fault": breakModuleRegistry,
			})
			testscript.Run(t, params)
		})
	}
}

// setUpModuleRegistry starts a registry, and logs in to it as `docker login` would.
func setUpModuleRegistry(env *testscript.Env, kind chartstest.Options) error {
	server := chartstest.Serve(kind)
	env.Defer(server.Close)
	env.Values[chartServerKey{}] = server
	docker := filepath.Join(env.WorkDir, ".docker")
	env.Setenv("CUE_REGISTRY", server.Host())
	env.Setenv("CUE_CACHE_DIR", filepath.Join(env.WorkDir, ".cue"))
	env.Setenv("CUE_CONFIG_DIR", filepath.Join(env.WorkDir, ".cue-config"))
	env.Setenv("DOCKER_CONFIG", docker)
	if kind.Password {
		login := base64.StdEncoding.EncodeToString([]byte(chartstest.Username + ":" + chartstest.Password))
		config := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, server.Host(), login)
		if err := os.Mkdir(docker, 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(docker, "config.json"), config, 0o666); err != nil {
			return err
		}
	}
	return setUpScript(env)
}

// publishModule is `publish DIR PATH@VERSION`, which does what `cue mod publish` does in DIR.
func publishModule(ts *testscript.TestScript, _ bool, args []string) {
	version := module.MustParseVersion(args[1])
	var archive bytes.Buffer
	ts.Check(modzip.CreateFromDir(&archive, version, ts.MkAbs(args[0])))
	var env []string
	for _, key := range []string{"CUE_REGISTRY", "CUE_CONFIG_DIR", "DOCKER_CONFIG"} {
		env = append(env, key+"="+ts.Getenv(key))
	}
	resolver, err := modconfig.NewResolver(&modconfig.Config{Env: env})
	ts.Check(err)
	client := modregistry.NewClientWithResolver(resolver)
	ts.Check(client.PutModule(context.Background(), version, bytes.NewReader(archive.Bytes()), int64(archive.Len())))
	chartServer(ts).Requests() // These requests are not platen's.
}

// breakModuleRegistry is `fault truncate|none`, for the downloads of modules.
func breakModuleRegistry(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "none" {
		chartServer(ts).Break(nil)
		return
	}
	chartServer(ts).Break(chartstest.OnArchives(chartstest.Truncate))
}
