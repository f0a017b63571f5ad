package diff

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"

	"platen.dev/platen/internal/manifest"
)

// CauseKind is a sort of reason for a change.
type CauseKind string

// The kinds of cause, in the order in which a report lists them.
const (
	// CausePromotion is an instance that takes another release, or a hot fix.
	CausePromotion CauseKind = "promotion"
	CauseChart     CauseKind = "chart"
	CauseSubchart  CauseKind = "subchart"
	// CauseSource is a git repository or a URL at another version.
	CauseSource CauseKind = "source"
	// CauseInstance is an instance that the platform adds or removes.
	CauseInstance CauseKind = "instance"
	// CauseSetting is a field of the platform.
	CauseSetting CauseKind = "setting"
	// CauseFile is a file in a component's folder.
	CauseFile CauseKind = "file"
)

func causeKinds() []CauseKind {
	return []CauseKind{CausePromotion, CauseChart, CauseSubchart, CauseSource, CauseInstance, CauseSetting, CauseFile}
}

// Cause is one reason why some instances change.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Name is that of the chart or the source, the path of the setting or the file, or the component's folder.
	Name   string `json:"name"`
	Action Action `json:"action"`
	// Before and After are a chart's versions or a setting's values, where they are known.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// IsMajor marks a step between versions that semantic versioning lets break things.
	IsMajor bool `json:"major,omitempty"`
	// AppBefore and AppAfter are the versions of what a chart installs, if those change too.
	AppBefore string   `json:"appBefore,omitempty"`
	AppAfter  string   `json:"appAfter,omitempty"`
	Instances []string `json:"instances"`
}

// Hold is what a frozen instance holds back: how a fresh render differs from its files.
type Hold struct {
	Instance string `json:"instance"`
	Counts
	// Causes are the chart upgrades that wait.
	Causes []Cause `json:"causes"`
	// Fails is set if the instance's sources do not render, so that nothing was counted.
	Fails bool `json:"fails,omitempty"`
}

// IsMajorStep reports whether two versions differ in their major number. It is
// false for a text that is no semantic version.
func IsMajorStep(before, after string) bool {
	from, fromErr := semver.NewVersion(before)
	to, toErr := semver.NewVersion(after)
	// A bare number is more likely a build or a date than a major version.
	hasMinor := strings.Contains(before, ".") && strings.Contains(after, ".")
	return fromErr == nil && toErr == nil && hasMinor && from.Major() != to.Major()
}

