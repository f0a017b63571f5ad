package review

import (
	"context"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

// changedSources returns the git repositories and URLs of an instance that are at another version.
func (s sources) changedSources(ctx context.Context, before, after *spec.Instance) []diff.Cause {
	versions := s.after.SourceVersions(ctx, after)
	if len(versions) == 0 {
		return nil
	}
	oldVersions := s.before.SourceVersions(ctx, before)
	var causes []diff.Cause
	for _, version := range versions {
		i := slices.IndexFunc(oldVersions, func(old charts.SourceVersion) bool {
			return old.Label == version.Label && !slices.Contains(versions, old)
		})
		if i < 0 || slices.Contains(oldVersions, version) {
			continue
		}
		from, to := oldVersions[i].Contrast(version)
		if from != to {
			causes = append(causes, diff.Cause{Kind: diff.CauseSource, Name: version.Name, Action: diff.Changed, Before: from, After: to})
		}
	}
	return causes
}
