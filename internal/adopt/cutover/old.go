package cutover

import (
	"context"
	"slices"

	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// old holds the cluster's Kustomizations and HelmReleases.
type old struct {
	// kustomizations are the converted ones that exist, each parent before its children.
	kustomizations []*manifest.Object
	// releases are the converted ones that exist.
	releases []liveRelease
	// others are all the rest.
	others []*manifest.Object
}

type liveRelease struct {
	fluxtree.RecordedRelease
	live *manifest.Object
}

func (j *Job) readOld(ctx context.Context) (*old, error) {
	all := map[manifest.ID]*manifest.Object{}
	found := &old{}
	for _, kind := range []manifest.GroupKind{fluxtree.KustomizationKind(), fluxtree.ReleaseKind()} {
		objects, err := j.Client.List(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			all[o.ID()] = o
			if !j.Record.Replaces(o.ID()) {
				found.others = append(found.others, o)
			}
		}
	}
	for _, name := range j.Record.Kustomizations {
		if o := all[name.ID()]; o != nil {
			found.kustomizations = append(found.kustomizations, o)
		}
	}
	for _, release := range j.Record.Releases {
		if o := all[release.ID()]; o != nil {
			found.releases = append(found.releases, liveRelease{RecordedRelease: release, live: o})
		}
	}
	return found, nil
}

// checkFrozen fails unless the old objects can be deleted without harm.
func (o *old) checkFrozen() error {
	for _, k := range o.kustomizations {
		policy := k.Text("spec", "deletionPolicy")
		if manifest.Dig(k.Fields, "spec", "prune") != false || policy != "" && policy != "Orphan" {
			return notLive(Freeze, "the %s would still delete its objects", k.ID())
		}
	}
	return o.checkSuspended()
}

func (o *old) checkSuspended() error {
	for _, release := range o.releases {
		if manifest.Dig(release.live.Fields, "spec", "suspend") != true {
			return notLive(Freeze, "the %s is not suspended", release.ID())
		}
	}
	return nil
}

// checkProtected fails while the root would prune an object that it is to stop applying.
func (j *Job) checkProtected(ctx context.Context, protected []manifest.ID) error {
	for _, id := range protected {
		o, err := j.Client.Get(ctx, id)
		if err != nil {
			return err
		}
		if o != nil && o.Annotation(flux.PruneKey) != "disabled" {
			return notLive(Freeze, "the %s is not protected from pruning", id)
		}
	}
	return nil
}

// latest returns Helm's last action on the release.
func (r liveRelease) latest() map[string]any {
	history := manifest.ListAt(r.live.Fields, "status", "history")
	if len(history) == 0 {
		return nil
	}
	return manifest.MapAt(slices.MaxFunc(history, func(a, b any) int {
		versionA, _ := manifest.Dig(a, "version").(int64)
		versionB, _ := manifest.Dig(b, "version").(int64)
		return int(versionA - versionB)
	}))
}