// chartLabel matches the NAME-VERSION that charts put in their objects' labels.
var chartLabel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`) })

// labelledChart returns the chart that an object's labels name, or two empty texts.
func labelledChart(o *manifest.Object) (name, version string) {
	match := chartLabel().FindStringSubmatch(cmp.Or(o.Label("helm.sh/chart"), o.Label("chart")))
	if match == nil {
		return "", ""
	}
	// A label cannot hold the + of a version, so charts write _ for it.
	return match[1], strings.ReplaceAll(match[2], "_", "+")
}

// labelledUpgrades finds chart upgrades by the objects' labels. That needs no
// sources, so it works on any rendered/ in git.
func labelledUpgrades(pairs []*pair) []Cause {
	var causes []Cause
	for len(pairs) > 0 {
		instance := pairs[0].place.Instance
		own := leading(pairs, func(p *pair) bool { return p.place.Instance == instance })
		pairs = pairs[len(own):]
		causes = append(causes, upgradesOf(instance, own)...)
	}
	return causes
}

func upgradesOf(instance string, pairs []*pair) []Cause {
	upgrades := map[string]*Cause{}
	folders := map[string]string{} // the folder of each chart, as the files' headers name it
	for _, p := range pairs {
		if p.before == nil || p.after == nil {
			continue
		}
		oldName, oldVersion := labelledChart(p.before.Object)
		name, version := labelledChart(p.after.Object)
		if name == "" || name != oldName || version == oldVersion {
			continue
		}
		if upgrades[name] == nil {
			upgrades[name] = &Cause{Kind: CauseChart, Name: name, Action: Changed, Before: oldVersion, After: version, Instances: []string{instance}}
			folders[name], _, _ = strings.Cut(p.after.Source, "/templates/")
		}
		const appLabel = "app.kubernetes.io/version"
		oldApp, app := p.before.Label(appLabel), p.after.Label(appLabel)
		if oldApp != "" && app != "" && oldApp != app && app != version && upgrades[name].AppAfter == "" {
			upgrades[name].AppBefore = oldApp
			upgrades[name].AppAfter = app
		}
	}
	var causes []Cause
	for _, name := range slices.Sorted(maps.Keys(upgrades)) {
		for _, parent := range folders {
			if strings.HasPrefix(folders[name], parent+"/charts/") {
				upgrades[name].Kind = CauseSubchart
			}
		}
		causes = append(causes, *upgrades[name])
	}
	return causes
}

// Explain adds causes that were found in the sources. Each has one instance. A
// chart that the labels have named already is skipped. A setting keeps its values
// only if the report shows them anyway, because they may be bound for a Secret.
func (r *Report) Explain(found []Cause) {
	type chartUse struct{ instance, name string }
	isNamed := map[chartUse]bool{}
	for _, cause := range r.Causes {
		for _, instance := range cause.Instances {
			isNamed[chartUse{instance, cause.Name}] = true
		}
	}
	shown := r.shownTexts()
	causes := r.Causes
	for _, cause := range found {
		instance := cause.Instances[0]
		if cause.Kind == CauseChart && isNamed[chartUse{instance, cause.Name}] {
			continue
		}
		isShown := func(value string) bool {
			holdsValue := func(text string) bool { return strings.Contains(text, value) }
			return value == "" || value == "true" || value == "false" || slices.ContainsFunc(shown[instance], holdsValue)
		}
		if cause.Kind == CauseSetting && (!isShown(cause.Before) || !isShown(cause.After)) {
			cause.Before = ""
			cause.After = ""
		}
		causes = append(causes, cause)
	}
	r.Causes = mergeCauses(causes)
}

// shownTexts returns, for each instance, the values in each of its changes.
func (r *Report) shownTexts() map[string][]string {
	texts := map[string][]string{}
	for _, change := range r.Changes {
		var text strings.Builder
		for _, field := range change.Fields {
			text.WriteString(field.Before + "\n" + field.After + "\n")
			for _, line := range field.Lines {
				text.WriteString(line.Text + "\n")
			}
		}
		for _, place := range change.Objects {
			texts[place.Instance] = append(texts[place.Instance], text.String())
		}
	}
	return texts
}

// mergeCauses joins the causes that differ only in their instances, and sorts them by kind.
func mergeCauses(causes []Cause) []Cause {
	merged := []Cause{}
	index := map[[7]string]int{}
	for _, cause := range causes {
		key := [7]string{string(cause.Kind), cause.Name, string(cause.Action), cause.Before, cause.After, cause.AppBefore, cause.AppAfter}
		if i, found := index[key]; found {
			merged[i].Instances = append(merged[i].Instances, cause.Instances...)
			continue
		}
		cause.IsMajor = cause.HasVersions() && IsMajorStep(cause.Before, cause.After)
		cause.Instances = slices.Clone(cause.Instances)
		index[key] = len(merged)
		merged = append(merged, cause)
	}
	for i := range merged {
		slices.Sort(merged[i].Instances)
		merged[i].Instances = slices.Compact(merged[i].Instances)
	}
	slices.SortStableFunc(merged, func(a, b Cause) int {
		return slices.Index(causeKinds(), a.Kind) - slices.Index(causeKinds(), b.Kind)
	})
	return merged
}

// AsHolds reads the report as what its instances hold back.
func (r *Report) AsHolds() []Hold {
	holds := make([]Hold, len(r.Instances))
	for i, instance := range r.Instances {
		holds[i] = Hold{Instance: instance.Address, Counts: instance.Counts, Causes: []Cause{}}
		for _, cause := range r.Causes {
			if slices.Contains(cause.Instances, instance.Address) {
				cause.Instances = []string{instance.Address}
				holds[i].Causes = append(holds[i].Causes, cause)
			}
		}
	}
	return holds
}

// HasVersions reports whether Before and After are versions.
func (c Cause) HasVersions() bool {
	return c.Kind == CauseChart || c.Kind == CauseSubchart || c.Kind == CauseSource
}
