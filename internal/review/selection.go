package review

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// picks applies the selection to the instances of the revisions. It returns a
// nil function if everything is selected.
func (c *comparer) picks(ctx context.Context, revisions ...*revision) (func(spec.Address) bool, error) {
	if c.Selection.IsAll() {
		return nil, nil
	}
	instances := map[spec.Address]*spec.Instance{}
	for _, r := range revisions {
		if err := c.addInstances(ctx, instances, r); err != nil {
			return nil, err
		}
	}
	picker := spec.NewPicker(c.Selection)
	picked := map[spec.Address]bool{}
	for _, address := range slices.SortedFunc(maps.Keys(instances), spec.Address.Compare) {
		picked[address] = picker.Picks(instances[address])
	}
	isPicked := func(address spec.Address) bool { return picked[address] }
	return isPicked, picker.Problems().Err()
}

// addInstances adds the instances of r. Addresses follow from the paths in
// rendered/, so the sources are loaded only if the selection needs their labels.
func (c *comparer) addInstances(ctx context.Context, instances map[spec.Address]*spec.Instance, r *revision) error {
	clusters := map[string]*spec.Cluster{}
	needsLabels := c.Selection.Labels.String() != ""
	if needsLabels && r.hasSources() {
		workspace, problems := render.Open(ctx, r.fsys, c.Options)
		if workspace == nil {
			return r.errorsIn(problems)
		}
		for _, cluster := range workspace.Platform.Clusters {
			clusters[cluster.Name] = cluster
			for _, instance := range cluster.Instances {
				instances[instance.Address] = instance
			}
		}
	}
	for name := range r.files {
		place, _ := tree.PlaceOf(name)
		address := place.Address
		if place.IsFlux || instances[address] != nil {
			continue
		}
		cluster := cmp.Or(clusters[address.Cluster], &spec.Cluster{Name: address.Cluster})
		instances[address] = &spec.Instance{Address: address, Cluster: cluster}
	}
	return nil
}
