package catalogue_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/scaffold/catalogue"
	"platen.dev/platen/internal/tree"
)

// module is not this repository's, so that every test depends on rewritten imports.
const module = "corp.test/infra/k8s"

func load(t testing.TB) catalogue.Catalogue {
	t.Helper()
	all, err := catalogue.Load()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// tryRender renders a platform in a repository to which the entries were added.
func tryRender(t testing.TB, entries []catalogue.Entry, platform string) (*render.Result, diag.List) {
	t.Helper()
	files := fstest.MapFS{
		"cue.mod/module.cue":    {Data: []byte(`module: "` + module + `@v2", language: version: "v0.16.0"`)},
		"platform/platform.cue": {Data: []byte("package platform\nclusters: [_]: kubeVersion: \"1.34\"\n" + platform)},
	}
	for _, folder := range catalogue.Folders(entries, module) {
		for _, file := range folder.Files {
			files[file.Path] = &fstest.MapFile{Data: file.Data}
		}
	}
	workspace, problems := render.Open(t.Context(), files, render.Options{NoCache: true, Offline: true})
	if workspace == nil {
		return nil, problems
	}
	return workspace.Render(t.Context(), render.Request{})
}

// objects are the objects of one cluster.
type objects []*manifest.Object

// mustRender renders a platform with the whole catalogue, and returns the objects by cluster.
func mustRender(t testing.TB, platform string) map[string]objects {
	t.Helper()
	result, problems := tryRender(t, load(t), platform)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	clusters := map[string]objects{}
	for _, name := range result.Files.Paths() {
		if path.Base(name) != tree.IndexName {
			cluster, _, _ := strings.Cut(name, "/")
			decoded, _ := manifest.Decode(name, result.Files[name])
			clusters[cluster] = append(clusters[cluster], decoded...)
		}
	}
	return clusters
}

func (all objects) ofKind(kind string) objects {
	var found objects
	for _, o := range all {
		if o.Kind() == kind {
			found = append(found, o)
		}
	}
	return found
}

// as converts the data at keys to an API type.
func as[T any](t testing.TB, data map[string]any, keys ...string) (value T) {
	t.Helper()
	text, err := json.Marshal(manifest.Dig(data, keys...))
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// everything has each workload of the catalogue, on a cluster of each mesh.
const everything = `
clusters: {none: {}, istio: {}, linkerd: {}}
clusters: [Name=_]: facts: {
	mesh: Name
	domain: "example.com"
	ingress: {namespace: "edge", issuer: "acme"}
	smtp: catcher: true
}
projects: [_]: {clusterSelector: {}, config: owners: ["team"]}
projects: [_]: components: [=~"^(web|api|worker)$"]: {path: "components/app", config: image: "app:1"}
projects: shop: components: {
	web: config: {ingress: {}, size: "large", replicas: 2, health: "/healthz"}
	api: config: {callers: ["web", "billing/worker", "job"], writableRoot: true, egress: cache: {namespace: "cache", ports: [6379]}}
	smtp: config: {from: "shop@example.com", senders: ["api"]}
	job: config: steps: {a: image: "tool:1", b: {image: "tool:1", after: ["a"]}}
}
projects: billing: components: {
	web: {}
	worker: config: {port: null, volumes: data: path: "/data", user: 1000}
	devbox: config: {image: "dev:1", keys: ["ssh-ed25519 AAAAexample"]}
}
projects: events: components: kafka: config: {topics: a: {}, users: api: read: ["a"]}
`
