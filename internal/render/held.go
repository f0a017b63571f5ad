package render

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// On a later wave, an instance is held: it renders from its release, and not from the
// work tree. Each set of stored inputs gets a workspace of its own, because all that a
// workspace remembers of a path is true for one set of files only.

// holdLaterWaves replaces the staged instances of the platform with those that the
// releases describe.
func (w *Workspace) holdLaterWaves(ctx context.Context) diag.List {
	if w.Platform.Waves == nil {
		return nil
	}
	var problems diag.List
	w.Releases, problems = releases.Open(ctx, w.Files)
	if problems.HasErrors() {
		return problems
	}
	w.ofInputs = map[string]*Workspace{}
	recorded := map[string][]spec.Address{}
	for address := range w.Releases.Records {
		recorded[address.Cluster] = append(recorded[address.Cluster], address)
	}
	for _, cluster := range w.Platform.Clusters {
		// A cluster without records keeps the work tree's instances, so that commands
		// can list them. checkReleases refuses to render them.
		if cluster.Wave > 0 && len(recorded[cluster.Name]) > 0 {
			problems.Add(w.holdCluster(cluster, recorded[cluster.Name])...)
		}
	}
	return problems
}

func (w *Workspace) holdCluster(cluster *spec.Cluster, recorded []spec.Address) diag.List {
	var problems diag.List
	instances := slices.DeleteFunc(slices.Clone(cluster.Written), func(i *spec.Instance) bool { return i.Staged })
	for _, address := range recorded {
		state := w.Releases.Records[address].Current
		written := cluster.WrittenAt(address)
		if state.Release == "" || written != nil && !written.Staged {
			continue
		}
		instance, more := w.Hold(cluster, address, state)
		problems.Add(more.At(address.String())...)
		if instance != nil {
			instance.Frozen = written != nil && written.Frozen
			instances = append(instances, instance)
		}
	}
	slices.SortFunc(instances, func(a, b *spec.Instance) int { return a.Address.Compare(b.Address) })
	cluster.Instances = instances
	return problems
}

// Hold returns the instance that a state of Releases describes, or nil and errors. It
// does not add the instance to the cluster. It must not run beside other calls.
func (w *Workspace) Hold(cluster *spec.Cluster, address spec.Address, state releases.State) (*spec.Instance, diag.List) {
	release, err := w.Releases.Release(state.Release)
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	held := &spec.Held{Release: state.Release, Inputs: release.Inputs}
	for _, fix := range state.HotFixes {
		held.HotFixes = append(held.HotFixes, fix.Field)
	}
	settings, err := w.SettingsOf(address, state)
	if err != nil {
		return nil, diag.From(err, diag.Position{File: releases.RecordFile(address)})
	}
	if problems := w.openInputs(release.Inputs); problems.HasErrors() {
		return nil, problems
	}
	instance, problems := w.loader.StoredInstance(cluster, address, settings, releases.ReleaseFile(state.Release))
	if instance != nil {
		instance.Held = held
	}
	return instance, problems
}

