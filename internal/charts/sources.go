package charts

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/fetch"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// A git tree or a file at a URL goes the way of a remote chart: through platen.lock,
// the vendor folder and the cache. This file holds the steps that differ.

// opened is an unpacked source, or why there is none.
type opened struct {
	top source.Place
	err error
}

// Source returns what a reference names, with the entry of platen.lock that holds
// it. files records the looks at the vendor folder. If there are errors, the place is zero.
func (s *Store) Source(ctx context.Context, files *source.FS, reference spec.Reference) (source.Place, Pin, diag.List) {
	a := &assembly{ctx: ctx, store: s, files: files}
	place := a.source(reference)
	return place, a.needs[0].pin, placeAt(a.problems, reference[0].Position)
}

// placeAt returns a copy of problems in which the stand-ins point at a position.
func placeAt(problems diag.List, at diag.Position) diag.List {
	return placeAll(problems, spec.Chart{Position: at})
}

func sourceRequest(remote spec.Remote) request {
	return request{Key: lockfile.SourceKey(remote), access: remote.Access}
}

// source fetches what a reference names, and adds one need. It returns the zero place after an error.
func (a *assembly) source(reference spec.Reference) source.Place {
	remote, result := a.store.pullReference(a.ctx, reference)
	a.needs = append(a.needs, need{request: sourceRequest(remote), at: remote.Position, pin: result.pin})
	place, err := a.store.open(remote, result)
	if err != nil {
		a.report(err)
		return source.Place{}
	}
	a.checkVendored(result.pin)
	return place
}

// pullReference pulls the first reading of a reference that exists. If none does, it
// returns the first with its failure.
func (s *Store) pullReference(ctx context.Context, reference spec.Reference) (spec.Remote, pulled) {
	readings := s.lockedReadings(ctx, reference)
	for _, remote := range readings {
		if result := s.pull(ctx, sourceRequest(remote)); result.err == nil {
			return remote, result
		}
	}
	first := s.pull(ctx, sourceRequest(readings[0]))
	if len(readings) > 1 && !errors.Is(first.err, context.Canceled) {
		first.err = withOtherFailure(first.err, s.pull(ctx, sourceRequest(readings[1])).err)
	}
	return readings[0], first
}

// withOtherFailure adds the failure of a reference's second reading to the hint of the first.
func withOtherFailure(first, second error) error {
	problem := diag.From(first, diag.Position{})[0]
	other := diag.From(second, diag.Position{})[0]
	if problem.Code == code.NotLocked {
		return first
	}
	return problem.WithHint("%s", strings.TrimSpace(problem.Hint+"\nthe URL could be a file or a folder in git, and the other reading fails too: "+other.Message))
}

// lockedReadings returns the one reading that platen.lock settles, or else all of them.
// An entry for the file settles it. So does one for the repository, if that has the
// path: the repository may also be locked for the sake of another URL.
func (s *Store) lockedReadings(ctx context.Context, reference spec.Reference) spec.Reference {
	if len(reference) == 1 {
		return reference
	}
	isUnlocked := func(remote spec.Remote) bool {
		_, isLocked := s.locked[lockfile.SourceKey(remote)]
		return !isLocked
	}
	locked := slices.DeleteFunc(slices.Clone(reference), isUnlocked)
	if files := slices.DeleteFunc(slices.Clone(locked), spec.Remote.IsGit); len(files) > 0 {
		return files
	}
	if len(locked) > 0 && !s.lacksPath(ctx, locked[0]) {
		return locked
	}
	return reference
}

// lacksPath reports whether a git repository is at hand, and has nothing at remote's path.
func (s *Store) lacksPath(ctx context.Context, remote spec.Remote) bool {
	place, err := s.open(remote, s.pull(ctx, sourceRequest(remote)))
	if err != nil {
		return false
	}
	_, err = place.Files.Stat(place.Path)
	return errors.Is(err, fs.ErrNotExist)
}

// open returns the place that remote names, within the archive that was pulled for it.
func (s *Store) open(remote spec.Remote, result pulled) (source.Place, error) {
	if result.err != nil {
		return source.Place{}, result.err
	}
	unpacked := s.sources.Do(result.pin, func() opened {
		top, err := fetch.Open(result.pin.Key(), result.data)
		return opened{top, err}
	})
	if unpacked.err != nil || !remote.IsGit() {
		return unpacked.top, unpacked.err
	}
	return unpacked.top.Join(remote.Path)
}

