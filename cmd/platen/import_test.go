package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/testscript"

	"platen.dev/platen/internal/charts/chartstest"
)

// bootstrapped is what `flux bootstrap` leaves in the folder of the cluster CLUSTER, without the controllers.
const bootstrapped = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, ref: {branch: main}, url: "https://git.example.com/fleet.git"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 10m, path: ./clusters/CLUSTER, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`

// TestImport runs each script in a repository that is no CUE module yet. Each folder in clusters/ is
// bootstrapped. @REPOSITORY@ and @REGISTRY@ stand for two chart servers, in files and in what `show` prints.
func TestImport(t *testing.T) {
	t.Parallel()
	params := scriptParams("testdata/import")
	params.Setup = setUpImport
	params.Condition = func(condition string) (bool, error) {
		if condition != "helmfile-with-helm-3" {
			return false, fmt.Errorf("unknown condition %q", condition)
		}
		_, err := exec.LookPath("helmfile")
		version, _ := exec.Command("helm", "version", "--short").Output()
		return err == nil && strings.HasPrefix(string(version), "v3."), nil
	}
	maps.Copy(params.Cmds, map[string]func(*testscript.TestScript, bool, []string){"publish": publishFolder, "show": showFiles})
	testscript.Run(t, params)
}

type importServers struct{ repository, registry *chartstest.Server }

func setUpImport(env *testscript.Env) error {
	servers := importServers{repository: chartstest.Serve(chartstest.Options{}), registry: chartstest.Serve(chartstest.Options{OCI: true})}
	env.Defer(servers.repository.Close)
	env.Defer(servers.registry.Close)
	env.Values[importServers{}] = servers
	clusters, _ := filepath.Glob(filepath.Join(env.WorkDir, "clusters", "*"))
	for _, dir := range clusters {
		if err := os.CopyFS(filepath.Join(dir, "flux-system"), fstest.MapFS{
			"kustomization.yaml": {Data: []byte("resources: [gotk-sync.yaml]\n")},
			"gotk-sync.yaml":     {Data: []byte(strings.ReplaceAll(bootstrapped, "CLUSTER", filepath.Base(dir)))},
		}); err != nil {
			return err
		}
	}
	addresses := strings.NewReplacer("@REPOSITORY@", servers.repository.Repo(), "@REGISTRY@", servers.registry.Repo())
	err := filepath.WalkDir(env.WorkDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), "want") {
			return err
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(name, []byte(addresses.Replace(string(text))), 0o666)
	})
	if err != nil {
		return err
	}
	if err := setUpScript(env); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(env.WorkDir, "platform", "platform.cue")); err == nil {
		return nil
	}
	return os.RemoveAll(filepath.Join(env.WorkDir, "cue.mod"))
}

// publishFolder is `publish DIR VERSION...`, which gives both servers the chart in that folder.
func publishFolder(ts *testscript.TestScript, _ bool, args []string) {
	servers := ts.Value(importServers{}).(importServers)
	name := filepath.Base(args[0])
	for _, version := range args[1:] {
		entries := map[string]string{}
		for _, file := range filesBelow(ts, args[0]) {
			entries[name+"/"+file] = ts.ReadFile(args[0] + "/" + file)
		}
		entries[name+"/Chart.yaml"] = chartstest.Metadata(name, version)
		archive := chartstest.Pack(entries)
		servers.repository.Publish(name, version, archive)
		servers.registry.Publish(name, version, archive)
	}
}

var versionSuffix = regexp.MustCompile(`([+_])[0-9a-f]{12}\b`)

// showFiles is `show PATTERN...`, which prints files without their headers, and with a name for each server and digest.
func showFiles(ts *testscript.TestScript, _ bool, args []string) {
	servers := ts.Value(importServers{}).(importServers)
	addresses := strings.NewReplacer(servers.repository.Repo(), "@REPOSITORY@", servers.registry.Repo(), "@REGISTRY@")
	for _, pattern := range args {
		names, _ := fs.Glob(os.DirFS(ts.MkAbs(".")), pattern)
		if len(names) == 0 {
			ts.Fatalf("no file matches %s", pattern)
		}
		for _, name := range names {
			text := versionSuffix.ReplaceAllString(addresses.Replace(ts.ReadFile(name)), "${1}DIGEST")
			fmt.Fprintf(ts.Stdout(), "== %s\n%s", name, generatedHeader.ReplaceAllString(text, ""))
		}
	}
}

var generatedHeader = regexp.MustCompile(`\A# Code generated.*\n(# .*\n)*`)
