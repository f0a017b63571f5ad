package chartstest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/yaml"
)

// The login that a server with Options.Password takes.
const (
	Username = "reader"
	Password = "s3cret-Passw0rd"
	// Token is the bearer token that it takes too.
	Token = "t0ken-Value"
)

// Options choose the kind of server.
type Options struct {
	// OCI makes it a registry, and not a Helm repository.
	OCI bool
	// Password makes it ask for Username and Password.
	Password bool
	// Tokens makes it trade the login for a token first, as most registries do.
	Tokens bool
	TLS    bool
	// ArchiveURL starts the URLs in an index. By default they are relative.
	ArchiveURL func(*Server) string
}

// Server is a Helm repository or an OCI registry on loopback.
type Server struct {
	*httptest.Server
	opts     Options
	registry http.Handler

	mu        sync.Mutex
	entries   map[string][]entry
	archives  map[string][]byte
	requests  []Request
	intercept Fault
}

type entry struct {
	APIVersion string   `json:"apiVersion"`
	Name       string   `json:"name"`
	Version    string   `json:"version"`
	Digest     string   `json:"digest"`
	URLs       []string `json:"urls"`
}

// Request is what a server was asked.
type Request struct{ Path, Authorization string }

// Fault answers in the place of the server's own handler, next.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Serve starts a server. The caller must close it.
func Serve(opts Options) *Server {
	quiet := log.New(io.Discard, "", 0)
	s := &Server{
		opts:     opts,
		registry: registry.New(registry.Logger(quiet)),
		entries:  map[string][]entry{},
		archives: map[string][]byte{},
	}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.handle))
	s.Config.ErrorLog = quiet
	if opts.TLS {
		s.StartTLS()
	} else {
		s.Start()
	}
	return s
}

// Host returns the address with its port.
func (s *Server) Host() string { return s.Listener.Addr().String() }

// Repo returns what a chart's repo is set to.
func (s *Server) Repo() string {
	if s.opts.OCI {
		return "oci://" + s.Host() + "/charts"
	}
	return s.URL + "/charts"
}

// CA returns the certificate of a server with TLS, as PEM.
func (s *Server) CA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// Digest returns the digest of an archive.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Publish adds a version, or replaces it.
func (s *Server) Publish(name, version string, archive []byte) {
	if s.opts.OCI {
		s.Push(name, strings.ReplaceAll(version, "+", "_"), "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
		return
	}
	s.Withdraw(name, version)
	file := name + "-" + version + ".tgz"
	prefix := ""
	if s.opts.ArchiveURL != nil {
		prefix = s.opts.ArchiveURL(s)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.archives[file] = archive
	s.entries[name] = append(s.entries[name], entry{
		APIVersion: "v2",
		Name:       name,
		Version:    version,
		Digest:     strings.TrimPrefix(Digest(archive), "sha256:"),
		URLs:       []string{prefix + file},
	})
}

// Withdraw removes a version.
func (s *Server) Withdraw(name, version string) {
	if s.opts.OCI {
		s.call(http.MethodDelete, name, "/manifests/"+version, nil)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[name] = slices.DeleteFunc(s.entries[name], func(e entry) bool { return e.Version == version })
}

// Push stores an artifact with one layer in a registry.
func (s *Server) Push(name, tag, layerType string, layer []byte) {
	blob := func(mediaType string, data []byte) map[string]any {
		s.call(http.MethodPost, name, "/blobs/uploads/?digest="+Digest(data), data)
		return map[string]any{"mediaType": mediaType, "digest": Digest(data), "size": len(data)}
	}
	manifest, err := json.Marshal(map[string]any{
		"schemaVersion": 2,
		"config":        blob("application/vnd.cncf.helm.config.v1+json", fmt.Appendf(nil, `{"name":%q,"version":%q}`, name, tag)),
		"layers":        []any{blob(layerType, layer)},
	})
	must(err)
	s.call(http.MethodPut, name, "/manifests/"+tag, manifest)
}

// call goes straight to the registry's handler, so no login or fault applies.
func (s *Server) call(method, name, path string, body []byte) {
	request := httptest.NewRequest(method, "/v2/charts/"+name+path, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
	response := httptest.NewRecorder()
	s.registry.ServeHTTP(response, request)
	if response.Code >= 300 {
		must(fmt.Errorf("%s %s: %d %s", method, path, response.Code, response.Body))
	}
}

// Break makes fault answer the requests that pass the login. nil removes the fault.
func (s *Server) Break(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = fault
}

// Requests returns what the server was asked since the last call.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.URL.Path, r.Header.Get("Authorization")})
	fault := s.intercept
	s.mu.Unlock()
	user, password, _ := r.BasicAuth()
	hasRightLogin := user == Username && password == Password
	loggedIn := hasRightLogin || !s.opts.Password
	hasToken := r.Header.Get("Authorization") == "Bearer "+Token
	needsToken := s.opts.Tokens || !loggedIn
	switch {
	case r.URL.Path == "/token" && loggedIn:
		fmt.Fprintf(w, `{"token":%q}`, Token)
	case needsToken && !hasToken:
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		if s.opts.Tokens {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="charts"`, s.URL))
		}
		// Some real servers echo the password. Tests check that platen does not show it.
		http.Error(w, fmt.Sprintf(`{"errors":[{"code":"UNAUTHORIZED","message":%q}]}`, password), http.StatusUnauthorized)
	case fault != nil:
		fault(w, r, http.HandlerFunc(s.serve))
	default:
		s.serve(w, r)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if s.opts.OCI {
		s.registry.ServeHTTP(w, r)
		return
	}
	s.mu.Lock()
	data, found := s.archives[strings.TrimPrefix(r.URL.Path, "/charts/")]
	if r.URL.Path == "/charts/index.yaml" {
		data, _ = yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": s.entries, "generated": "2020-01-01T00:00:00Z"})
		found = true
	}
	s.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(data)
}
