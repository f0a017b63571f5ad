package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/registry/artifact"
)

const ociSource = "package platform\nflux: sourceRef: {kind: \"OCIRepository\", name: \"flux-system\"}\n"

// ociRegistry is a registry on loopback with one artifact.
type ociRegistry struct {
	*chartstest.Server
	t *testing.T
}

func newOCIRegistry(t *testing.T, opts chartstest.Options) ociRegistry {
	opts.OCI = true
	r := ociRegistry{Server: chartstest.Serve(opts), t: t}
	t.Cleanup(r.Close)
	return r
}

func (r ociRegistry) publish() string { return "publish prod --oci oci://" + r.Host() + "/platform:v1" }

func (r ociRegistry) get(path string) []byte {
	r.t.Helper()
	request, _ := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.URL+"/v2/platform/"+path, nil)
	request.Header.Set("Authorization", "Bearer "+chartstest.Token)
	response, err := r.Client().Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		r.t.Fatalf("%s: %s", path, data)
	}
	return data
}

type pulledArtifact struct {
	Config      struct{ MediaType string }
	Layers      []struct{ MediaType, Digest string }
	Annotations map[string]string
	files       map[string][]byte
}

func (r ociRegistry) pull() (pulled pulledArtifact) {
	r.t.Helper()
	err := json.Unmarshal(r.get("manifests/v1"), &pulled)
	if err == nil {
		pulled.files, err = artifact.Unpack(r.get("blobs/" + pulled.Layers[0].Digest))
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return pulled
}

func (r ociRegistry) wantColour(colour string) {
	r.t.Helper()
	if text := r.pull().files["rendered/prod/components/web/configmap_settings.yaml"]; !strings.HasSuffix(string(text), "colour: "+colour+"\n") {
		r.t.Errorf("the artifact is not %s:\n%s", colour, text)
	}
}

func TestArtifactIsReproducibleAndSaysWhereItIsFrom(t *testing.T) {
	t.Parallel()
	f, r := newForge(t), newOCIRegistry(t, chartstest.Options{})
	f.merge("platform/platform.cue", colourPlatform("red", "dev", "prod"))
	f.merge("platform/flux.cue", ociSource+"flux: path: \"./deploy\"\n")
	commit := f.merge("rendered/prod/flux/flux-system/gotk-sync.yaml", "kind: OCIRepository\n")
	w := f.clone()
	w.git("remote", "set-url", "origin", strings.Replace(f.url, "//", "//ci:"+forgeToken+"@", 1))
	planned := w.platen(0, r.publish()+" --dry-run", "would push ")
	pushed := w.platen(0, r.publish(), strings.Replace(planned, "would push", "pushed", 1))
	if digest := chartstest.Digest(r.get("manifests/v1")); !strings.HasSuffix(pushed, digest+"\n") || w.git("status", "--porcelain") != "" {
		t.Errorf("the registry has %s after %s", digest, pushed)
	}
	f.clone("--config", "core.autocrlf=true").platen(0, r.publish()+" -j 1", "is up to date")

	got := r.pull()
	w.env = append(w.env, "TZ=UTC")
	if diff := cmp.Diff(map[string]string{
		"org.opencontainers.image.source":   f.url,
		"org.opencontainers.image.revision": "main@sha1:" + commit,
		"org.opencontainers.image.created":  w.git("log", "-1", "--format=%cd", "--date=format-local:%Y-%m-%dT%H:%M:%SZ"),
	}, got.Annotations); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{
		"application/vnd.cncf.flux.config.v1+json", "application/vnd.cncf.flux.content.v1.tar+gzip",
		"deploy/prod/components/namespaces/kustomization.yaml", "deploy/prod/components/namespaces/namespace_web.yaml",
		"deploy/prod/components/web/configmap_settings.yaml", "deploy/prod/components/web/kustomization.yaml",
		"deploy/prod/flux/flux-system/gotk-sync.yaml",
		"deploy/prod/flux/kustomization_namespaces.yaml", "deploy/prod/flux/kustomization_web.yaml",
	}, append([]string{got.Config.MediaType, got.Layers[0].MediaType}, slices.Sorted(maps.Keys(got.files))...)); diff != "" {
		t.Error(diff)
	}
}

func TestArtifactGuards(t *testing.T) {
	t.Parallel()
	f, r := newForge(t), newOCIRegistry(t, chartstest.Options{})
	w := f.clone()
	w.platen(2, r.publish()+" --strict", "flux.sourceRef is not an OCIRepository")
	w.write("platform/flux.cue", ociSource)
	w.platen(2, r.publish(), "sources have uncommitted changes: platform/flux.cue")
	w.platen(0, r.publish()+" --allow-dirty", "pushed")
	if r.pull().Annotations["dev.platen.source.dirty"] != "true" {
		t.Error("the artifact does not say that it is dirty")
	}

	late := f.job(f.mergeColour("blue"))
	f.job(f.mergeColour("green")).platen(0, r.publish()+" --source-branch main", "pushed")
	late.platen(0, r.publish()+" --source-branch main", "published nothing")
	r.wantColour("green")

	// A frozen instance holds what the registry has, and not some older rendered/.
	w.platen(0, "render")
	w.write("platform/frozen.cue", "package platform\nclusters: prod: components: web: frozen: true\n")
	w.platen(0, r.publish()+" --allow-dirty", "pushed")
	r.wantColour("green")
}

