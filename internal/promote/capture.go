package promote

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// capture is the release of an instance as the work tree has it now. It serves all
// later waves, so it holds what the instance reads on any of their clusters.
type capture struct {
	// release is an ID, or "" if there is a failure.
	release string
	failure diag.List
	// instances are the work tree's on those clusters. Each has a trace.
	instances []*spec.Instance
	traces    []render.Trace
	// ignored are the files that were read, and left out because git ignores them.
	ignored []string
}

// capturedInputs is a set of inputs that was added to the store.
type capturedInputs struct {
	id      string
	ignored []string
	err     error
}

// captureAll fills in the captures of the targets. It fails only if ctx is done.
func (p *Promoter) captureAll(ctx context.Context, targets []spec.Address) error {
	var (
		added     []*capture
		instances []*spec.Instance
	)
	for _, target := range targets {
		if p.captures[target.On("")] != nil {
			continue
		}
		c := &capture{}
		for _, cluster := range p.w.Platform.Clusters {
			if written := cluster.WrittenAt(target.On(cluster.Name)); written != nil && written.Staged {
				c.instances = append(c.instances, written)
			}
		}
		p.captures[target.On("")] = c
		added = append(added, c)
		instances = append(instances, c.instances...)
	}
	traces, err := p.w.Trace(ctx, instances)
	if err != nil {
		return err
	}
	for _, c := range added {
		c.traces = traces[:len(c.instances)]
		traces = traces[len(c.instances):]
		p.addRelease(c)
	}
	return nil
}

// addRelease adds the release of a traced capture to the store, in memory.
func (p *Promoter) addRelease(c *capture) {
	for _, trace := range c.traces {
		c.failure.Add(trace.Failure...)
	}
	if c.failure != nil {
		return
	}
	inputs := p.addInputs(c.traces)
	if inputs.err != nil {
		c.failure = diag.From(inputs.err, diag.Position{})
		return
	}
	settings := map[string]json.RawMessage{}
	for _, cluster := range p.w.Platform.Clusters {
		if cluster.Wave > 0 {
			settings[cluster.Name] = nil
		}
	}
	for _, instance := range c.instances {
		settings[instance.Address.Cluster] = p.w.StoredSettings(instance)
	}
	c.ignored = inputs.ignored
	c.release = p.w.Releases.AddRelease(inputs.id, settings)
}

// addInputs adds all that the traces read to the store, in memory.
func (p *Promoter) addInputs(traces []render.Trace) capturedInputs {
	var all render.Trace
	for _, trace := range traces {
		if trace.Accesses != all.Accesses {
			all.Accesses += trace.Accesses
		}
		all.Pins = append(all.Pins, trace.Pins...)
		all.Tags = append(all.Tags, trace.Tags...)
	}
	slices.SortFunc(all.Pins, lockfile.Compare)
	all.Pins = slices.Compact(all.Pins)
	all.Tags = slices.Compact(slices.Sorted(slices.Values(all.Tags)))
	// The many instances of one component read the same files.
	key := fmt.Sprintf("%s %v %q", all.Accesses, all.Pins, all.Tags)
	if known, isKnown := p.inputs[key]; isKnown {
		return known
	}
	snapshot, ignored, err := p.snapshot(all)
	inputs := capturedInputs{ignored: ignored, err: err}
	if err == nil {
		inputs.id = p.w.Releases.AddInputs(snapshot, all.Tags)
	}
	p.inputs[key] = inputs
	return inputs
}

// snapshot returns the files that a release holds for a trace. A release is committed,
// so it must not hold what git is told to ignore or to encrypt. The ignored files are
// the second result.
func (p *Promoter) snapshot(trace render.Trace) (source.Snapshot, []string, error) {
	isIgnored, err := p.ignored()
	if err != nil {
		return source.Snapshot{}, nil, err
	}
	snapshot := p.w.Files.Snapshot(trace.Accesses)
	// Vendored archives and CUE modules stay where they are. The release's own
	// platen.lock and cue.mod/module.cue name them.
	isRemote := func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return top == charts.VendorDir || top == source.ModulesDir
	}
	isLeftOut := func(name string) bool {
		// Some users generate cue.mod/ in each checkout. It holds only schemas.
		return isRemote(name) || !strings.HasPrefix(name, "cue.mod/") && isIgnored(p.w.Files.RealPath(name))
	}
	snapshot.Folders = slices.DeleteFunc(snapshot.Folders, isLeftOut)
	var ignored []string
	for _, name := range slices.Sorted(maps.Keys(snapshot.Files)) {
		if isLeftOut(name) {
			delete(snapshot.Files, name)
			ignored = append(ignored, name)
		} else if filter := p.w.Files.Filter(name); filter != "" && filter != "lfs" {
			return source.Snapshot{}, nil, diag.Errorf(code.PromotionRefused, diag.Position{File: name}, "git stores this file through the filter %s, and a release would commit it as plain text", filter).
				WithHint("encrypt it with SOPS instead, or set staged: false on the instances that read it")
		}
	}
	if len(trace.Pins) > 0 {
		snapshot.Files[charts.LockFile] = lockfile.Format(trace.Pins)
	}
	return snapshot, slices.DeleteFunc(ignored, isRemote), nil
}

// checkCaptures renders each new release of the steps for all of its clusters, and
// refuses one that does not give the objects of the work tree.
func (p *Promoter) checkCaptures(ctx context.Context, steps []Step) diag.List {
	var (
		problems diag.List
		held     []*spec.Instance
		wanted   []render.Trace
		owners   []*capture
	)
	isChecked := map[*capture]bool{}
	for _, step := range steps {
		c := p.captures[step.Address.On("")]
		if c == nil || isChecked[c] || !step.Moves() || c.release != step.After.Release {
			continue
		}
		isChecked[c] = true
		for i, written := range c.instances {
			instance, more := p.w.Hold(written.Cluster, written.Address, releases.State{Release: c.release})
			problems.Add(more...)
			held = append(held, instance)
			wanted = append(wanted, c.traces[i])
			owners = append(owners, c)
		}
	}
	if problems.HasErrors() {
		return problems
	}
	traces, err := p.w.Trace(ctx, held)
	for i, trace := range traces {
		if !bytes.Equal(trace.Digest, wanted[i].Digest) {
			problems.Add(incomplete(owners[i], trace).At(held[i].Address.String()))
		}
	}
	return append(problems, diag.From(err, diag.Position{})...)
}

// incomplete is the error for a release that renders otherwise than the work tree.
func incomplete(c *capture, replay render.Trace) diag.Problem {
	if len(c.ignored) > 0 {
		return diag.Errorf(code.PromotionRefused, diag.Position{}, "the instance needs a file that git ignores, and a release would commit it: %s", diag.Enumerate(c.ignored, 5)).
			WithHint("add the file with `git add --force`, or set staged: false on the instance")
	}
	problem := diag.Errorf(code.InternalError, diag.Position{}, "a release of the instance would not render what the work tree does")
	return problem.WithHint("%s", strings.TrimSpace("please report this; until then, set staged: false on the instance\n"+replay.Failure.Error()))
}
