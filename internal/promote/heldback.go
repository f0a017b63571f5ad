package promote

import (
	"context"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/spec"
)

// HeldBack returns the selected instances that the work tree would change, add or
// remove, in order. Every render asks this, so it compares files and settings, and
// renders only one instance for each set of inputs that looks unchanged.
func (p *Promoter) HeldBack(ctx context.Context, selection spec.Selection) ([]spec.Address, error) {
	var (
		waiting []spec.Address
		ids     []string
	)
	sharing := map[string][]spec.Address{}
	for _, instance := range p.known() {
		if !instance.Staged || !selection.Includes(instance) {
			continue
		}
		written := p.written(instance.Address)
		switch {
		case instance.Held == nil && written == nil:
		case instance.Held == nil || written == nil || !releases.SameJSON(p.w.StoredSettings(instance), p.w.StoredSettings(written)):
			waiting = append(waiting, instance.Address)
		default:
			id := instance.Held.Inputs
			if sharing[id] == nil {
				ids = append(ids, id)
			}
			sharing[id] = append(sharing[id], instance.Address)
		}
	}
	isChanged, err := p.changedInputs(ctx, ids, sharing)
	for id := range isChanged {
		waiting = append(waiting, sharing[id]...)
	}
	slices.SortFunc(waiting, spec.Address.Compare)
	return waiting, err
}

// changedInputs returns the IDs of the sets of inputs that differ from the work tree.
// sharing holds the instances of each set.
func (p *Promoter) changedInputs(ctx context.Context, ids []string, sharing map[string][]spec.Address) (map[string]bool, error) {
	isChanged := map[string]bool{}
	var (
		unchanged []string
		samples   []*spec.Instance
	)
	for _, id := range ids {
		if p.hasEditedFile(id) {
			isChanged[id] = true
			continue
		}
		unchanged = append(unchanged, id)
		samples = append(samples, p.written(sharing[id][0]))
	}
	// Only a render shows a file that is new, or a lock entry that has moved.
	traces, err := p.w.Locked().Trace(ctx, samples)
	for i, trace := range traces {
		sample := samples[i].Address
		held := p.w.Of(p.w.Platform.Cluster(sample.Cluster).InstanceAt(sample))
		inputs, _ := p.w.Releases.Inputs(unchanged[i]) // Opening the workspace has read it.
		snapshot, _, failure := p.snapshot(trace)
		differs := trace.Failure != nil || failure != nil
		for name := range snapshot.Files {
			differs = differs || inputs.Files[name] == ""
		}
		lacksPin := func(pin charts.Pin) bool { return !held.Charts.Holds(pin) }
		lacksTag := func(tag string) bool { return !slices.Contains(inputs.Tags, tag) }
		if differs || slices.ContainsFunc(trace.Pins, lacksPin) || slices.ContainsFunc(trace.Tags, lacksTag) {
			isChanged[unchanged[i]] = true
		}
	}
	return isChanged, err
}

// hasEditedFile reports whether the work tree has changed or removed a file of a set of inputs.
func (p *Promoter) hasEditedFile(id string) bool {
	inputs, _ := p.w.Releases.Inputs(id) // Opening the workspace has read it.
	for name, content := range inputs.Files {
		// A release has its own versions of these two.
		if name == charts.LockFile || name == ".gitattributes" {
			continue
		}
		text, err := p.w.Files.ReadFile(name)
		raw, _ := p.w.Files.ReadRaw(name)
		if err != nil || releases.ID(text) != content && releases.ID(raw) != content {
			return true
		}
	}
	return false
}
