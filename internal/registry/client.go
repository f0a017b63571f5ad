// Package registry lists and downloads charts from Helm repositories and OCI
// registries. It is the only part of a render that uses the network.
//
// It speaks to registries through oras-go, as Helm does. Helm's own getters take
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
	// Progress, if set, hears of downloads. It is called from many goroutines.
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

// Every download starts, is retried some times or never, and ends.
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
	// Find returns the version that is spelt exactly so, or ErrNoVersion.
	Find(ctx context.Context, name, version string) (Release, error)
}

// ErrNoVersion says that a repository lacks the version that was asked for.
var ErrNoVersion = errors.New("no such version")

// Release is one version of a chart.
type Release struct {
	Version string
	// Digest is what the repository says the archive has, or empty.
	Digest string
	// Download returns the archive, which the caller must verify.
	Download func(context.Context) ([]byte, error)
}

// Client reaches the repositories of one run. It is safe for concurrent use.
type Client struct {
	opts         Options
	slots        chan struct{}
	repositories parallel.Once[repositoryKey, outcome[Repository]]
	logins       parallel.Once[string, login]
}

type repositoryKey struct {
	url    string
	access spec.RepositoryAccess
}

// outcome lets a failure be remembered like a value.
type outcome[T any] struct {
	value T
	err   error
}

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

// Repository returns the repository at a URL from spec.NormalizeRepository. What
// own leaves unset comes from the platform's repositories.
func (c *Client) Repository(url string, own spec.RepositoryAccess) (Repository, error) {
	access := c.access(url, own)
	return once(&c.repositories, repositoryKey{url, access}, func() (Repository, error) {
		if strings.HasPrefix(url, ociScheme) {
			return c.newRegistry(url, access)
		}
		return c.newHelmRepository(url, access)
	})
}

func (c *Client) access(url string, own spec.RepositoryAccess) spec.RepositoryAccess {
	var (
		nearest spec.RepositoryAccess
		longest int
	)
	for _, written := range slices.Sorted(maps.Keys(c.opts.Repositories)) {
		prefix, err := spec.NormalizeRepository(written)
		if err == nil && spec.RepositoryWithin(url, prefix) && len(prefix) > longest {
			nearest, longest = c.opts.Repositories[written], len(prefix)
		}
	}
	if own.PasswordEnv == "" {
		own.UsernameEnv, own.PasswordEnv = nearest.UsernameEnv, nearest.PasswordEnv
	}
	if own.CAFile == "" {
		own.CAFile = nearest.CAFile
	}
	own.PlainHTTP = own.PlainHTTP || nearest.PlainHTTP
	return own
}

// begin announces a download. The context tells the transport about it, and the
// function ends it.
func (c *Client) begin(ctx context.Context, subject string, limit int64) (context.Context, func()) {
	c.opts.Progress(Event{Kind: Started, Subject: subject})
	return context.WithValue(ctx, downloadKey{}, download{subject, limit}),
		func() { c.opts.Progress(Event{Kind: Ended, Subject: subject}) }
}
