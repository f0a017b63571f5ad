package charts

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/spec"
)

// request asks for a remote chart, a git tree or a file at a URL.
type request struct {
	lockfile.Key
	access spec.RepositoryAccess
}

// pulled is a verified archive, or why there is none.
type pulled struct {
	pin  Pin
	data []byte
	err  error
}

func (s *Store) newRequest(repo, name, version string, access spec.RepositoryAccess) (request, error) {
	repo, err := spec.NormalizeRepositoryWith(repo, s.client.AccessNames())
	if err != nil {
		return request{}, err
	}
	isInvisible := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if name == "" || strings.ContainsFunc(name, isInvisible) {
		return request{}, diag.Errorf(code.InvalidSetting, diag.Position{}, "%q is not the name of a chart", name)
	}
	key := lockfile.Key{Repo: repo, Name: name, Version: version}
	return request{Key: key, access: access}, checkRange(version)
}

// pull returns the archive that platen.lock holds for r, or else resolves r.
func (s *Store) pull(ctx context.Context, r request) pulled {
	return s.pulls.Do(r, func() (result pulled) {
		// Dependencies are pulled on goroutines of their own, where a panic would end the process.
		defer func() {
			if cause := recover(); cause != nil {
				result.err = diag.Internal(diag.Position{}, cause)
			}
		}()
		return s.pullOnce(ctx, r)
	})
}

func (s *Store) pullOnce(ctx context.Context, r request) pulled {
	pin, locked := s.locked[r.Key]
	var downloaded []byte
	if !locked || s.purpose.refresh(r.Key) {
		var err error
		pin, downloaded, err = s.resolve(ctx, r)
		if err != nil {
			return pulled{err: err}
		}
	}
	// A request for the same key with other access settings may have been
	// resolved first. Its answer stands, because the lock has one entry for a key.
	used := s.use(pin)
	if downloaded != nil && used == pin {
		return pulled{pin: used, data: downloaded}
	}
	data, err := s.archive(ctx, r, used)
	return pulled{pin: used, data: data, err: err}
}

// archive returns the archive of pin. It looks in the vendor folder, then in the
// cache, then in the repository.
func (s *Store) archive(ctx context.Context, r request, pin Pin) ([]byte, error) {
	data, err := s.readVendored(pin)
	if data != nil {
		return data, nil
	}
	if err != nil && !s.purpose.mendsVendor {
		return nil, err
	}
	data, err = s.cache.read(pin)
	if err == nil {
		return data, nil
	}
	if s.opts.Offline {
		state := "is not in the cache"
		if errors.Is(err, errDamaged) {
			state = "is damaged in the cache"
		}
		subject := describe(pin)
		if pin.Kind == lockfile.Chart {
			subject = "the chart " + subject
		}
		return nil, diag.Errorf(code.Offline, diag.Position{}, "%s %s, and --offline forbids a download", subject, state).
			WithHint("run once without --offline, or keep the charts in the repository with `platen charts vendor`")
	}
	if pin.Kind != lockfile.Chart {
		return s.downloadLocked(ctx, r, pin)
	}
	release, err := s.find(ctx, r, pin.Resolved)
	if errors.Is(err, registry.ErrNoVersion) {
		return nil, diag.Errorf(code.NotFound, atVersion(), "%s no longer has %s %s, which platen.lock holds", r.Repo, r.Name, pin.Resolved).
			WithHint("move to another version with `platen charts update %s`, or run `platen charts vendor` where the cache still has it", r.Name)
	}
	if err != nil {
		return nil, err
	}
	got := s.download(ctx, r, release)
	if got.err == nil && got.pin.Digest != pin.Digest {
		return nil, republished(pin, got.pin.Digest)
	}
	return got.data, got.err
}

// republished is the error for a locked version that now has another digest.
func republished(pin Pin, digest string) error {
	return diag.Errorf(code.DigestMismatch, atVersion(), "digest mismatch: %s %s from %s is %s, but platen.lock has %s", pin.Name, pin.Resolved, pin.Repo, digest, pin.Digest).
		WithHint("the version was published again with other contents, or was tampered with\n"+
			"if you trust it, run `platen charts update --accept-republished %s` and review the diff", pin.Name)
}

// resolve chooses a version and learns its digest. It returns the archive too if
// it had to download it.
func (s *Store) resolve(ctx context.Context, r request) (Pin, []byte, error) {
	if s.opts.Locked || s.opts.Offline {
		return Pin{}, nil, notLocked(r.Key)
	}
	if r.Kind != lockfile.Chart {
		return s.resolveSource(ctx, r)
	}
	release, err := s.chooseRelease(ctx, r)
	if err != nil {
		return Pin{}, nil, err
	}
	pin := Pin{Repo: r.Repo, Name: r.Name, Version: r.Version, Resolved: release.Version, Digest: release.Digest}
	earlier, known := s.lockedRelease(pin)
	if known && earlier.Digest == release.Digest {
		return pin, nil, nil
	}
	got := s.download(ctx, r, release)
	if got.err != nil {
		return Pin{}, nil, got.err
	}
	pin.Digest = got.pin.Digest
	mayChangeDigest := s.purpose.acceptRepublished && s.purpose.refresh(r.Key)
	switch {
	case known && earlier.Digest == pin.Digest:
		// The archive is the one that platen.lock trusts, whatever the index says.
	case known && !mayChangeDigest:
		return Pin{}, nil, republished(earlier, pin.Digest)
	case release.Digest != "" && release.Digest != pin.Digest:
		return Pin{}, nil, diag.Errorf(code.DigestMismatch, diag.Position{}, "digest mismatch: %s %s from %s is %s, but the repository's index says %s", r.Name, pin.Resolved, r.Repo, pin.Digest, release.Digest).
			WithHint("try again later; if it stays so, tell the publisher, and use an archive that you trust through chart.path")
	}
	return pin, got.data, nil
}

