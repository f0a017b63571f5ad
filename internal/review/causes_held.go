package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

// causesOfHeld compares the two sides of an instance that renders from a release on at
// least one of them. The files of the work tree do not reach it, so they are no cause.
func (s sources) causesOfHeld(ctx context.Context, before, after *spec.Instance) []diff.Cause {
	promotion := diff.Cause{
		Kind:   diff.CausePromotion,
		Name:   cmp.Or(after, before).Address.Local(),
		Action: actionOf(before != nil, after != nil),
		Before: releaseText(before),
		After:  releaseText(after),
	}
	if before == nil || after == nil {
		return []diff.Cause{promotion}
	}
	oldSettings, settings := s.before.Settings(before), s.after.Settings(after)
	if before.Held == nil || after.Held == nil {
		// A release spells out what the work tree inherits, so only config compares.
		oldSettings = map[string]any{"config": oldSettings["config"]}
		settings = map[string]any{"config": settings["config"]}
	}
	// A release has its own copy of these settings of the cluster.
	isStaged := func(cause diff.Cause) bool { return strings.HasPrefix(cause.Name, "cluster.flux.") }
	changed := slices.DeleteFunc(changedSettings(nil, oldSettings, settings), isStaged)
	charts, _ := s.changedCharts(ctx, before, after)
	causes := slices.Concat(charts, changed)
	// A second hot fix of the same setting leaves the release's name as it was.
	isOwn := func(cause diff.Cause) bool { return !strings.HasPrefix(cause.Name, "cluster.") }
	if promotion.Before != promotion.After || slices.ContainsFunc(changed, isOwn) {
		causes = append(causes, promotion)
	}
	return causes
}

// releaseText names what an instance renders from, or is "" if there is no instance.
func releaseText(instance *spec.Instance) string {
	switch {
	case instance == nil:
		return ""
	case instance.Held == nil:
		return WorkTree
	}
	return instance.Held.String()
}
