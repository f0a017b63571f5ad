package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/cli"
	"platen.dev/platen/internal/test/offered"
)

// TestReleaseJSONIsOffered runs each command that prints JSON without a cluster.
// It compares exit statuses, keys and the types of values, but no wording.
func TestReleaseJSONIsOffered(t *testing.T) {
	forEachRelease(t, func(t *testing.T, store string) {
		_, w := cloneRelease(t, store)
		out := jsonOutputs{workCopy: w, lines: offered.Set{}}

		out.run("list", "list")
		out.run("list-clusters", "list --clusters")
		out.run("show", "show prod/banner --offline")
		out.run("render-clean", "render --offline")
		out.run("diff-clean", "diff --offline --exit-code")
		out.run("publish-unchanged", "publish --offline --push --branch deploy")

		registry := chartstest.Serve(chartstest.Options{OCI: true})
		defer registry.Close()
		out.run("publish-artifact", "publish dev --oci oci://"+registry.Host()+"/platform:dev")

		w.changeBanner()
		w.write("platform/changes.cue", `package platform

clusters: prod: components: barepod: disabled: true
clusters: prod: components: web: patches: image: {
	target: kind: "Deployment"
	json: [{op: "replace", path: "/spec/template/spec/containers/0/image", value: "example.com/web:2"}]
}
`)
		out.run("render-stale", "render --offline --check")
		out.run("diff-changed", "diff --offline --exit-code")
		w.commit()
		w.git("push")
		out.run("publish-changed", "publish --offline --push --branch deploy")
		w.git("switch", "--detach", "HEAD~")
		out.run("publish-late", "publish --offline --push --branch deploy")

		w.write("platform/changes.cue", "package platform\n\nclusters: prod: components: web: config: replcas: 2\n")
		out.run("render-failed", "render --offline")
		out.run("publish-failed", "publish --offline --allow-dirty")
		w.must(os.Remove(filepath.Join(w.dir, "platform", "changes.cue")))

		// The server of the stored chart is gone, so the component moves to one that is running.
		repository := chartstest.Serve(chartstest.Options{})
		defer repository.Close()
		repository.Publish("remote", "1.0.0", chartstest.Chart("remote", "1.0.0"))
		w.write("components/remote/remote.cue", fmt.Sprintf(`package remote

helm: remote: chart: {repo: %q, name: "remote", version: "1.0.0"}
`, repository.Repo()))
		// So are those of the git source and the URL, which a store has from v2 on.
		w.must(os.RemoveAll(filepath.Join(w.dir, "platform", "fetched.cue")))
		w.platen(0, "charts update")
		out.run("charts-outdated", "charts outdated")

		out.lines.WantAll(t, filepath.Join(store, "json.txt"))
	})
}

// jsonOutputs collects the shape of the JSON that commands print.
type jsonOutputs struct {
	*workCopy
	lines offered.Set
}

// run runs a command line, and lists its exit status and output under the name of the case.
func (o jsonOutputs) run(name, line string) {
	o.t.Helper()
	var stdout, stderr bytes.Buffer
	args := slices.Concat([]string{"-C", o.dir}, strings.Fields(line), []string{"--format", "json"})
	status := cli.Run(o.t.Context(), cli.Process{Args: args, Env: o.env, Stdout: &stdout, Stderr: &stderr})
	var value any
	if err := json.Unmarshal(stdout.Bytes(), &value); err != nil {
		o.t.Fatalf("platen %s: %v\n%s%s", line, err, &stdout, &stderr)
	}
	o.lines.Add(name, "exits", fmt.Sprint(status))
	o.add(name, "$", value)
}

func (o jsonOutputs) add(name, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		o.lines.Add(name, path, "object")
		for key, field := range value {
			o.add(name, path+"."+key, field)
		}
	case []any:
		o.lines.Add(name, path, "array")
		for _, item := range value {
			o.add(name, path+"[]", item)
		}
	default:
		o.lines.Add(name, path, fmt.Sprintf("%T", value))
		// Scripts branch on these values.
		isKeyword := path == "$.version" || path == "$.status" || path == "$.problems[].severity" || strings.HasSuffix(path, ".action")
		if isKeyword {
			o.lines.Add(name, path, "is", fmt.Sprint(value))
		}
	}
}
