package cutover

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"platen.dev/platen/internal/adopt/cuetext"
	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

const pinComment = `What only the cluster knew at its cut-over.
Remove a version when you next upgrade its chart: it overrides the component's.
A Job under alreadyRun is left out until it changes. A new cluster needs those Jobs.`

func (j *Job) pinFile() string { return "platform/" + j.Cluster.Name + "-cutover.cue" }

// pins holds the settings of each instance that has some, in order.
type pins struct {
	instances []string
	settings  map[string]cuetext.Struct
}

func (p *pins) add(instance, label string, value any) {
	settings := p.settings[instance]
	settings.Add(label, value)
	if len(settings) > 0 && p.settings[instance] == nil {
		p.instances = append(p.instances, instance)
	}
	p.settings[instance] = settings
}

// text returns the file, or nil if there is nothing to pin.
func (p *pins) text(cluster string) ([]byte, error) {
	var instances cuetext.Struct
	for _, name := range slices.Sorted(slices.Values(p.instances)) {
		instances.Add(name, p.settings[name])
	}
	if len(instances) == 0 {
		return nil, nil
	}
	components := cuetext.Struct{{Label: "components", Value: instances}}
	return cuetext.File(pinComment, "platform", cuetext.Struct{{Label: "clusters", Value: cuetext.Struct{{Label: cluster, Value: components}}}})
}

// pin returns the step that writes down the live versions of charts and the hook Jobs that
// Helm has run. It returns nil if the files say that already.
func (j *Job) pin(ctx context.Context, found *old) (*Step, error) {
	p := &pins{settings: map[string]cuetext.Struct{}}
	unpinned, err := j.withPins(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, release := range found.releases {
		chart, err := j.liveChart(ctx, unpinned, release)
		if err != nil {
			return nil, err
		}
		var config cuetext.Struct
		config.Add("chart", chart)
		p.add(release.Instance, "config", config)
	}
	// The name of a hook Job depends on the version of its chart.
	pinned, err := j.withPins(ctx, p)
	if err != nil {
		return nil, err
	}
	rendered, problems := pinned.InspectAll(ctx, j.Existing, j.selection())
	if problems.HasErrors() {
		return nil, problems
	}
	for _, release := range found.releases {
		runs := map[string]any{}
		for _, o := range rendered[spec.Address{Cluster: j.Cluster.Name, Name: release.Instance}] {
			if name := o.RunName(); name != "" {
				runs[name] = true
			}
		}
		p.add(release.Instance, "alreadyRun", runs)
	}
	text, err := p.text(j.Cluster.Name)
	if present, _ := j.Workspace.Files.ReadFile(j.pinFile()); err != nil || bytes.Equal(present, text) {
		return nil, err
	}
	return &Step{
		Name: Pin, Title: "write down the live versions of charts, and the hook Jobs that Helm has run",
		Files: map[string][]byte{j.pinFile(): text},
		Then:  "run platen render, and then this command again", Back: "delete the file",
	}, nil
}

func (j *Job) selection() spec.Selection {
	return spec.Selection{Selectors: []spec.Selector{{j.Cluster.Name}}}
}

func (j *Job) withPins(ctx context.Context, p *pins) (*render.Workspace, error) {
	text, err := p.text(j.Cluster.Name)
	if err != nil {
		return nil, err
	}
	workspace, problems := j.Workspace.Reopen(ctx, map[string][]byte{j.pinFile(): text})
	return workspace, problems.Err()
}

// liveChart returns the fields of a chart that make it the version which the release runs.
func (j *Job) liveChart(ctx context.Context, workspace *render.Workspace, release liveRelease) (cuetext.Struct, error) {
	latest := release.latest()
	if manifest.TextAt(latest, "status") != "deployed" {
		return nil, refusal("Helm's last action on the %s has not succeeded, so it is unclear what runs", release.ID()).
			WithHint("if it is still under way, wait; otherwise revert the step %s, mend the release, and begin again", Freeze)
	}
	instance := workspace.Platform.Cluster(j.Cluster.Name).InstanceAt(spec.Address{Cluster: j.Cluster.Name, Name: release.Instance})
	if instance == nil {
		return nil, refusal("the platform no longer has the instance %s, which was to replace the %s", release.Instance, release.ID()).
			WithHint("if you have renamed it, write its new name into %s", fluxtree.RecordFile(j.Cluster.Name))
	}
	component, problems := workspace.Component(ctx, instance)
	if component == nil {
		return nil, problems
	}
	var fields cuetext.Struct
	version := manifest.TextAt(latest, "chartVersion")
	for _, r := range component.Releases {
		if r.Name != release.Release {
			continue
		}
		given := r.Chart.Version.Value
		isOther := r.Chart.Repo != "" && withoutSuffix(given) != withoutSuffix(version)
		if isOther && strings.HasPrefix(given, "v") {
			fields.Add("version", "v"+withoutSuffix(version))
		} else if isOther {
			fields.Add("version", withoutSuffix(version))
		}
		if r.Chart.VersionAs != "" && r.Chart.VersionAs != version {
			fields.Add("versionAs", version)
		}
	}
	return fields, nil
}

// withoutSuffix returns a version without what Flux may add to it or drop from it.
func withoutSuffix(version string) string {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "+")
	return version
}
