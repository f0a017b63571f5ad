// Package registry lists and downloads charts from Helm repositories and OCI
// registries, and pushes artifacts to the latter. It also downloads files, and carries
// git's protocol. No other part of a render uses the network.
//
// The package speaks to registries through oras-go, as Helm does. Helm's own getters take
// no context, and neither retry nor notice a stalled download.
package registry

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// Options are the surroundings of one run.
type Options struct {
	// Repositories maps the start of a URL to the way of reaching it.
	Repositories map[string]spec.RepositoryAccess
	// AccessNames is what hints call the access settings. The default is CUE's fields.
	AccessNames spec.AccessNames
	// ReadFile reads a file by its path from the root.
	ReadFile func(name string) ([]byte, error)
	Getenv   func(string) string
	// Progress, if set, is called for each step of a download, from many goroutines.
	Progress func(Event)
}

// Event is a step of a download.
type Event struct {
	Kind EventKind
	// Subject is what is fetched, such as "web 1.2.3". It holds no credential.
	Subject string
	// Reason says why a download is tried again.
	Reason string
}

// EventKind says how far a download has come.
type EventKind int

// Every download starts, is retried zero or more times, and ends.
const (
	Started EventKind = iota
	Retrying
	Ended
)

// Repository is a Helm repository, or a folder of an OCI registry. It asks the
// server for each list once.
type Repository interface {
	// Versions returns the versions of a chart, in no order.
	Versions(ctx context.Context, name string) ([]string, error)
	// Find returns the version with exactly this spelling, or ErrNoVersion.
	Find(ctx context.Context, name, version string) (Release, error)
}

// ErrNoVersion says that a repository lacks the version that was asked for.
var ErrNoVersion = errors.New("no such version")

// Release is one version of a chart.
type Release struct {
	Version string
	// Digest is the archive's digest as the repository states it, or empty.
	Digest string
	// ManifestDigest is the digest of the manifest in an OCI registry, and otherwise empty.
	ManifestDigest string
	// Download returns the archive, which the caller must verify.
	Download func(context.Context) ([]byte, error)
}

// Client reaches the repositories of one run. It is safe for concurrent use.
type Client struct {
	opts Options
	// slots holds one token for each request that is under way.
	slots        chan struct{}
	repositories parallel.Once[repositoryKey, outcome[Repository]]
	gitServers   parallel.Once[repositoryKey, outcome[*gitServer]]
	logins       parallel.Once[string, login]
}

type repositoryKey struct {
	url    string
	access spec.RepositoryAccess
}

// outcome pairs a value with an error, so that parallel.Once remembers failures too.
type outcome[T any] struct {
	value T
	err   error
}

// once calls compute the first time that memo is asked for key, and returns the
// same value and error from then on.
func once[K comparable, T any](memo *parallel.Once[K, outcome[T]], key K, compute func() (T, error)) (T, error) {
	result := memo.Do(key, func() outcome[T] {
		value, err := compute()
		return outcome[T]{value, err}
	})
	return result.value, result.err
}

// MaxRequests is how many requests are under way at most.
const MaxRequests = 16

// NewClient returns a client that has read no configuration yet.
func NewClient(opts Options) *Client {
	if opts.Progress == nil {
		opts.Progress = func(Event) {}
	}
	if opts.AccessNames == (spec.AccessNames{}) {
		opts.AccessNames = spec.AccessFields()
	}
	return &Client{opts: opts, slots: make(chan struct{}, MaxRequests)}
}

// AccessNames returns what hints call the access settings.
func (c *Client) AccessNames() spec.AccessNames { return c.opts.AccessNames }

// Repository returns the repository at a URL from spec.NormalizeRepository. own
// holds the chart's own access settings.
func (c *Client) Repository(url string, own spec.RepositoryAccess) (Repository, error) {
	access := c.effectiveAccess(url, own)
	return once(&c.repositories, repositoryKey{url, access}, func() (Repository, error) {
		if strings.HasPrefix(url, ociScheme) {
			opened, err := c.newOCIRegistry(url, access)
			if err != nil {
				return nil, err
			}
			return opened, nil
		}
		return c.newHelmRepository(url, access)
	})
}

// effectiveAccess fills in what own leaves unset. The settings come from the
// entry of the platform's repositories that is the longest prefix of url.
func (c *Client) effectiveAccess(url string, own spec.RepositoryAccess) spec.RepositoryAccess {
	var (
		nearest spec.RepositoryAccess
		longest int
	)
	for _, written := range slices.Sorted(maps.Keys(c.opts.Repositories)) {
		prefix, err := spec.NormalizeRepository(written)
		if err == nil && spec.RepositoryWithin(url, prefix) && len(prefix) > longest {
			nearest = c.opts.Repositories[written]
			longest = len(prefix)
		}
	}
	if own.PasswordEnv == "" {
		own.UsernameEnv = nearest.UsernameEnv
		own.PasswordEnv = nearest.PasswordEnv
	}
	if own.CAFile == "" {
		own.CAFile = nearest.CAFile
	}
	own.PlainHTTP = own.PlainHTTP || nearest.PlainHTTP
	return own
}

// beginDownload reports that a download starts. The returned context carries the
// subject and the size limit to the transport. The returned function reports the end.
func (c *Client) beginDownload(ctx context.Context, subject string, limit int64) (context.Context, func()) {
	c.opts.Progress(Event{Kind: Started, Subject: subject})
	end := func() { c.opts.Progress(Event{Kind: Ended, Subject: subject}) }
	return context.WithValue(ctx, downloadKey{}, download{subject, limit}), end
}
