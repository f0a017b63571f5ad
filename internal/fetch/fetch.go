// Package fetch downloads git trees and files at URLs, and packs each into an archive.
// From there on, package charts locks, caches and vendors them as it does a chart.
package fetch

import (
	"context"
	"errors"
	"io"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Client fetches each source of one run once. It is safe for concurrent use.
type Client struct {
	network   *registry.Client
	listings  parallel.Once[target, listing]
	downloads parallel.Once[target, download]
}

// target is a file, a repository, or a commit of one.
type target struct {
	url, commit string
	access      spec.RepositoryAccess
}

type listing struct {
	refs Refs
	err  error
}

type download struct {
	archive Archive
	err     error
}

// ErrNoCommit says that a repository lacks the commit that was asked for.
var ErrNoCommit = gitrepo.ErrNoCommit

// NewClient returns a client that reaches servers through network.
func NewClient(network *registry.Client) *Client { return &Client{network: network} }

// Refs lists the branches and tags of a git repository.
func (c *Client) Refs(ctx context.Context, url string, access spec.RepositoryAccess) (Refs, error) {
	repository := target{url: url, access: access}
	result := c.listings.Do(repository, func() listing {
		commits, err := c.upstream(ctx, repository, "the refs of "+url).Refs()
		return listing{Refs{url: url, commits: commits}, err}
	})
	return result.refs, result.err
}

// Download returns the archive of the file that key names, or of its repository at a commit.
func (c *Client) Download(ctx context.Context, key lockfile.Key, commit string, access spec.RepositoryAccess) (Archive, error) {
	wanted := target{url: key.Repo, commit: commit, access: access}
	result := c.downloads.Do(wanted, func() download {
		items, err := c.items(ctx, key.Kind, wanted)
		if err != nil {
			return download{err: err}
		}
		archive, err := pack(key.Kind, items)
		return download{archive, err}
	})
	return result.archive, result.err
}

func (c *Client) items(ctx context.Context, kind lockfile.Kind, wanted target) ([]source.Item, error) {
	if kind == lockfile.File {
		data, err := c.network.File(ctx, wanted.url, wanted.access)
		return []source.Item{{Name: fileItem, Kind: source.FileItem, Data: data}}, err
	}
	subject := wanted.url + " at " + Short(wanted.commit)
	items, err := c.upstream(ctx, wanted, subject).Tree(gitrepo.Commit(wanted.commit))
	isExplained := errors.As(err, new(diag.Problem)) || errors.Is(err, ErrNoCommit) || ctx.Err() != nil
	if err != nil && !isExplained {
		err = diag.Errorf(code.RequestFailed, diag.Position{}, "cannot unpack %s: %v", subject, err)
	}
	return items, err
}

func (c *Client) upstream(ctx context.Context, repository target, subject string) gitrepo.Upstream {
	return func(ask func(io.Reader) ([]byte, error), read func(io.Reader) error) error {
		return c.network.Git(ctx, repository.url, repository.access, subject, registry.GitDialogue{Ask: ask, Read: read})
	}
}

// Short returns the first 12 digits of a commit or a digest, and any other text as it is.
func Short(id string) string {
	if !spec.IsCommit(id) && !lockfile.IsDigest(id) {
		return id
	}
	return strings.TrimPrefix(id, "sha256:")[:12]
}