func notLocked(key lockfile.Key) error {
	subject := key.Name + " " + key.Version + " from " + key.Repo
	if key.Kind != lockfile.Chart {
		subject = describe(key.Entry("", ""))
	}
	return diag.Errorf(code.NotLocked, atVersion(), "platen.lock has no entry for %s", subject).
		WithHint("run `platen render` with the network at hand, and commit platen.lock")
}

// lockedRelease finds the entry for the same archive, under whatever range, so
// that rewording a range does not let a republished chart in.
func (s *Store) lockedRelease(pin Pin) (Pin, bool) {
	for _, other := range slices.SortedFunc(maps.Values(s.locked), lockfile.Compare) {
		if other.Kind == pin.Kind && other.Repo == pin.Repo && other.Name == pin.Name && other.Resolved == pin.Resolved {
			return other, true
		}
	}
	return Pin{}, false
}

// chooseRelease finds the newest release that satisfies r's version or range.
func (s *Store) chooseRelease(ctx context.Context, r request) (registry.Release, error) {
	// Not every registry lets tags be listed, and an exact version needs no list.
	if isExact(r.Version) {
		if release, err := s.find(ctx, r, r.Version); !errors.Is(err, registry.ErrNoVersion) {
			return release, err
		}
	}
	versions, err := s.versions(ctx, r)
	if err != nil {
		return registry.Release{}, err
	}
	version := newestMatch(versions, r.Version)
	if version == "" {
		problem := diag.Errorf(code.NotFound, atVersion(), "%s has no version of %s that matches %s", r.Repo, r.Name, r.Version)
		if sorted := newestFirst(versions); len(sorted) > 0 {
			problem = problem.WithHint("it has %s", diag.Enumerate(sorted, 5))
		}
		return registry.Release{}, problem
	}
	release, err := s.find(ctx, r, version)
	if errors.Is(err, registry.ErrNoVersion) {
		err = diag.Errorf(code.NotFound, atVersion(), "%s lists %s %s, but does not have it", r.Repo, r.Name, version)
	}
	return release, err
}

func (s *Store) versions(ctx context.Context, r request) ([]string, error) {
	repository, err := s.client.Repository(r.Repo, r.access)
	if err != nil {
		return nil, err
	}
	return repository.Versions(ctx, r.Name)
}

func (s *Store) find(ctx context.Context, r request, version string) (registry.Release, error) {
	repository, err := s.client.Repository(r.Repo, r.access)
	if err != nil {
		return registry.Release{}, err
	}
	return repository.Find(ctx, r.Name, version)
}

// download fetches a release once, whichever ranges lead to it. Only the digest
// of the result's pin is set.
func (s *Store) download(ctx context.Context, r request, release registry.Release) pulled {
	r.Version = release.Version
	return s.downloads.Do(r, func() pulled {
		if lockfile.IsDigest(release.Digest) {
			if data, err := s.cache.read(Pin{Digest: release.Digest}); err == nil {
				return pulled{pin: Pin{Digest: release.Digest}, data: data}
			}
		}
		data, err := release.Download(ctx)
		if err != nil {
			return pulled{err: err}
		}
		digest := digestArchive(data)
		// An unexpected digest can also mean half an archive or a login page.
		// Those must not be reported as a republished chart.
		if digest != release.Digest {
			if _, err := unpack(data, &budget{}); err != nil {
				return pulled{err: diag.Errorf(code.InvalidChart, diag.Position{}, "cannot unpack the download of %s %s: %v", r.Name, r.Version, err)}
			}
		}
		s.cache.write(digest, data)
		return pulled{pin: Pin{Digest: digest}, data: data}
	})
}

// remote pulls a chart, and adds the dependencies that the chart does not carry.
// at is where the chart's version is written.
func (a *assembly) remote(r request, at diag.Position, depth int) *node {
	result := a.store.pull(a.ctx, r)
	a.needs = append(a.needs, need{request: r, at: at, pin: result.pin})
	if result.err != nil {
		a.report(result.err)
		return nil
	}
	a.checkVendored(result.pin)
	n := a.archive(r.Name+" "+result.pin.Resolved, result.data, depth)
	if n != nil {
		n.origin = r
	}
	return a.complete(n, depth)
}
