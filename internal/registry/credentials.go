package registry

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"sigs.k8s.io/yaml"

	"platen.dev/platen/internal/spec"
)

// helperTimeout leaves time to unlock a keychain.
const helperTimeout = time.Minute

// login is a credential, or the lack of one. A source that fails is skipped,
// since the chart may be public, and is named if the server then refuses.
type login struct {
	credential auth.Credential
	// source says where the credential is from, and is empty if there is none.
	source string
	// skipped says which source could not be used.
	skipped string
}

// or returns l if it has a credential, and else the next one.
func (l login) or(next func() login) login {
	if l.source != "" {
		return l
	}
	other := next()
	other.skipped = cmp.Or(l.skipped, other.skipped)
	return other
}

// hint says what to do about a refusal. command is how Helm logs in.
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

func (c *Client) environmentLogin(access spec.RepositoryAccess) login {
	if access.PasswordEnv == "" {
		return login{}
	}
	// A secret that was stored from a file ends in a newline.
	read := func(name string) string { return strings.TrimRight(c.opts.Getenv(name), "\r\n") }
	for _, name := range []string{access.UsernameEnv, access.PasswordEnv} {
		if name != "" && read(name) == "" {
			return login{skipped: "$" + name + " is not set"}
		}
	}
	if access.UsernameEnv == "" {
		return login{credential: auth.Credential{AccessToken: read(access.PasswordEnv)}, source: "$" + access.PasswordEnv}
	}
	return login{
		credential: auth.Credential{Username: read(access.UsernameEnv), Password: read(access.PasswordEnv)},
		source:     "$" + access.UsernameEnv + " and $" + access.PasswordEnv,
	}
}

// registryLogin looks where `helm registry login` and `docker login` write.
func (c *Client) registryLogin(ctx context.Context, host string) login {
	return c.logins.Do(host, func() login {
		helm := cmp.Or(c.opts.Getenv("HELM_REGISTRY_CONFIG"), below(c.helmHome(), "registry", "config.json"))
		docker := below(cmp.Or(c.opts.Getenv("DOCKER_CONFIG"), below(c.home(), ".docker")), "config.json")
		return storedLogin(ctx, helm, "Helm's registry configuration", host).
			or(func() login { return storedLogin(ctx, docker, "Docker's configuration", host) })
	})
}

// storedLogin shows no error of the store: they quote the file and the helper's output.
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
	credential, err := credentials.Credential(store)(ctx, host)
	switch {
	case err != nil:
		return login{skipped: "the entry or credential helper for " + host + " in " + source + " failed"}
	case credential == auth.EmptyCredential:
		return login{}
	}
	return login{credential: credential, source: source}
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

// helmLogin returns Helm's entry for a URL, preferring one with credentials.
func (c *Client) helmLogin(url string) (helmEntry, login) {
	const source = "Helm's repositories.yaml"
	entries, readable := c.helmEntries()
	if !readable {
		return helmEntry{}, login{skipped: source + " cannot be read"}
	}
	var found helmEntry
	for _, entry := range entries {
		if normal, _ := spec.NormalizeRepository(entry.URL); normal != url {
			continue
		}
		if found = entry; entry.Password != "" {
			return entry, login{credential: auth.Credential{Username: entry.Username, Password: entry.Password}, source: source}
		}
	}
	return found, login{}
}

// Alias returns the URL that `helm repo add` saved under a name.
func (c *Client) Alias(name string) (url string, found bool) {
	entries, _ := c.helmEntries()
	for _, entry := range entries {
		if entry.Name == name {
			return entry.URL, true
		}
	}
	return "", false
}

// helmHome follows Helm's helmpath, which reads only the process's environment.
func (c *Client) helmHome() string {
	base := below(c.home(), ".config")
	switch runtime.GOOS {
	case "darwin":
		base = below(c.home(), "Library", "Preferences")
	case "windows":
		base = c.opts.Getenv("APPDATA")
	}
	return cmp.Or(c.opts.Getenv("HELM_CONFIG_HOME"), below(cmp.Or(c.opts.Getenv("XDG_CONFIG_HOME"), base), "helm"))
}

func (c *Client) home() string { return cmp.Or(c.opts.Getenv("HOME"), c.opts.Getenv("USERPROFILE")) }

// below gives no path for an unknown folder: a relative one would let the user's
// repository name a credential helper to run.
func below(dir string, elements ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elements...))
}