func TestFilesThatAnArtifactCarriesAreSources(t *testing.T) {
	t.Parallel()
	const sync, settings = "rendered/prod/flux/flux-system/gotk-sync.yaml", "rendered/prod/components/web/configmap_settings.yaml"
	f, r := newForge(t), newOCIRegistry(t, chartstest.Options{})
	f.merge(".gitignore", "*.plain.yaml\n")
	late := f.job(f.merge(sync, "kind: OCIRepository\n"))
	w := f.job(f.merge(sync, "kind: OCIRepository # upgraded\n"))
	late.platen(0, r.publish()+" --source-branch main", "published nothing", "newer source changes ("+sync+")")

	w.must(os.RemoveAll(filepath.Join(w.dir, "rendered")))
	w.platen(2, r.publish(), "sources have uncommitted changes: "+sync)
	w.git("restore", ".")
	w.write("rendered/prod/flux/flux-system/key.plain.yaml", "kind: Secret\n")
	w.platen(2, r.publish(), "sources have uncommitted changes: rendered/prod/flux/flux-system/key.plain.yaml")
	w.git("clean", "-fx")

	// A rendered file without its header does not take the place of the render.
	w.platen(0, "render")
	w.write(settings, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: web}\ndata:\n  colour: grey\n")
	w.commit()
	w.platen(0, r.publish(), "pushed")
	r.wantColour("red")
}

func TestNewerArtifactWinsWithTheSameSources(t *testing.T) {
	t.Parallel()
	f, r := newForge(t), newOCIRegistry(t, chartstest.Options{})
	late := f.job(f.merge("platform/platform.cue", `package platform
clusters: prod: {kubeVersion: "1.34", components: web: config: colour: _colour}
_colour: string @tag(colour)
`))
	newer, publish := f.merge("pipeline.yaml", "passes another -t"), r.publish()+" --source-branch main"
	f.job(newer).platen(0, publish+" -t colour=green", "pushed")
	late.platen(0, publish+" -t colour=blue", "published nothing: the artifact was published from "+newer[:7]+", which is newer")
	r.wantColour("green")
	late.platen(0, publish+" -t colour=blue --allow-older", "pushed")
	r.wantColour("blue")
}

func TestArtifactLogin(t *testing.T) {
	t.Parallel()
	r, w := newOCIRegistry(t, chartstest.Options{Password: true, Tokens: true, TLS: true}), newWorkCopy(t, ".")
	w.write("cue.mod/module.cue", "module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n")
	w.write("components/web/web.cue", colourComponent)
	w.write("platform/platform.cue", colourPlatform("red", "prod"))
	w.platen(2, r.publish(), "set caFile")
	w.write("ca.pem", r.CA())
	w.write("platform/flux.cue", ociSource+fmt.Sprintf("repositories: \"oci://%s\": caFile: \"ca.pem\"\n", r.Host()))
	w.platen(2, r.publish(), "401 Unauthorized", "docker login "+r.Host())
	w.env = append(w.env, "DOCKER_CONFIG="+filepath.Join(w.dir, "docker"))
	logIn := func(password string) {
		login := base64.StdEncoding.EncodeToString([]byte(chartstest.Username + ":" + password))
		w.write("docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.Host(), login))
	}
	logIn("wr0ng-Value")
	if out := w.platen(2, r.publish(), "refused the credentials from Docker's configuration"); strings.Contains(out, "wr0ng") {
		t.Error(out)
	}
	logIn(chartstest.Password)
	r.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			http.Error(w, "read only", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	w.platen(2, r.publish(), "cannot push oci://"+r.Host()+"/platform:v1: 403 Forbidden")
	r.Break(nil)
	w.platen(0, r.publish(), "pushed")
	r.wantColour("red")
}

func TestArtifactFollowsSaves(t *testing.T) {
	t.Parallel()
	r, w := newOCIRegistry(t, chartstest.Options{}), newForge(t).author
	cmd := w.command("platen", strings.Fields(r.publish()+" --watch")...)
	out, err := cmd.StdoutPipe()
	w.must(err)
	cmd.Stderr = cmd.Stdout
	w.must(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	await := func(text string) {
		t.Helper()
		for !lines.Scan() || !strings.Contains(lines.Text(), text) {
			if lines.Err() != nil || lines.Text() == "" {
				t.Fatalf("platen ended before it said %q", text)
			}
		}
	}
	await("pushed")
	w.write("platform/platform.cue", "package platform\nclusters: {")
	await("platform/platform.cue:2")
	r.wantColour("red")
	w.write("platform/platform.cue", colourPlatform("blue", "prod"))
	await("pushed")
	r.wantColour("blue")
}
