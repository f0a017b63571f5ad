package registry

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// helmRepository is a web server with an index.yaml.
type helmRepository struct {
	client *Client
	http   *http.Client
	url    string
	// base ends in a slash, so that relative URLs resolve below it.
	base   *url.URL
	access spec.RepositoryAccess
	// savedLogin is the login from `helm repo add`.
	savedLogin login
	// passCredentials is `helm repo add --pass-credentials`.
	passCredentials bool
	index           parallel.Once[struct{}, outcome[*index]]
	charts          parallel.Once[string, outcome[[]listing]]
}

func (c *Client) newHelmRepository(address string, access spec.RepositoryAccess) (Repository, error) {
	base, err := url.Parse(address + "/")
	if err != nil {
		return nil, err
	}
	entry, saved := c.helmLogin(address)
	client, err := c.httpClient(access.CAFile, entry)
	if err != nil {
		return nil, err
	}
	return &helmRepository{
		client:          c,
		http:            client,
		url:             address,
		base:            base,
		access:          access,
		savedLogin:      saved,
		passCredentials: entry.PassCredentialsAll,
	}, nil
}

func (r *helmRepository) Versions(ctx context.Context, name string) ([]string, error) {
	listings, err := r.listings(ctx, name)
	versions := make([]string, len(listings))
	for i, l := range listings {
		versions[i] = l.Version
	}
	return versions, err
}

func (r *helmRepository) Find(ctx context.Context, name, version string) (Release, error) {
	listings, err := r.listings(ctx, name)
	if err != nil {
		return Release{}, err
	}
	i := slices.IndexFunc(listings, func(l listing) bool { return l.Version == version })
	if i < 0 {
		return Release{}, ErrNoVersion
	}
	location, err := r.base.Parse(listings[i].URLs[0])
	if err != nil || !slices.Contains([]string{"http", "https", "oci"}, location.Scheme) {
		return Release{}, problem(code.NotFound, "the index of %s has no HTTP or OCI address for %s %s", r.url, name, version)
	}
	if location.Scheme == "oci" {
		return r.findInRegistry(ctx, location, version)
	}
	release := Release{Version: version, Download: func(ctx context.Context) ([]byte, error) {
		ctx, end := r.client.beginDownload(ctx, name+" "+version, maxArchiveSize)
		defer end()
		// Some servers label an archive as gzip-encoded, and net/http would unzip it.
		return r.get(ctx, location, "identity", "the repository's index lists a file that the server does not have")
	}}
	if digits := strings.TrimPrefix(listings[i].Digest, "sha256:"); len(digits) == 64 {
		release.Digest = "sha256:" + strings.ToLower(digits)
	}
	return release, nil
}

// findInRegistry follows an index whose charts have moved to a registry.
func (r *helmRepository) findInRegistry(ctx context.Context, location *url.URL, version string) (Release, error) {
	slash := strings.LastIndexByte(location.Path, '/')
	name, tag, tagged := strings.Cut(location.Path[slash+1:], ":")
	if !tagged {
		tag = version
	}
	folder := location.Path[:max(slash, 0)]
	repository, err := r.client.Repository(ociScheme+strings.ToLower(location.Host)+folder, spec.RepositoryAccess{})
	if err != nil {
		return Release{}, err
	}
	release, err := repository.Find(ctx, name, tag)
	release.Version = version
	return release, err
}

// listings returns the versions of a chart that have a URL to download from.
func (r *helmRepository) listings(ctx context.Context, name string) ([]listing, error) {
	return once(&r.charts, name, func() ([]listing, error) {
		index, err := once(&r.index, struct{}{}, func() (*index, error) { return r.fetchIndex(ctx) })
		if err != nil {
			return nil, err
		}
		listings, err := index.listings(name)
		if err != nil {
			return nil, problem(code.RequestFailed, "cannot read %s/index.yaml: %v", r.url, err).WithHint(repoHint)
		}
		listings = slices.DeleteFunc(slices.Clone(listings), func(l listing) bool { return len(l.URLs) == 0 })
		if len(listings) == 0 {
			return nil, problem(code.NotFound, "%s has no chart named %s", r.url, name).
				WithHint("%s", diag.Suggest(name, index.names(), "check the chart's name and repo"))
		}
		return listings, nil
	})
}

const repoHint = "repo is the URL that `helm repo add` takes; that of a registry starts with oci://"

func (r *helmRepository) fetchIndex(ctx context.Context) (*index, error) {
	ctx, end := r.client.beginDownload(ctx, r.url+"/index.yaml", maxIndexSize)
	defer end()
	text, err := r.get(ctx, r.base.JoinPath("index.yaml"), "", repoHint)
	return newIndex(text), err
}

// get downloads a file. encoding, if set, is sent as Accept-Encoding.
func (r *helmRepository) get(ctx context.Context, location *url.URL, encoding, notFoundHint string) ([]byte, error) {
	request := &http.Request{Method: http.MethodGet, URL: location, Header: http.Header{"User-Agent": {userAgent}}}
	if encoding != "" {
		request.Header.Set("Accept-Encoding", encoding)
	}
	r.authorize(request)
	response, err := r.http.Do(request.WithContext(ctx))
	loginHint := func() string { return r.loginHint(response) }
	if err != nil {
		return nil, r.client.requestProblem("fetch", location.String(), err, loginHint, notFoundHint)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, r.client.requestProblem("fetch", location.String(), statusError(response.StatusCode), loginHint, notFoundHint)
	}
	// The transport has read the whole body, and has set ContentLength to its size.
	data := make([]byte, response.ContentLength)
	_, err = io.ReadFull(response.Body, data)
	return data, err
}

// loginFor prefers the variables that the chart names to Helm's saved login.
func (r *helmRepository) loginFor(server *url.URL) login {
	return r.client.environmentLogin(r.access, server).or(func() login { return r.savedLogin })
}

// authorize adds the credentials to a request. An index can point to any host, so
// other origins get the credentials only if the user allowed that in Helm.
func (r *helmRepository) authorize(request *http.Request) {
	if credential.Origin(request.URL) != credential.Origin(r.base) && !r.passCredentials {
		return
	}
	r.loginFor(request.URL).authorize(request)
}

// loginHint says what to do about a refusal. response may be nil.
func (r *helmRepository) loginHint(response *http.Response) string {
	found := r.loginFor(r.base)
	hasLogin := found.source != ""
	wentWithoutLogin := response != nil && response.Request.Header.Get("Authorization") == ""
	if hasLogin && wentWithoutLogin {
		return "the request went to " + response.Request.URL.Host + ", and credentials are sent only to " + r.base.Host
	}
	return found.hint("helm repo add --username", r.client.AccessNames())
}
