package charts

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

// saveAtHome writes a file below a home folder that the world's user gets.
func (w *world) saveAtHome(name, text string) string {
	if w.env["HOME"] == "" {
		w.env["HOME"] = w.TempDir()
		w.env["XDG_CONFIG_HOME"] = filepath.Join(w.env["HOME"], ".config")
	}
	path := filepath.Join(w.env["HOME"], name)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
		w.Fatal("cannot write", path)
	}
	return path
}

func dockerConfig(host, password string) string {
	return fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte(chartstest.Username+":"+password)))
}

func TestUnauthorized(t *testing.T) {
	everywhere(t, func(w *world) {
		ref := w.ref("web", "1.0.0")
		if !w.kind.Password {
			w.Break(chartstest.Status(401, ""))
			w.fails(ref, "401 Unauthorized", "no credentials were sent; run `helm re")
			return
		}
		w.env["PASSWORD"] = chartstest.Password + "-wrong"
		w.fails(ref, "401 Unauthorized", "hint: the server refused the credentials from $USER and $PASSWORD")
		delete(w.env, "PASSWORD")
		w.fails(ref, "401 Unauthorized", "hint: no credentials were sent: $PASSWORD is not set")
		ref.Access.UsernameEnv, ref.Access.PasswordEnv = "", ""
		w.fails(ref, "401 Unauthorized", "or set usernameEnv and passwordEnv")
	})
}

func TestBearerToken(t *testing.T) {
	for _, oci := range []bool{false, true} {
		w := newWorld(t, chartstest.Options{OCI: oci, Password: true, Tokens: true})
		w.access.UsernameEnv, w.env["PASSWORD"] = "", chartstest.Token
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")
	}
}

func TestPlatformRepositories(t *testing.T) {
	w := newWorld(t, chartstest.Options{Password: true})
	right, wrong := w.access, spec.RepositoryAccess{UsernameEnv: "USER", PasswordEnv: "USER"}
	w.access = spec.RepositoryAccess{}
	w.opts.Repositories = map[string]spec.RepositoryAccess{w.URL[:len(w.URL)-1]: right, w.URL + "/cha": right}
	w.fails(w.ref("web", "1.0.0"), "no credentials were sent")
	w.opts.Repositories = map[string]spec.RepositoryAccess{w.URL: wrong, w.Repo() + "/": right}
	w.resolves(w.ref("web", "1.0.0"), "1.0.0")
	w.opts.Repositories, w.access = map[string]spec.RepositoryAccess{w.Repo(): wrong}, right
	w.resolves(w.ref("web", "^1"), "1.0.0")
}

func TestHelmRepositoriesFile(t *testing.T) {
	w := newWorld(t, chartstest.Options{Password: true, TLS: true})
	delete(w.env, "PASSWORD") // as on a laptop, where only CI has the variable
	w.saveAtHome(".config/helm/repositories.yaml", fmt.Sprintf("repositories:\n- {name: ours, url: %s/, username: %s, password: %s, caFile: %q}\n",
		w.Repo(), chartstest.Username, chartstest.Password, w.saveAtHome("ca.pem", w.CA())))
	w.resolves(w.ref("web", "1.0.0"), "1.0.0")
	if ref, err := w.open().Reference(t.Context(), "ours/web", spec.RepositoryAccess{}); err != nil || ref.Repo != w.Repo() || ref.Version.Value != "1.0.0" {
		t.Error(ref, err)
	}

	w = newWorld(t, chartstest.Options{Password: true})
	w.access = spec.RepositoryAccess{}
	w.saveAtHome(".config/helm/repositories.yaml", "repositories: "+chartstest.Password)
	w.fails(w.ref("web", "1.0.0"), "no credentials were sent: Helm's repositories.yaml cannot be read")
}

func TestRegistryConfigFiles(t *testing.T) {
	for _, file := range []string{".config/helm/registry/config.json", ".docker/config.json"} {
		w := newWorld(t, chartstest.Options{OCI: true, Password: true, Tokens: true})
		w.access = spec.RepositoryAccess{PlainHTTP: true}
		w.saveAtHome(file, dockerConfig(w.Host(), chartstest.Password+"-old"))
		w.fails(w.ref("web", "1.0.0"), "the server refused the credentials from", "configuration")
		w.saveAtHome(file, dockerConfig(w.Host(), chartstest.Password))
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")
	}
}