// SettingsOf returns the stored settings of an instance in a state, with its hot fixes.
func (w *Workspace) SettingsOf(address spec.Address, state releases.State) (json.RawMessage, error) {
	release, err := w.Releases.Release(state.Release)
	if err != nil {
		return nil, err
	}
	settings := release.On(address.Cluster)
	if settings == nil {
		return nil, diag.Errorf(code.DamagedRelease, diag.Position{}, "the release %s has no settings for this cluster", spec.ShortID(state.Release)).
			WithHint("after renaming a cluster, delete its folder in %s and run `platen promote --init`", releases.Dir)
	}
	for _, fix := range state.HotFixes {
		settings, err = load.WithStoredField(settings, fix.Field, fix.Value)
		if err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// openInputs makes the workspace for a set of stored inputs, unless it exists.
func (w *Workspace) openInputs(id string) diag.List {
	if w.ofInputs[id] != nil {
		return nil
	}
	inputs, err := w.Releases.Inputs(id)
	if err != nil {
		return diag.From(err, diag.Position{})
	}
	files := w.Releases.Loaders(inputs)
	folders := slices.Concat(inputs.Folders, w.addSharedFiles(files))
	held := *w
	held.Files = w.loader.Sources(source.Assemble(files, folders))
	held.loader = w.loader.ForRelease(inputs.Tags)
	held.helm = helm.NewRenderer()
	held.kustomize = kustomize.NewBuilder()
	held.opts.Locked = true
	problems := held.openCharts()
	if !problems.HasErrors() {
		w.ofInputs[id] = &held
	}
	return problems
}

// addSharedFiles adds the files that every release takes from the work tree, and returns
// their folders. Those files cannot change a render: vendored archives are verified
// against the release's own lock, and certificates only say whom to trust.
func (w *Workspace) addSharedFiles(files map[string]source.Loader) (folders []string) {
	share := func(name string) { files[name] = func() ([]byte, error) { return w.Files.ReadRaw(name) } }
	for _, access := range w.Platform.Repositories {
		if access.CAFile != "" && files[access.CAFile] == nil {
			share(access.CAFile)
		}
	}
	// An archive that cannot be listed counts as not vendored, which a render reports.
	_ = fs.WalkDir(w.Files, charts.VendorDir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			folders = append(folders, name)
		default:
			share(name)
		}
		return err
	})
	return folders
}

// Of returns the workspace whose files an instance renders from.
func (w *Workspace) Of(instance *spec.Instance) *Workspace {
	if instance.Held == nil {
		return w
	}
	return w.ofInputs[instance.Held.Inputs]
}

// AllHeld returns the instance of each current and previous release. The instances of
// a group share their files.
func (w *Workspace) AllHeld() ([][]*spec.Instance, diag.List) {
	if w.Releases == nil {
		return nil, nil
	}
	var problems diag.List
	byInputs := map[string][]*spec.Instance{}
	for _, address := range slices.SortedFunc(maps.Keys(w.Releases.Records), spec.Address.Compare) {
		if !w.Platform.CanHold(address) {
			continue
		}
		for _, state := range w.Releases.Records[address].States() {
			instance, more := w.Hold(w.Platform.Cluster(address.Cluster), address, state)
			problems.Add(more...)
			if instance != nil {
				byInputs[instance.Held.Inputs] = append(byInputs[instance.Held.Inputs], instance)
			}
		}
	}
	var groups [][]*spec.Instance
	for _, id := range slices.Sorted(maps.Keys(byInputs)) {
		groups = append(groups, byInputs[id])
	}
	return groups, problems.Merged()
}

// StoredSettings returns an instance's settings as a release stores them.
func (w *Workspace) StoredSettings(instance *spec.Instance) json.RawMessage {
	return w.loader.StoredSettings(instance)
}

// reading returns the run that reads an instance's files. That is r itself unless the
// instance is held.
func (r *run) reading(instance *spec.Instance) *run {
	workspace := r.Of(instance)
	if workspace == r.Workspace {
		return r
	}
	return r.ofWorkspace.Do(workspace, func() *run {
		return &run{Workspace: workspace, req: r.req, inspecting: r.inspecting, keyPrefix: r.keyPrefix, cores: r.cores, takingCores: r.takingCores}
	})
}

// withReleaseHint tells the reader that a problem's line is one of a release's files.
func withReleaseHint(p diag.Problem, instance *spec.Instance) diag.Problem {
	if instance.Held == nil || p.Severity == diag.Note && p.Code != code.Policy {
		return p
	}
	const hint = "the instance renders from its release, so the line is as it stood then; a correction arrives by `platen promote`"
	if p.Hint == "" {
		return p.WithHint(hint)
	}
	return p.WithHint("%s\n%s", p.Hint, hint)
}
