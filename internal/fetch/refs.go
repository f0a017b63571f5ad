package fetch

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/spec"
)

const (
	tagPrefix    = "refs/tags/"
	branchPrefix = "refs/heads/"
)

// Refs are the references of a git repository.
type Refs struct {
	url     string
	commits map[string]gitrepo.Commit
}

// Commit returns the commit that a ref stands for. As in git, a tag wins over a branch.
func (r Refs) Commit(ref string) (string, error) {
	if spec.IsCommit(ref) {
		return ref, nil
	}
	for _, prefix := range []string{"", "refs/", tagPrefix, branchPrefix} {
		if commit, found := r.commits[prefix+ref]; found {
			return string(commit), nil
		}
	}
	names := slices.Concat(r.names(branchPrefix), r.names(tagPrefix))
	hint := diag.Suggest(ref, names, "write a tag, a branch, or all 40 digits of a commit")
	return "", diag.Errorf(code.NotFound, diag.Position{}, "%s has no tag or branch named %s", r.url, ref).WithHint("%s", hint)
}

// names returns the references that start with prefix, without it, sorted.
func (r Refs) names(prefix string) []string {
	var names []string
	for _, full := range slices.Sorted(maps.Keys(r.commits)) {
		if name, found := strings.CutPrefix(full, prefix); found {
			names = append(names, name)
		}
	}
	return names
}

// NewerTag returns the newest tag in the series of a tag, or "" if there is no newer
// one. A series shares the text before the version, as web-1.2.0 and web-1.3.0 do.
// Only a pre-release is followed by pre-releases.
func (r Refs) NewerTag(ref string) string {
	ref = strings.TrimPrefix(ref, tagPrefix)
	series, current := splitTag(ref)
	if _, isTag := r.commits[tagPrefix+ref]; !isTag || current == nil {
		return ""
	}
	newest, newestTag := current, ""
	for _, tag := range r.names(tagPrefix) {
		prefix, version := splitTag(tag)
		if version == nil || prefix != series {
			continue
		}
		isAllowed := version.Prerelease() == "" || current.Prerelease() != ""
		if isAllowed && version.GreaterThan(newest) {
			newest = version
			newestTag = tag
		}
	}
	return newestTag
}

var versionedTag = regexp.MustCompile(`^(.*?)v?(\d+\.\d+(?:\.\d+)?(?:[-+].*)?)$`)

// splitTag returns the version in a tag, or nil, and the text before that version.
func splitTag(tag string) (series string, version *semver.Version) {
	match := versionedTag.FindStringSubmatch(tag)
	if match == nil {
		return "", nil
	}
	version, _ = semver.NewVersion(match[2])
	return match[1], version
}