func TestCredentialHelper(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	w := newWorld(t, chartstest.Options{OCI: true, Password: true, Tokens: true})
	w.access = spec.RepositoryAccess{PlainHTTP: true}
	w.saveAtHome(".docker/config.json", fmt.Sprintf(`{"credHelpers":{%q:"test"}}`, w.Host()))
	helper := w.saveAtHome("bin/docker-credential-test", "#!/bin/sh\necho "+chartstest.Password+"; exit 1\n")
	t.Setenv("PATH", filepath.Dir(helper))
	w.fails(w.ref("web", "1.0.0"), "credential helper for "+w.Host()+" in Docker's configuration failed")

	w.saveAtHome("bin/docker-credential-test", fmt.Sprintf("#!/bin/sh\necho >> \"$0.calls\"\necho '{\"Username\":%q,\"Secret\":%q}'\n", chartstest.Username, chartstest.Password))
	w.publish("db", "1.0.0")
	for range 2 {
		_, problems := w.render(w.ref("web", "1.0.0"), w.ref("db", "1.0.0"))
		wantProblems(t, problems, "")
	}
	if calls, _ := os.ReadFile(helper + ".calls"); len(calls) != 1 {
		t.Errorf("the helper ran %d times", len(calls))
	}

	public := newWorld(t, chartstest.Options{OCI: true, Tokens: true})
	public.saveAtHome(".docker/config.json", `{"credsStore":"not-installed"}`)
	public.resolves(public.ref("web", "1.0.0"), "1.0.0")
}

func (w *world) wantOnlyAnonymousRequests() {
	w.Helper()
	requests := w.Requests()
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r chartstest.Request) bool { return r.Authorization != "" }) {
		w.Fatalf("requests: %v", requests)
	}
}

// The other server differs only in its port, to which net/http would send credentials.
func TestCredentialsStayWithTheirHost(t *testing.T) {
	everywhere(t, func(w *world) {
		other := newWorld(w.T, chartstest.Options{OCI: w.kind.OCI})
		w.Break(chartstest.OnArchives(chartstest.Redirect(other.URL)))
		other.Break(chartstest.Times(1, chartstest.Redirect(other.URL)))
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")
		other.wantOnlyAnonymousRequests()

		w.coldCache()
		other.Break(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
			rw.Header().Set("WWW-Authenticate", `Bearer realm="`+other.URL+`/token"`)
			rw.WriteHeader(http.StatusUnauthorized)
		})
		w.fails(w.ref("web", "1.0.0"), "401 Unauthorized")
		other.wantOnlyAnonymousRequests()

		other.Break(chartstest.Redirect(other.URL))
		w.fails(w.ref("web", "1.0.0"), "it redirects in a loop")
	})
}

func TestIndexPointsToAnotherHost(t *testing.T) {
	other := newWorld(t, chartstest.Options{Password: true})
	w := newWorld(t, chartstest.Options{Password: true, ArchiveURL: func(*chartstest.Server) string { return other.Repo() + "/" }})
	w.fails(w.ref("web", "1.0.0"), "the request went to "+other.Host()+", and credentials are sent only to "+w.Host())
	other.wantOnlyAnonymousRequests()
	w.saveAtHome(".config/helm/repositories.yaml", "repositories:\n- {url: "+w.Repo()+", pass_credentials_all: true}\n")
	// Helm's setting does not lift the ties of the variables.
	ties := func(hosts string) string { return "USER=" + hosts + " PASSWORD=" + hosts }
	w.env[credential.HostsVariable] = ties(w.URL)
	w.fails(w.ref("web", "1.0.0"), "the request went to "+other.Host())
	other.wantOnlyAnonymousRequests()
	w.env[credential.HostsVariable] = ties(w.URL + "," + other.URL)
	w.resolves(w.ref("web", "1.0.0"), "1.0.0")
	delete(w.env, credential.HostsVariable)
	w.coldCache()
	w.resolves(w.ref("web", "1.0.0"), "1.0.0")
}

func TestTLS(t *testing.T) {
	for _, oci := range []bool{false, true} {
		w := newWorld(t, chartstest.Options{OCI: oci, TLS: true})
		w.fails(w.ref("web", "1.0.0"), "certificate", "hint: to trust a private certificate authority, set caFile")
		w.access.CAFile = "ca.pem"
		w.fails(w.ref("web", "1.0.0"), "cannot read caFile: ca.pem does not exist")
		w.files["ca.pem"] = "text"
		w.fails(w.ref("web", "1.0.0"), "the caFile ca.pem holds no PEM certificate")
		w.files["ca.pem"] = w.CA()
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")

		plain := newWorld(t, chartstest.Options{OCI: oci})
		w.Break(chartstest.Redirect(plain.URL))
		w.fails(w.ref("web", "^1"), "it redirects from HTTPS to plain HTTP")
		plain.wantNoRequests()
	}
	w := newWorld(t, chartstest.Options{OCI: true})
	w.access.PlainHTTP = false
	w.fails(w.ref("web", "1.0.0"), "the server does not speak TLS\n  hint: for a registry without TLS, set plainHTTP: true")
}

func TestCredentialsInTheURL(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	for _, repo := range []string{"http://me:" + chartstest.Password + "@" + w.Host(), w.Repo() + "?key=" + chartstest.Password} {
		ref := w.ref("web", "1.0.0")
		ref.Repo = repo
		w.fails(ref, "the repository's URL has a user, a password or a query")
	}
	for _, name := range []string{"web", "web@1.0.0"} {
		_, err := w.open().Reference(t.Context(), w.Repo()+"/"+name+"?key="+chartstest.Password, spec.RepositoryAccess{})
		w.wantOne(diag.From(err, diag.Position{}), "the chart's URL has a query")
	}
	w.wantNoRequests()
}
