package review

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// sources are the two sides' sources. Comparing them says why instances change.
type sources struct {
	before, after *render.Workspace
	// files holds the changed files of each component folder that was compared.
	files map[string][]diff.Cause
}

// findCauses returns what differs in the sources of the instances that change. A
// report is worth reading without causes, so a side that does not load gives none.
func (c *comparer) findCauses(ctx context.Context, base, head *revision, changed []spec.Address) []diff.Cause {
	s := sources{before: c.openQuietly(ctx, base), after: c.openQuietly(ctx, head), files: map[string][]diff.Cause{}}
	if s.before == nil || s.after == nil {
		return nil
	}
	oldInstances, newInstances := instancesOf(s.before.Platform), instancesOf(s.after.Platform)
	var causes []diff.Cause
	for _, address := range changed {
		for _, cause := range s.causesOf(ctx, oldInstances[address], newInstances[address]) {
			cause.Instances = []string{address.String()}
			causes = append(causes, cause)
		}
	}
	return causes
}

// openQuietly loads a commit's platform without the network. It returns nil if that fails.
func (c *comparer) openQuietly(ctx context.Context, r *revision) *render.Workspace {
	if r.workspace != nil || !r.hasSources() {
		return r.workspace
	}
	options := c.Options
	options.Offline = true
	workspace, _ := render.Open(ctx, r.fsys, options)
	return workspace
}

func instancesOf(platform *spec.Platform) map[spec.Address]*spec.Instance {
	instances := map[spec.Address]*spec.Instance{}
	for _, cluster := range platform.Clusters {
		for _, instance := range cluster.Instances {
			instances[instance.Address] = instance
		}
	}
	return instances
}

// causesOf compares the two sides of an instance. Either may be nil.
func (s sources) causesOf(ctx context.Context, before, after *spec.Instance) []diff.Cause {
	switch {
	case before == nil && after == nil:
		return nil
	case before != nil && before.Held != nil, after != nil && after.Held != nil:
		return s.causesOfHeld(ctx, before, after)
	case before == nil:
		return []diff.Cause{{Kind: diff.CauseInstance, Name: after.Path.Value, Action: diff.Added}}
	case after == nil:
		return []diff.Cause{{Kind: diff.CauseInstance, Name: before.Path.Value, Action: diff.Removed}}
	}
	settings := changedSettings(nil, s.before.Settings(before), s.after.Settings(after))
	charts, folders := s.changedCharts(ctx, before, after)
	// An upgrade changes many of a chart's files, and its versions say enough.
	isInUpgradedChart := func(file diff.Cause) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(file.Name, folder+"/") })
	}
	files := slices.DeleteFunc(slices.Clone(s.changedFiles(after.Path.Value)), isInUpgradedChart)
	return slices.Concat(charts, s.changedSources(ctx, before, after), settings, files)
}

// changedSettings lists the fields below a path that differ. A list counts as one value.
func changedSettings(at manifest.Path, before, after any) []diff.Cause {
	if manifest.Equal(before, after) {
		return nil
	}
	oldFields, newFields := manifest.MapAt(before), manifest.MapAt(after)
	staysMap := (before == nil || oldFields != nil) && (after == nil || newFields != nil)
	if !staysMap {
		return []diff.Cause{{
			Kind: diff.CauseSetting, Name: at.String(), Action: actionOf(before != nil, after != nil),
			Before: settingText(before), After: settingText(after),
		}}
	}
	var causes []diff.Cause
	for _, key := range slices.Sorted(maps.Keys(manifest.Merge(oldFields, newFields))) {
		causes = append(causes, changedSettings(at.Key(key), oldFields[key], newFields[key])...)
	}
	return causes
}

// settingText returns a short scalar as text, and "" for any other value.
func settingText(value any) string {
	const short = 60
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	}
	text := fmt.Sprint(value)
	if len(text) > short {
		return ""
	}
	return text
}

func actionOf(existed, exists bool) diff.Action {
	switch {
	case !existed:
		return diff.Added
	case !exists:
		return diff.Removed
	}
	return diff.Changed
}

// changedCharts returns the releases whose chart has a new version, and the
// folders of those charts that lie in the repository.
func (s sources) changedCharts(ctx context.Context, before, after *spec.Instance) (causes []diff.Cause, folders []string) {
	component, _ := s.after.Component(ctx, after)
	if component == nil || len(component.Releases) == 0 {
		return nil, nil
	}
	oldComponent, _ := s.before.Component(ctx, before)
	if oldComponent == nil {
		return nil, nil
	}
	for _, release := range component.Releases {
		i := slices.IndexFunc(oldComponent.Releases, func(old spec.Release) bool { return old.Name == release.Name })
		if i < 0 {
			continue
		}
		oldName, oldVersion := s.before.Of(before).Charts.Identify(oldComponent.Releases[i].Chart)
		name, version := s.after.Of(after).Charts.Identify(release.Chart)
		if name != oldName || oldVersion == "" || version == "" || version == oldVersion {
			continue
		}
		causes = append(causes, diff.Cause{Kind: diff.CauseChart, Name: name, Action: diff.Changed, Before: oldVersion, After: version})
		if folder := release.Chart.Path.Value; folder != "" {
			folders = append(folders, folder)
		}
	}
	return causes, folders
}

// changedFiles returns the files in a folder that differ, at any depth.
func (s sources) changedFiles(dir string) []diff.Cause {
	if causes, isKnown := s.files[dir]; isKnown {
		return causes
	}
	oldEntries, _ := s.before.Files.ReadDir(dir)
	newEntries, _ := s.after.Files.ReadDir(dir)
	entries := map[string]fs.DirEntry{}
	for _, entry := range slices.Concat(oldEntries, newEntries) {
		entries[entry.Name()] = entry
	}
	var causes []diff.Cause
	for _, base := range slices.Sorted(maps.Keys(entries)) {
		name := path.Join(dir, base)
		switch {
		case strings.HasPrefix(base, ".") || name == tree.Dir:
		case entries[base].IsDir():
			causes = append(causes, s.changedFiles(name)...)
		default:
			// ReadFile evens out line ends, which a checkout may have converted.
			oldData, oldErr := s.before.Files.ReadFile(name)
			data, err := s.after.Files.ReadFile(name)
			if (oldErr == nil) != (err == nil) || !bytes.Equal(oldData, data) {
				causes = append(causes, diff.Cause{Kind: diff.CauseFile, Name: name, Action: actionOf(oldErr == nil, err == nil)})
			}
		}
	}
	s.files[dir] = causes
	return causes
}
