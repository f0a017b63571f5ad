package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	orasregistry "oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

const (
	ociScheme = "oci://"

	chartLayerType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayerType = "application/tar+gzip"

	maxTagPages = 1000
)

// ociRegistry is a folder of an OCI registry. In OCI's terms each chart is a
// repository, and each version is a tag. A tag cannot hold a +, so Helm writes _ instead.
type ociRegistry struct {
	client   *Client
	auth     *auth.Client
	url      string
	access   spec.RepositoryAccess
	tags     parallel.Once[string, outcome[[]string]]
	releases parallel.Once[releaseKey, outcome[Release]]
}

type releaseKey struct{ name, version string }

func (c *Client) newOCIRegistry(address string, access spec.RepositoryAccess) (*ociRegistry, error) {
	client, err := c.httpClient(access.CAFile, helmEntry{})
	if err != nil {
		return nil, err
	}
	r := &ociRegistry{client: c, url: address, access: access}
	r.auth = &auth.Client{
		Client: client,
		Header: http.Header{"User-Agent": {userAgent}},
		Cache:  auth.NewCache(),
		Credential: func(ctx context.Context, host string) (auth.Credential, error) {
			// The link to the next page of a tag list can lead to any host, and
			// only the registry itself may get the credentials.
			if host != r.host() {
				return auth.EmptyCredential, nil
			}
			return r.login(ctx).credential, nil
		},
	}
	return r, nil
}

// host returns the host that requests go to. For docker.io, that is another than server's.
func (r *ociRegistry) host() string {
	return orasregistry.Reference{Registry: r.server().Host}.Host()
}

// server returns the registry's host as the user wrote it, with the scheme that reaches it.
func (r *ociRegistry) server() *url.URL {
	host, _, _ := strings.Cut(strings.TrimPrefix(r.url, ociScheme), "/")
	if r.access.PlainHTTP {
		return &url.URL{Scheme: "http", Host: host}
	}
	return &url.URL{Scheme: "https", Host: host}
}

// login prefers the variables that the chart names to a stored login.
func (r *ociRegistry) login(ctx context.Context) login {
	stored := func() login { return r.client.registryLogin(ctx, r.host()) }
	return r.client.environmentLogin(r.access, r.server()).or(stored)
}

// chart returns the OCI repository that holds the versions of a chart.
func (r *ociRegistry) chart(name string) (*oras.Repository, error) {
	reference, err := orasregistry.ParseReference(strings.TrimPrefix(r.url, ociScheme) + "/" + name)
	if err != nil || reference.Reference != "" {
		return nil, problem(code.InvalidSetting, "%s/%s is not a valid name in a registry", r.url, name).
			WithHint("names are in lower case, and the tag goes in version")
	}
	return &oras.Repository{Client: r.auth, Reference: reference, PlainHTTP: r.access.PlainHTTP}, nil
}

// fetchProblem explains a failed request for a chart. suffix is ":TAG" or empty.
func (r *ociRegistry) fetchProblem(ctx context.Context, name, suffix string, err error) error {
	nameHint := "check the chart's name and repo"
	if parent, endsInName := strings.CutSuffix(r.url, "/"+name); endsInName {
		nameHint = "repo does not include the chart's name: try " + parent
	}
	loginHint := func() string {
		// To hide which private charts exist, registries answer a wrong name with a refusal.
		return r.login(ctx).hint("helm registry login "+r.host(), r.client.AccessNames()) + "\nif the chart is public, " + nameHint
	}
	return r.client.requestProblem("fetch", r.url+"/"+name+suffix, err, loginHint, nameHint)
}

func (r *ociRegistry) Versions(ctx context.Context, name string) ([]string, error) {
	return once(&r.tags, name, func() ([]string, error) {
		chart, err := r.chart(name)
		if err != nil {
			return nil, err
		}
		ctx, end := r.client.beginDownload(ctx, "the versions of "+r.url+"/"+name, maxAnswerSize)
		defer end()
		var versions []string
		pages := 0
		err = chart.Tags(ctx, "", func(tags []string) error {
			for _, tag := range tags {
				if isVersionTag(tag) {
					versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
				}
			}
			pages++
			if pages > maxTagPages {
				return errors.New("the list of tags does not end")
			}
			return nil
		})
		if err != nil {
			return nil, r.fetchProblem(ctx, name, "", err)
		}
		return versions, nil
	})
}

// isVersionTag reports whether a tag has all three numbers of a version. The
// semver library would also take tags such as 1, 1.2 and 20240101 for versions.
func isVersionTag(tag string) bool {
	numbers, _, _ := strings.Cut(tag, "-")
	return strings.Count(numbers, ".") >= 2
}

func (r *ociRegistry) Find(ctx context.Context, name, version string) (Release, error) {
	return once(&r.releases, releaseKey{name, version}, func() (Release, error) {
		chart, err := r.chart(name)
		if err != nil {
			return Release{}, err
		}
		tag := strings.ReplaceAll(version, "+", "_")
		manifest, manifestDigest, err := r.manifest(ctx, chart, "the manifest of "+name+" "+version, tag)
		if status(err) == http.StatusNotFound {
			return Release{}, ErrNoVersion
		}
		if err != nil {
			return Release{}, r.fetchProblem(ctx, name, ":"+tag, err)
		}
		i := slices.IndexFunc(manifest.Layers, func(l ocispec.Descriptor) bool {
			return l.MediaType == chartLayerType || l.MediaType == legacyChartLayerType
		})
		if i < 0 || manifest.Layers[i].Digest.Validate() != nil {
			return Release{}, problem(code.InvalidChart, "%s/%s:%s is not a Helm chart", r.url, name, tag).
				WithHint("projects often keep their images and their charts under different paths")
		}
		layer := manifest.Layers[i]
		release := Release{Version: version, Download: func(ctx context.Context) ([]byte, error) {
			data, err := r.layer(ctx, chart, name+" "+version, layer)
			if err != nil {
				return nil, r.fetchProblem(ctx, name, ":"+tag, err)
			}
			return data, nil
		}}
		release.ManifestDigest = manifestDigest
		if layer.Digest.Algorithm() == "sha256" {
			release.Digest = layer.Digest.String()
		}
		return release, nil
	})
}

// manifest downloads the manifest of a tag, and gives its digest. subject names the download in progress events.
func (r *ociRegistry) manifest(ctx context.Context, chart *oras.Repository, subject, tag string) (manifest ocispec.Manifest, digest string, err error) {
	ctx, end := r.client.beginDownload(ctx, subject, maxAnswerSize)
	defer end()
	descriptor, body, err := chart.FetchReference(ctx, tag)
	if err != nil {
		return manifest, "", err
	}
	defer body.Close()
	data, err := content.ReadAll(body, descriptor)
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return manifest, "", errors.New("the answer is not an intact manifest")
	}
	return manifest, descriptor.Digest.String(), nil
}

// layer downloads a layer, and verifies it against its descriptor.
func (r *ociRegistry) layer(ctx context.Context, chart *oras.Repository, subject string, layer ocispec.Descriptor) ([]byte, error) {
	if layer.Size > maxArchiveSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxArchiveSize>>20)
	}
	ctx, end := r.client.beginDownload(ctx, subject, maxArchiveSize)
	defer end()
	data, err := content.FetchAll(ctx, chart.Blobs(), layer)
	// oras-go has no error value for a blob of the wrong length.
	hasWrongLength := err != nil && strings.Contains(err.Error(), "mismatch Content-Length")
	if hasWrongLength || errors.Is(err, content.ErrMismatchedDigest) {
		return nil, errors.New("the download is not the archive that the manifest describes")
	}
	return data, err
}
