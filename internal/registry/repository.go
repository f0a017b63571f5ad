package registry

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// helmRepository is a web server with an index.yaml.
type helmRepository struct {
	client *Client
	http   *http.Client
	url    string
	// base ends in a slash, so that relative URLs resolve below it.
	base  *url.URL
	login login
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
		client: c, http: client, url: address, base: base, passCredentials: entry.PassCredentialsAll,
		login: c.environmentLogin(access).or(func() login { return saved }),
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
	switch {
	case err == nil && location.Scheme == "oci":
		return r.findInRegistry(ctx, location, version)
	case err != nil || location.Scheme != "http" && location.Scheme != "https":
		return Release{}, problem("the index of %s has no HTTP or OCI address for %s %s", r.url, name, version)
	}
	release := Release{Version: version, Download: func(ctx context.Context) ([]byte, error) {
		ctx, end := r.client.begin(ctx, name+" "+version, maxArchiveSize)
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
	registry, err := r.client.Repository(ociScheme+strings.ToLower(location.Host)+location.Path[:max(slash, 0)], spec.RepositoryAccess{})
	if err != nil {
		return Release{}, err
	}
	release, err := registry.Find(ctx, name, tag)
	release.Version = version
	return release, err
}

func (r *helmRepository) listings(ctx context.Context, name string) ([]listing, error) {
	return once(&r.charts, name, func() ([]listing, error) {
		index, err := once(&r.index, struct{}{}, func() (*index, error) { return r.fetchIndex(ctx) })
		if err != nil {
			return nil, err
		}
		listings, err := index.listings(name)
		if err != nil {
			return nil, problem("cannot read %s/index.yaml: %v", r.url, err).WithHint(repoHint)
		}
		listings = slices.DeleteFunc(slices.Clone(listings), func(l listing) bool { return len(l.URLs) == 0 })
		if len(listings) == 0 {
			return nil, problem("%s has no chart named %s", r.url, name).
				WithHint("%s", diag.Suggest(name, index.names(), "check the chart's name and repo"))
		}
		return listings, nil
	})
}

const repoHint = "repo is the URL that `helm repo add` takes; that of a registry starts with oci://"

func (r *helmRepository) fetchIndex(ctx context.Context) (*index, error) {
	ctx, end := r.client.begin(ctx, r.url+"/index.yaml", maxIndexSize)
	defer end()
	text, err := r.get(ctx, r.base.JoinPath("index.yaml"), "", repoHint)
	return newIndex(text), err
}

func (r *helmRepository) get(ctx context.Context, location *url.URL, encoding, notFoundHint string) ([]byte, error) {
	request := (&http.Request{Method: http.MethodGet, URL: location, Header: http.Header{"User-Agent": {userAgent}}}).WithContext(ctx)
	if encoding != "" {
		request.Header.Set("Accept-Encoding", encoding)
	}
	trusted := origin(location) == origin(r.base) || r.passCredentials
	if credential := r.login.credential; trusted && credential.AccessToken != "" {
		request.Header.Set("Authorization", "Bearer "+credential.AccessToken)
	} else if trusted && credential.Password != "" {
		request.SetBasicAuth(credential.Username, credential.Password)
	}
	response, err := r.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			data := make([]byte, response.ContentLength) // the transport has counted it
			_, err = io.ReadFull(response.Body, data)
			return data, err
		}
		err = statusError(response.StatusCode)
	}
	return nil, r.client.fetchProblem(location.String(), err, func() string {
		if response != nil && r.login.source != "" && response.Request.Header.Get("Authorization") == "" {
			return "the request went to " + response.Request.URL.Host + ", and credentials are sent only to " + r.base.Host
		}
		return r.login.hint("helm repo add --username", r.client.AccessNames())
	}, notFoundHint)
}
