package registry

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"sigs.k8s.io/yaml"

	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/spec"
)

// helperTimeout bounds a credential helper, and leaves the user time to unlock a keychain.
const helperTimeout = time.Minute

// login is a credential, or the lack of one. A source of credentials that fails
// is skipped, because the chart may be public. If the server then refuses the
// request, the hint names the skipped source.
type login struct {
	credential auth.Credential
	// source says where the credential is from, and is empty if there is none.
	source string
	// skipped says which source could not be used.
	skipped string
}

// or returns l if it has a credential, and otherwise the login that next finds.
func (l login) or(next func() login) login {
	if l.source != "" {
		return l
	}
	other := next()
	other.skipped = cmp.Or(l.skipped, other.skipped)
	return other
}

// authorize adds the credential to a request.
func (l login) authorize(request *http.Request) {
	sent := l.credential
	switch {
	case sent.AccessToken != "":
		request.Header.Set("Authorization", "Bearer "+sent.AccessToken)
	case sent.Password != "":
		request.SetBasicAuth(sent.Username, sent.Password)
	}
}

// hint says what to do when the server refuses a request. command is the
// command line that would log in.
func (l login) hint(command string, names spec.AccessNames) string {
	switch {
	case l.source != "" && l.skipped != "":
		return "the server refused the credentials from " + l.source + "; " + l.skipped
	case l.source != "":
		return "the server refused the credentials from " + l.source
	case l.skipped != "":
		return "no credentials were sent: " + l.skipped
	}
	return "no credentials were sent; run `" + command + "`, or set " + names.Credentials()
}

// environmentLogin reads the variables that access names, for requests to server.
// A password without a user name is a bearer token.
func (c *Client) environmentLogin(access spec.RepositoryAccess, server *url.URL) login {
	if access.PasswordEnv == "" {
		return login{}
	}
	password, passwordErr := credential.Read(c.opts.Getenv, access.PasswordEnv, server)
	if access.UsernameEnv == "" {
		if passwordErr != nil {
			return login{skipped: passwordErr.Error()}
		}
		return login{credential: auth.Credential{AccessToken: password}, source: "$" + access.PasswordEnv}
	}
	username, usernameErr := credential.Read(c.opts.Getenv, access.UsernameEnv, server)
	if err := cmp.Or(usernameErr, passwordErr); err != nil {
		return login{skipped: err.Error()}
	}
	return login{
		credential: auth.Credential{Username: username, Password: password},
		source:     "$" + access.UsernameEnv + " and $" + access.PasswordEnv,
	}
}

// registryLogin looks where `helm registry login` and `docker login` write.
func (c *Client) registryLogin(ctx context.Context, host string) login {
	return c.logins.Do(host, func() login {
		helmFile := cmp.Or(c.opts.Getenv("HELM_REGISTRY_CONFIG"), below(c.helmHome(), "registry", "config.json"))
		dockerDir := cmp.Or(c.opts.Getenv("DOCKER_CONFIG"), below(c.home(), ".docker"))
		fromDocker := func() login {
			return storedLogin(ctx, below(dockerDir, "config.json"), "Docker's configuration", host)
		}
		return storedLogin(ctx, helmFile, "Helm's registry configuration", host).or(fromDocker)
	})
}

// storedLogin looks host up in the Docker-style configuration at path. The
// library's errors are not passed on, because they quote the file and the
// credential helper's output, and both can hold secrets.
func storedLogin(ctx context.Context, path, source, host string) login {
	if path == "" {
		return login{}
	}
	store, err := credentials.NewStore(path, credentials.StoreOptions{})
	if err != nil {
		return login{skipped: source + " cannot be read"}
	}
	ctx, stop := context.WithTimeout(ctx, helperTimeout)
	defer stop()
	stored, err := credentials.Credential(store)(ctx, host)
	switch {
	case err != nil:
		return login{skipped: "the entry or credential helper for " + host + " in " + source + " failed"}
	case stored == auth.EmptyCredential:
		return login{}
	}
	return login{credential: stored, source: source}
}

// helmEntry is what `helm repo add` saves.
type helmEntry struct {
	Name                  string `json:"name"`
	URL                   string `json:"url"`
	Username              string `json:"username"`
	Password              string `json:"password"`
	CertFile              string `json:"certFile"`
	KeyFile               string `json:"keyFile"`
	CAFile                string `json:"caFile"`
	InsecureSkipTLSVerify bool   `json:"insecure_skip_tls_verify"`
	PassCredentialsAll    bool   `json:"pass_credentials_all"`
}

// helmEntries reads Helm's repositories.yaml. A missing file counts as readable.
func (c *Client) helmEntries() (entries []helmEntry, readable bool) {
	path := cmp.Or(c.opts.Getenv("HELM_REPOSITORY_CONFIG"), below(c.helmHome(), "repositories.yaml"))
	text, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, true
	}
	var file struct {
		Repositories []helmEntry `json:"repositories"`
	}
	readable = err == nil && yaml.Unmarshal(text, &file) == nil
	return file.Repositories, readable
}

// helmLogin returns Helm's entry for a URL, and the login in that entry. Among
// several entries for the URL, the first with a password wins.
func (c *Client) helmLogin(address string) (helmEntry, login) {
	const source = "Helm's repositories.yaml"
	entries, readable := c.helmEntries()
	if !readable {
		return helmEntry{}, login{skipped: source + " cannot be read"}
	}
	var found helmEntry
	for _, entry := range entries {
		if normal, _ := spec.NormalizeRepository(entry.URL); normal != address {
			continue
		}
		if entry.Password != "" {
			saved := auth.Credential{Username: entry.Username, Password: entry.Password}
			return entry, login{credential: saved, source: source}
		}
		found = entry
	}
	return found, login{}
}

// Alias returns the URL that `helm repo add` saved under a name.
func (c *Client) Alias(name string) (address string, found bool) {
	entries, _ := c.helmEntries()
	for _, entry := range entries {
		if entry.Name == name {
			return entry.URL, true
		}
	}
	return "", false
}

// helmHome returns Helm's configuration folder. Helm's helmpath package has the
// same rules, but it reads the process's environment and not Options.Getenv.
func (c *Client) helmHome() string {
	base := below(c.home(), ".config")
	switch runtime.GOOS {
	case "darwin":
		base = below(c.home(), "Library", "Preferences")
	case "windows":
		base = c.opts.Getenv("APPDATA")
	}
	base = cmp.Or(c.opts.Getenv("XDG_CONFIG_HOME"), base)
	return cmp.Or(c.opts.Getenv("HELM_CONFIG_HOME"), below(base, "helm"))
}

func (c *Client) home() string { return cmp.Or(c.opts.Getenv("HOME"), c.opts.Getenv("USERPROFILE")) }

// below joins elements to dir, and returns "" if dir is unknown. A relative path
// would lead into the user's repository, where a file could then name a
// credential helper for platen to run.
func below(dir string, elements ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elements...))
}