// resolveSource learns the commit and the digest of a source. It returns the archive
// too if it had to download it.
func (s *Store) resolveSource(ctx context.Context, r request) (Pin, []byte, error) {
	commit, err := s.currentCommit(ctx, r)
	if err != nil {
		return Pin{}, nil, err
	}
	if earlier, known := s.lockedRelease(r.Entry(commit, "")); known && r.Kind == lockfile.Git {
		return r.Entry(commit, earlier.Digest), nil, nil
	}
	archive, err := s.downloadSource(ctx, r, commit)
	if errors.Is(err, fetch.ErrNoCommit) {
		err = diag.Errorf(code.NotFound, atVersion(), "%s has no commit %s", r.Repo, commit).WithHint("a branch or a tag must lead to it")
	}
	return r.Entry(commit, archive.Digest), archive.Data, err
}

// currentCommit returns the commit that the ref of r stands for now. A file has none.
func (s *Store) currentCommit(ctx context.Context, r request) (string, error) {
	if r.Kind == lockfile.File || spec.IsCommit(r.Version) {
		return r.Version, nil
	}
	refs, err := s.fetcher.Refs(ctx, r.Repo, r.access)
	if err != nil {
		return "", err
	}
	return refs.Commit(r.Version)
}

func (s *Store) downloadSource(ctx context.Context, r request, commit string) (fetch.Archive, error) {
	archive, err := s.fetcher.Download(ctx, r.Key, commit, r.access)
	if err == nil {
		s.cache.write(archive.Digest, archive.Data)
	}
	return archive, err
}

// downloadLocked downloads the source that pin holds, and verifies it.
func (s *Store) downloadLocked(ctx context.Context, r request, pin Pin) ([]byte, error) {
	archive, err := s.downloadSource(ctx, r, pin.Resolved)
	switch {
	case errors.Is(err, fetch.ErrNoCommit):
		return nil, diag.Errorf(code.NotFound, atVersion(), "%s no longer has the commit %s, which platen.lock holds for %s", r.Repo, fetch.Short(pin.Resolved), r.Version).
			WithHint("move on with `platen charts update %s`, or run `platen charts vendor` where the cache still has it", r.Name)
	case err != nil:
		return nil, err
	case archive.Digest == pin.Digest:
		return archive.Data, nil
	}
	mismatch := diag.Errorf(code.DigestMismatch, atVersion(), "digest mismatch: %s is %s, but platen.lock has %s", describe(pin), archive.Digest, pin.Digest)
	if pin.Kind == lockfile.Git {
		return nil, mismatch.WithHint("a commit's files cannot change, so the entry was probably edited; restore it from git")
	}
	return nil, mismatch.WithHint("the file was replaced on the server, or was tampered with\n"+
		"if you trust it, run `platen charts update %s` and review the diff", r.Name)
}

// sourceStatus fills in what the server now offers for a source.
func (s *Store) sourceStatus(ctx context.Context, r request, status Status) (Status, error) {
	if r.Kind == lockfile.File {
		archive, err := s.downloadSource(ctx, r, "")
		status.Locked = s.locked[r.Key].Digest
		status.Wanted = archive.Digest
		status.Latest = archive.Digest
		return status, err
	}
	commit, err := s.currentCommit(ctx, r)
	status.Wanted = commit
	status.Latest = commit
	if err != nil || spec.IsCommit(r.Version) {
		return status, err
	}
	refs, err := s.fetcher.Refs(ctx, r.Repo, r.access)
	if tag := refs.NewerTag(r.Version); tag != "" {
		status.Latest = tag
	}
	return status, err
}

// describe names what an entry holds, for a message.
func describe(pin Pin) string {
	switch pin.Kind {
	case lockfile.Git:
		return pin.Repo + " at " + fetch.Short(pin.Version)
	case lockfile.File:
		return diag.RedactURLs(pin.Repo)
	}
	return pin.Name + " " + pin.Resolved
}

// matches reports whether data is the archive of pin.
func matches(data []byte, pin Pin) bool {
	if pin.Kind == lockfile.Chart {
		return digestArchive(data) == pin.Digest
	}
	return fetch.Digest(pin.Kind, data) == pin.Digest
}
