package charts

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"platen.dev/platen/internal/charts/lockfile"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/spec"
)

// request asks for a remote chart.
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
	repo, err := spec.NormalizeRepositoryWith(repo, s.remote.AccessNames())
	if err != nil {
		return request{}, err
	}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return request{}, diag.Errorf(diag.Position{}, "%q is not the name of a chart", name)
	}
	return request{lockfile.Key{Repo: repo, Name: name, Version: version}, access}, checkRange(version)
}

// pull returns the archive that platen.lock holds for r, or else resolves r.
func (s *Store) pull(ctx context.Context, r request) pulled {
	return s.pulls.Do(r, func() (result pulled) {
		// Dependencies are pulled on goroutines that no caller guards.
		defer func() {
			if cause := recover(); cause != nil {
				result.err = diag.Internal(diag.Position{}, cause)
			}
		}()
		pin, locked := s.locked[r.Key]
		if !locked || s.purpose.refresh(r.Name) {
			if pin, result.data, result.err = s.resolve(ctx, r); result.err != nil {
				return result
			}
		}
		if result.pin = s.use(pin); result.data == nil || result.pin != pin {
			result.data, result.err = s.archive(ctx, r, result.pin)
		}
		return result
	})
}

// archive looks in the vendor folder, then in the cache, then in the repository.
func (s *Store) archive(ctx context.Context, r request, pin Pin) ([]byte, error) {
	data, err := s.readVendored(pin)
	if data != nil || err != nil && !s.purpose.mendsVendor {
		return data, err
	}
	if data, err = s.cache.read(pin.Digest); err == nil {
		return data, nil
	}
	if s.opts.Offline {
		state := "is not in the cache"
		if errors.Is(err, errDamaged) {
			state = "is damaged in the cache"
		}
		return nil, diag.Errorf(diag.Position{}, "the chart %s %s %s, and --offline forbids a download", pin.Name, pin.Resolved, state).
			WithHint("run once without --offline, or keep the charts in the repository with `platen charts vendor`")
	}
	release, err := s.find(ctx, r, pin.Resolved)
	if errors.Is(err, registry.ErrNoVersion) {
		return nil, diag.Errorf(atVersion(), "%s no longer has %s %s, which platen.lock holds", r.Repo, r.Name, pin.Resolved).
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

func republished(pin Pin, digest string) error {
	return diag.Errorf(atVersion(), "digest mismatch: %s %s from %s is %s, but platen.lock has %s", pin.Name, pin.Resolved, pin.Repo, digest, pin.Digest).
		WithHint("the version was published again with other contents, or was tampered with\n"+
			"if you trust it, run `platen charts update --accept-republished %s` and review the diff", pin.Name)
}

// resolve chooses a version and learns its digest. It returns the archive too if
// it had to download it.
func (s *Store) resolve(ctx context.Context, r request) (Pin, []byte, error) {
	if s.opts.Locked || s.opts.Offline {
		return Pin{}, nil, diag.Errorf(atVersion(), "platen.lock has no entry for %s %s from %s", r.Name, r.Version, r.Repo).
			WithHint("run `platen render` with the network at hand, and commit platen.lock")
	}
	release, err := s.choose(ctx, r)
	if err != nil {
		return Pin{}, nil, err
	}
	pin := Pin{Repo: r.Repo, Name: r.Name, Version: r.Version, Resolved: release.Version, Digest: release.Digest}
	earlier, known := s.lockedRelease(pin)
	if known && earlier.Digest == release.Digest {
		return pin, nil, nil
	}
	got := s.download(ctx, r, release)
	switch pin.Digest = got.pin.Digest; {
	case got.err != nil:
		return Pin{}, nil, got.err
	case known && earlier.Digest == pin.Digest:
	case known && (!s.purpose.acceptRepublished || !s.purpose.refresh(r.Name)):
		return Pin{}, nil, republished(earlier, pin.Digest)
	case release.Digest != "" && release.Digest != pin.Digest:
		return Pin{}, nil, diag.Errorf(diag.Position{}, "digest mismatch: %s %s from %s is %s, but the repository's index says %s", r.Name, pin.Resolved, r.Repo, pin.Digest, release.Digest).
			WithHint("try again later; if it stays so, tell the publisher, and use an archive that you trust through chart.path")
	}
	return pin, got.data, nil
}

// lockedRelease finds the entry for the same archive, under whatever range, so
// that rewording a range does not let a republished chart in.
func (s *Store) lockedRelease(pin Pin) (Pin, bool) {
	for _, other := range slices.SortedFunc(maps.Values(s.locked), lockfile.Compare) {
		if other.Repo == pin.Repo && other.Name == pin.Name && other.Resolved == pin.Resolved {
			return other, true
		}
	}
	return Pin{}, false
}

func (s *Store) choose(ctx context.Context, r request) (registry.Release, error) {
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
	if version := choose(versions, r.Version); version != "" {
		release, err := s.find(ctx, r, version)
		if errors.Is(err, registry.ErrNoVersion) {
			err = diag.Errorf(atVersion(), "%s lists %s %s, but does not have it", r.Repo, r.Name, version)
		}
		return release, err
	}
	problem := diag.Errorf(atVersion(), "%s has no version of %s that matches %s", r.Repo, r.Name, r.Version)
	if sorted := newestFirst(versions); len(sorted) > 0 {
		problem = problem.WithHint("it has %s", diag.Enumerate(sorted, 5))
	}
	return registry.Release{}, problem
}

func (s *Store) versions(ctx context.Context, r request) ([]string, error) {
	repository, err := s.remote.Repository(r.Repo, r.access)
	if err != nil {
		return nil, err
	}
	return repository.Versions(ctx, r.Name)
}

func (s *Store) find(ctx context.Context, r request, version string) (registry.Release, error) {
	repository, err := s.remote.Repository(r.Repo, r.access)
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
			if data, err := s.cache.read(release.Digest); err == nil {
				return pulled{pin: Pin{Digest: release.Digest}, data: data}
			}
		}
		data, err := release.Download(ctx)
		if err != nil {
			return pulled{err: err}
		}
		digest := digestArchive(data)
		// Half an archive, or a login page, must not pass for a republished chart.
		if digest != release.Digest {
			if _, err := unpack(data, &budget{}); err != nil {
				return pulled{err: diag.Errorf(diag.Position{}, "cannot unpack the download of %s %s: %v", r.Name, r.Version, err)}
			}
		}
		s.cache.write(digest, data)
		return pulled{pin: Pin{Digest: digest}, data: data}
	})
}

// pulled returns a remote chart with the dependencies it lacks. at is where its
// version is written.
func (a *assembly) pulled(r request, at diag.Position, depth int) *node {
	result := a.store.pull(a.ctx, r)
	a.needs = append(a.needs, need{request: r, at: at, pin: result.pin})
	if result.err != nil {
		a.fail(result.err)
		return nil
	}
	a.checkVendored(result.pin)
	n := a.archive(r.Name+" "+result.pin.Resolved, result.data, depth)
	if n != nil {
		n.origin = r
	}
	return a.complete(n, depth)
}
