package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/spec"
)

// isExact reports whether text names one version. 1.2 is a range, as under Helm.
func isExact(text string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	return err == nil
}

// checkRange returns an error unless text is a version or a range of versions.
func checkRange(text string) error {
	if _, err := semver.NewConstraint(text); err != nil || strings.TrimSpace(text) == "" {
		return diag.Errorf(code.InvalidSetting, atVersion(), "%q is neither a version nor a range of versions", text).
			WithHint(`write "1.2.3", or a range such as "^1.2.0", "~1.2.0" or "*"`)
	}
	return nil
}

// satisfies reports whether version is in the range wanted. It follows Helm,
// except that build metadata must match if wanted has any:
// 1.0.0+a and 1.0.0+b are different archives.
func satisfies(version, wanted string) bool {
	v, versionErr := semver.NewVersion(version)
	constraint, rangeErr := semver.NewConstraint(wanted)
	if versionErr != nil || rangeErr != nil {
		return false
	}
	_, build, hasBuild := strings.Cut(wanted, "+")
	if hasBuild && isExact(wanted) && build != v.Metadata() {
		return false
	}
	return constraint.Check(v)
}

// newestFirst sorts versions, and drops repeats and texts that are not versions.
func newestFirst(versions []string) []string {
	var parsed []*semver.Version
	for _, text := range versions {
		if v, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, v)
		}
	}
	slices.SortFunc(parsed, func(a, b *semver.Version) int {
		return cmp.Or(
			b.Compare(a),
			// Semver does not order builds. Comparing lengths first makes build 10 newer than build 9.
			cmp.Compare(len(b.Metadata()), len(a.Metadata())),
			cmp.Compare(b.Original(), a.Original()),
		)
	})
	sorted := make([]string, len(parsed))
	for i, v := range parsed {
		sorted[i] = v.Original()
	}
	return slices.Compact(sorted)
}

// newestMatch returns the newest version that satisfies wanted, or "".
func newestMatch(versions []string, wanted string) string {
	if isExact(wanted) && slices.Contains(versions, wanted) {
		return wanted
	}
	for _, version := range newestFirst(versions) {
		if satisfies(version, wanted) {
			return version
		}
	}
	return ""
}

// latest returns the newest release, or the newest pre-release if there is none.
func latest(versions []string) string {
	return cmp.Or(newestMatch(versions, "*"), newestMatch(versions, ">=0.0.0-0"))
}

func isNewer(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && a.GreaterThan(b)
}

// checkPin refuses an entry whose resolved version is outside its range, which
// happens only when platen.lock is edited by hand.
func checkPin(pin Pin) error {
	if pin.Kind != lockfile.Chart {
		if spec.IsCommit(pin.Version) && pin.Resolved != pin.Version {
			return fmt.Errorf("%s is locked at another commit than its ref names", pin.Name)
		}
		return nil
	}
	if !satisfies(pin.Resolved, pin.Version) {
		return fmt.Errorf("%s is locked at %s, which does not satisfy %s", pin.Name, pin.Resolved, pin.Version)
	}
	return nil
}
