package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"platen.dev/platen/internal/charts/chartstest"
)

// TestRemoteCharts runs each script against each kind of server. $REPO is the
// server's URL, which also replaces REPO in CUE files and Chart.yaml.
func TestRemoteCharts(t *testing.T) {
	for name, kind := range map[string]chartstest.Options{
		"repository":          {},
		"repository-password": {Password: true, ArchiveURL: func(s *chartstest.Server) string { return s.Repo() + "/" }},
		"registry":            {OCI: true},
		"registry-password":   {OCI: true, Password: true, Tokens: true},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "repository" {
				t.Skip("repeats the scripts with another server")
			}
			t.Parallel()
			params := scriptParams("testdata/script/charts/remote")
			params.UpdateScripts = false // the four runs would overwrite each other
			params.Setup = func(env *testscript.Env) error { return setUpChartServer(env, kind) }
			params.Condition = func(condition string) (bool, error) {
				if holds, known := map[string]bool{"oci": kind.OCI, "password": kind.Password}[condition]; known {
					return holds, nil
				}
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			maps.Copy(params.Cmds, map[string]func(*testscript.TestScript, bool, []string){
				"publish": publishChart, "fault": breakChartServer, "requested": chartServerWasAsked, "damage": damageFiles,
				"loggedin": chartServerGotLogin,
			})
			testscript.Run(t, params)
		})
	}
}

type chartServerKey struct{}

func chartServer(ts *testscript.TestScript) *chartstest.Server {
	return ts.Value(chartServerKey{}).(*chartstest.Server)
}

func setUpChartServer(env *testscript.Env, kind chartstest.Options) error {
	server := chartstest.Serve(kind)
	env.Defer(server.Close)
	env.Values[chartServerKey{}] = server
	env.Setenv("REPO", server.Repo())
	env.Setenv("SERVER", server.Host())
	access := "package platform\n\nrepositories: \"REPO\": {\n\tplainHTTP: " + strconv.FormatBool(kind.OCI) + "\n"
	if kind.Password {
		env.Setenv("CHARTS_USER", chartstest.Username)
		env.Setenv("CHARTS_PASSWORD", chartstest.Password)
		access += "\tusernameEnv: \"CHARTS_USER\"\n\tpasswordEnv: \"CHARTS_PASSWORD\"\n"
	}
	if err := os.WriteFile(filepath.Join(env.WorkDir, "platform", "access.cue"), []byte(access+"}\n"), 0o666); err != nil {
		return err
	}
	for _, pattern := range []string{"platform/*.cue", "components/*/*.cue", "components/*/*/Chart.yaml"} {
		names, _ := filepath.Glob(filepath.Join(env.WorkDir, pattern))
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err == nil {
				err = os.WriteFile(name, []byte(strings.ReplaceAll(string(text), "REPO", server.Repo())), 0o666)
			}
			if err != nil {
				return err
			}
		}
	}
	return setUpScript(env)
}

// publishChart is `publish NAME VERSION [FILE LINE]...`, or `publish NAME VERSION
// oversized`. It sets $DIGEST.
func publishChart(ts *testscript.TestScript, _ bool, args []string) {
	var archive []byte
	if files := slices.Clone(args[2:]); slices.Equal(files, []string{"oversized"}) {
		archive = chartstest.Zeros(args[0]+"/zeros", 1<<10)
	} else {
		for i := 1; i < len(files); i += 2 {
			files[i] += "\n"
		}
		archive = chartstest.Chart(args[0], args[1], files...)
	}
	chartServer(ts).Publish(args[0], args[1], archive)
	ts.Setenv("DIGEST", chartstest.Digest(archive))
}

// breakChartServer is `fault truncate|stall|none` or `fault STATUS [RETRY-AFTER]`,
// for the downloads of archives. After `fault once`, only the first fails.
func breakChartServer(ts *testscript.TestScript, _ bool, args []string) {
	times := 1000
	if args[0] == "once" {
		times, args = 1, args[1:]
	}
	var fault chartstest.Fault
	switch args[0] {
	case "none":
		times = 0
	case "truncate":
		fault = chartstest.Truncate
	case "stall":
		fault = chartstest.Stall
	default:
		code, err := strconv.Atoi(args[0])
		ts.Check(err)
		fault = chartstest.Status(code, strings.Join(args[1:], ""))
	}
	chartServer(ts).Break(chartstest.OnArchives(chartstest.Times(times, fault)))
}

// chartServerWasAsked is `requested`, which wants a request since it last ran.
func chartServerWasAsked(ts *testscript.TestScript, neg bool, _ []string) {
	if requests := chartServer(ts).Requests(); (len(requests) == 0) != neg {
		ts.Fatalf("requests: %v", requests)
	}
}

// chartServerGotLogin is `loggedin`, which wants credentials in one of the requests
// since it last ran. There must have been a request.
func chartServerGotLogin(ts *testscript.TestScript, neg bool, _ []string) {
	requests := chartServer(ts).Requests()
	gotLogin := slices.ContainsFunc(requests, func(r chartstest.Request) bool { return r.Authorization != "" })
	if len(requests) == 0 || gotLogin == neg {
		ts.Fatalf("requests: %v", requests)
	}
}

// damageFiles is `damage DIR`, which cuts the archives there in half.
func damageFiles(ts *testscript.TestScript, _ bool, args []string) {
	names, _ := filepath.Glob(filepath.Join(ts.MkAbs(args[0]), "*.tgz"))
	if len(names) == 0 {
		ts.Fatalf("%s has no archive", args[0])
	}
	for _, name := range names {
		ts.Check(os.Truncate(name, int64(len(ts.ReadFile(name))/2)))
	}
}
