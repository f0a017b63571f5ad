package charts

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

// world is a server, a user's repository and a machine.
type world struct {
	*testing.T
	*chartstest.Server
	kind   chartstest.Options
	files  repository
	env    map[string]string
	opts   Options
	access spec.RepositoryAccess
}

func newWorld(t *testing.T, kind chartstest.Options) *world {
	w := &world{T: t, Server: chartstest.Serve(kind), kind: kind, files: repository{}, env: map[string]string{}}
	t.Cleanup(w.Close)
	w.opts.CacheDir = t.TempDir()
	w.access.PlainHTTP = kind.OCI && !kind.TLS
	if kind.Password {
		w.access.UsernameEnv, w.access.PasswordEnv = "USER", "PASSWORD"
		w.env["USER"], w.env["PASSWORD"] = chartstest.Username, chartstest.Password+"\n"
	}
	w.publish("web", "1.0.0")
	return w
}

// everywhere runs a test against each kind of server.
func everywhere(t *testing.T, test func(*world)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, kind := range map[string]chartstest.Options{
		"repository":          {},
		"repository+password": {Password: true},
		"registry":            {OCI: true},
		"registry+password":   {OCI: true, Password: true},
		"registry+tokens":     {OCI: true, Password: true, Tokens: true},
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(newWorld(t, kind)) }) })
	}
	running.Wait()
}

func (w *world) publish(name, version string, files ...string) (digest string) {
	archive := chartstest.Chart(name, version, files...)
	w.Publish(name, version, archive)
	return chartstest.Digest(archive)
}

func (w *world) ref(name, version string) spec.Chart {
	return spec.Chart{Repo: w.Repo(), Name: name, Version: spec.Text{Value: version, Position: line(5)}, Access: w.access, Position: line(3)}
}

func (w *world) open() *Store {
	w.Helper()
	opts := w.opts
	opts.Files, opts.Getenv = w.files.sources(), func(name string) string { return w.env[name] }
	store, problems := Open(opts)
	wantProblems(w.T, problems, "")
	return store
}

func (w *world) coldCache() { w.opts.CacheDir = w.TempDir() }

// render loads the charts in one run and, if all is well, saves the lock.
func (w *world) render(refs ...spec.Chart) (charts []*Chart, problems diag.List) {
	store := w.open()
	store.Prefetch(w.Context(), refs)
	for _, ref := range refs {
		chart, found := store.Load(w.Context(), store.opts.Files, ref)
		charts, problems = append(charts, chart), append(problems, found...)
	}
	if data, changed := store.Lock(true); changed && !problems.HasErrors() {
		w.files[LockFile] = string(data)
	}
	return charts, problems
}

func (w *world) resolves(ref spec.Chart, want ...string) *Chart {
	w.Helper()
	charts, problems := w.render(ref)
	wantProblems(w.T, problems, "")
	var got []string
	for _, pin := range charts[0].Pins {
		got = append(got, pin.Resolved)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("resolved to %v, want %v", got, want)
	}
	return charts[0]
}

// fails wants one problem, which holds every fragment and no credential.
func (w *world) fails(ref spec.Chart, fragments ...string) {
	w.Helper()
	_, problems := w.render(ref)
	w.wantOne(problems, fragments...)
}

func (w *world) wantOne(problems diag.List, fragments ...string) {
	w.Helper()
	text := strings.ReplaceAll(problems.Error(), w.Repo(), "REPO")
	for _, fragment := range fragments {
		if len(problems) != 1 || !strings.Contains(text, fragment) {
			w.Fatalf("problems:\n%s\nwant one with: %s", text, fragment)
		}
	}
	for _, secret := range []string{chartstest.Password, chartstest.Token, "s1gnature"} {
		if strings.Contains(text+w.files[LockFile], secret) {
			w.Fatalf("a credential is shown:\n%s", text)
		}
	}
}

func (w *world) count(match func(path string) bool) int {
	return len(slices.DeleteFunc(w.Requests(), func(r chartstest.Request) bool { return !match(r.Path) }))
}

func (w *world) wantNoRequests() {
	w.Helper()
	if requests := w.Requests(); len(requests) > 0 {
		w.Fatalf("requests: %v", requests)
	}
}
