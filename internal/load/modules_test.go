package load

import (
	"archive/zip"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"cuelang.org/go/mod/modcache"
	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modregistry"
	"cuelang.org/go/mod/module"
	ociserver "github.com/google/go-containerregistry/pkg/registry"

	"platen.dev/platen/internal/source"
)

func publishModule(t *testing.T, env []string, version string, files map[string]string) {
	t.Helper()
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	for name, text := range files {
		file, _ := packer.Create(name)
		_, _ = io.WriteString(file, text)
	}
	_ = packer.Close()
	resolver, err := modconfig.NewResolver(&modconfig.Config{Env: env})
	if err == nil {
		err = modregistry.NewClientWithResolver(resolver).
			PutModule(t.Context(), module.MustParseVersion(version), bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestDependenciesComeFromTheRegistryOnce(t *testing.T) {
	server := httptest.NewServer(ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	cache := t.TempDir()
	t.Cleanup(func() { _ = modcache.RemoveAll(cache) })
	env := []string{"CUE_REGISTRY=" + server.Listener.Addr().String(), "CUE_CACHE_DIR=" + cache, "CUE_CONFIG_DIR=" + t.TempDir(), "DOCKER_CONFIG=" + t.TempDir()}
	const language = "language: version: \"v0.16.0\"\n"
	publishModule(t, env, "example.org/fleet@v0.1.0", map[string]string{
		"cue.mod/module.cue":   "module: \"example.org/fleet@v0\"\n" + language,
		"fleet.cue":            "package fleet\nimport (\"example.org/fleet/versions\", \"platen.dev/platen\")\ncluster: platen.#Cluster & {kubeVersion: versions.current}\n",
		"versions/a.cue":       "@extern(embed)\npackage versions\ncurrent: _ @embed(file=current.txt,type=text)\n",
		"versions/current.txt": "1.33",
	})
	repository := fstest.MapFS{
		"cue.mod/module.cue":    {Data: []byte("module: \"example.com/test@v0\"\n" + language + "deps: \"example.org/fleet@v0\": {v: \"v0.1.0\", default: true}\n")},
		"platform/platform.cue": {Data: []byte("package platform\nimport \"example.org/fleet\"\nclusters: dev: fleet.cluster\n")},
	}
	version := func(offline bool) string {
		platform, problems := New(t.Context(), Options{Env: env, Offline: offline}).Platform(source.New(repository))
		if platform == nil {
			return problems.Error()
		}
		return platform.Clusters[0].KubeVersion.Text
	}
	if got := version(true); !strings.Contains(got, "--offline forbids") {
		t.Errorf("offline with a cold cache: %s", got)
	}
	if got := version(false); got != "1.33" {
		t.Errorf("online: %s", got)
	}
	server.Close()
	if got := version(true); got != "1.33" {
		t.Errorf("offline with a warm cache: %s", got)
	}
}
