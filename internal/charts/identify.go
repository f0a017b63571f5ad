package charts

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/fetch"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/spec"
)

// Identify returns a chart's name and version without loading or fetching it. It
// reads platen.lock or the folder's Chart.yaml. What neither says is "".
func (s *Store) Identify(chart spec.Chart) (name, version string) {
	if chart.Git.IsGit() {
		return "", ""
	}
	if chart.Path.Value == "" {
		key := lockfile.Key{Repo: chart.Repo, Name: chart.Name, Version: chart.Version.Value}
		return chart.Name, s.locked[key].Resolved
	}
	data, err := s.opts.Files.ReadFile(path.Join(chart.Path.Value, "Chart.yaml"))
	if err != nil {
		return "", ""
	}
	var metadata struct{ Name, Version string }
	if yaml.Unmarshal(data, &metadata) != nil {
		return "", ""
	}
	return metadata.Name, metadata.Version
}

// SourceVersion is a git repository or a URL, at the version that platen.lock holds.
type SourceVersion struct {
	// Label is the same for all versions of one source.
	Label, Name string
	// Ref is a git ref, or the version numbers in a URL, which may have none.
	Ref string
	// ID is the start of the commit, or of a file's digest.
	ID string
}

// LocksSources reports whether platen.lock holds a git repository or a URL, or is about to.
func (s *Store) LocksSources() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.locked)), maps.Keys(s.used))
	return slices.ContainsFunc(keys, func(key lockfile.Key) bool { return key.Kind != lockfile.Chart })
}

// IdentifySource returns the version of a source without fetching it.
func (s *Store) IdentifySource(remote spec.Remote) (version SourceVersion, isLocked bool) {
	key := lockfile.SourceKey(remote)
	pin, isLocked := s.locked[key]
	if !isLocked {
		return SourceVersion{}, false
	}
	id := fetch.Short(cmp.Or(pin.Resolved, pin.Digest))
	return SourceVersion{Label: fetch.Label(key), Name: key.Name, Ref: fetch.Version(key), ID: id}, true
}

// Contrast returns the words that tell two versions of a source apart: their refs, or
// their commits where a ref has moved.
func (v SourceVersion) Contrast(other SourceVersion) (own, others string) {
	switch {
	case v.Ref != other.Ref:
		return cmp.Or(v.Ref, v.ID), cmp.Or(other.Ref, other.ID)
	case v.Ref == "":
		return v.ID, other.ID
	}
	return v.Ref + "@" + v.ID, other.Ref + "@" + other.ID
}

// ManifestDigest asks an OCI registry for the digest of the manifest of a chart's exact version.
func (s *Store) ManifestDigest(ctx context.Context, chart spec.Chart) (string, error) {
	wanted, err := s.newRequest(chart.Repo, chart.Name, chart.Version.Value, chart.Access)
	if err != nil {
		return "", err
	}
	release, err := s.find(ctx, wanted, chart.Version.Value)
	return release.ManifestDigest, err
}
