package cutover

import (
	"context"
	"encoding/json"
	"slices"

	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// cleanUp returns the next of the steps that remove what Helm and the old objects have left behind.
func (j *Job) cleanUp(ctx context.Context) (*Step, error) {
	if err := j.checkHandedOver(ctx); err != nil {
		return nil, err
	}
	for _, next := range []func(context.Context) (*Step, error){j.deleteReleases, j.dropHelmFields, j.deleteHelmRecords} {
		step, err := next(ctx)
		if err != nil || len(step.Commands) > 0 {
			return step, err
		}
	}
	return &Step{
		Name: Finish, Title: "remove the record of the import: the cluster is platen's now",
		Files: map[string][]byte{fluxtree.RecordFile(j.Cluster.Name): nil},
		Notes: []string{"the old Kustomizations and HelmReleases are still in their files, where an edit does nothing. " +
			"Once no other cluster uses one, delete it, with its entry under exclude"},
		Then: "commit and push", Back: revertCommit,
	}, nil
}

func (j *Job) backAfterDeletion() string {
	return j.backFromHandOver() + ". Helm then upgrades each release, and runs its upgrade hooks"
}

// checkHandedOver fails until every instance is ready.
func (j *Job) checkHandedOver(ctx context.Context) error {
	cluster, err := j.Client.Open(ctx, j.Cluster, spec.Selection{})
	if err != nil {
		return err
	}
	var addresses []spec.Address
	for _, instance := range j.Cluster.Instances {
		addresses = append(addresses, instance.Address)
	}
	statuses, _, err := cluster.Status(ctx, addresses)
	for _, status := range statuses {
		if status.State != live.Ready {
			return notLive(HandOver, "%s is %s", status.Address, status.State)
		}
	}
	return err
}

// deleteReleases also deletes the HelmCharts, because helm-controller cleans up nothing after a suspended release.
func (j *Job) deleteReleases(ctx context.Context) (*Step, error) {
	found, err := j.readOld(ctx)
	if err != nil {
		return nil, err
	}
	if err := found.checkSuspended(); err != nil {
		return nil, err
	}
	step := &Step{Name: Delete, Title: "delete the suspended HelmReleases, and what only they used", Then: runAndRepeat, Back: j.backAfterDeletion()}
	var ids []manifest.ID
	for _, release := range j.Record.Releases {
		ids = append(ids, release.ID())
		if release.HelmChart != (fluxtree.Name{}) {
			ids = append(ids, release.HelmChart.ID())
		}
	}
	for _, name := range j.Record.Needless {
		// Anything in the cluster may read a ConfigMap, so one is never deleted.
		isUsed := name.Kind == "ConfigMap" || slices.ContainsFunc(found.others, func(o *manifest.Object) bool { return fluxtree.Mentions(o, name.ID()) })
		if !isUsed {
			ids = append(ids, name.ID())
		}
	}
	for _, id := range ids {
		o, err := j.Client.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		if o != nil {
			step.Commands = append(step.Commands, j.deletion(id))
		}
	}
	return step, nil
}

// dropHelmFields takes Helm's entries out of managedFields. While Helm owns a field too, Flux cannot remove it.
func (j *Job) dropHelmFields(ctx context.Context) (*Step, error) {
	step := &Step{
		Name: Disown, Title: "drop Helm's claim to the fields, so that one which is no longer rendered goes; this restarts nothing",
		Then: runAndRepeat, Back: j.backAfterDeletion(),
	}
	for _, rendered := range j.releaseObjects() {
		o, err := j.Client.Get(ctx, rendered.ID())
		if err != nil {
			return nil, err
		}
		if o == nil {
			continue
		}
		if operations := disowning(o, rendered); len(operations) > 0 {
			// The operations hold only text, so there is no error.
			patch, _ := json.Marshal(operations)
			step.Commands = append(step.Commands, j.about("patch", rendered.ID(), "--type", "json", "--patch", string(patch)))
		}
	}
	return step, nil
}

// releaseObjects returns the rendered objects of the instances that replace releases.
func (j *Job) releaseObjects() []*manifest.Object {
	var objects []*manifest.Object
	for _, name := range j.Existing.Files.Paths() {
		place, _ := tree.PlaceOf(name)
		isRelease := slices.ContainsFunc(j.Record.Releases, func(r fluxtree.RecordedRelease) bool {
			return place.Address == spec.Address{Cluster: j.Cluster.Name, Name: r.Instance}
		})
		if isRelease && !place.IsFlux && !place.IsIndex {
			// A render has checked these files.
			found, _ := manifest.Decode(name, j.Existing.Files[name])
			objects = append(objects, found...)
		}
	}
	return objects
}

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value,omitempty"`
}

// disowning returns the patch that removes Helm's entries and marks from a live object. Each
// removal of an entry follows a test, so the patch fails if the list has changed meanwhile.
func disowning(o, rendered *manifest.Object) []operation {
	entries := manifest.ListAt(o.Fields, "metadata", "managedFields")
	// Flux skips an object that it is to create only once, and a patch cannot leave the list empty.
	if !slices.ContainsFunc(entries, func(entry any) bool { return live.IsFluxManager(manifest.TextAt(entry, "manager")) }) {
		return nil
	}
	var operations []operation
	for i, entry := range slices.Backward(entries) {
		if manager := manifest.TextAt(entry, "manager"); live.IsHelmManager(manager) {
			at := manifest.Keys("metadata", "managedFields").Index(i)
			operations = append(operations, operation{Op: "test", Path: at.Key("manager").Pointer(), Value: manager}, operation{Op: "remove", Path: at.Pointer()})
		}
	}
	for _, mark := range []manifest.Path{
		manifest.Keys("metadata", "annotations", "meta.helm.sh/release-name"),
		manifest.Keys("metadata", "annotations", "meta.helm.sh/release-namespace"),
		manifest.Keys("metadata", "labels", "helm.toolkit.fluxcd.io/name"),
		manifest.Keys("metadata", "labels", "helm.toolkit.fluxcd.io/namespace"),
	} {
		_, isLive := mark.Get(o.Fields)
		_, isRendered := mark.Get(rendered.Fields)
		if isLive && !isRendered {
			operations = append(operations, operation{Op: "remove", Path: mark.Pointer()})
		}
	}
	return operations
}

// deleteHelmRecords comes last, because the records are also the way back.
func (j *Job) deleteHelmRecords(ctx context.Context) (*Step, error) {
	step := &Step{
		Name: Forget, Title: "delete Helm's records, so that nobody can uninstall by them", Then: runAndRepeat,
		Back: "as from the step before, but Helm then installs each release anew over its objects, and runs its install hooks",
	}
	for _, release := range j.Record.Releases {
		selector := "owner=helm,name=" + release.Release
		hasRecord, err := j.Client.HasSecret(ctx, release.StorageNamespace, selector)
		if err != nil {
			return nil, err
		}
		if hasRecord {
			step.Commands = append(step.Commands, j.kubectl("delete", "secret", "--namespace", release.StorageNamespace, "--selector", selector))
		}
	}
	return step, nil
}
