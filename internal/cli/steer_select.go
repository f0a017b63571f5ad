package cli

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// steerFlags belong to status, suspend, resume and reconcile.
type steerFlags struct {
	*selectFlags
	*clusterFlags
}

func (a *app) addSteerFlags(cmd *cobra.Command) steerFlags {
	return steerFlags{a.addSelectFlags(cmd), addClusterFlags(cmd)}
}

// liveCluster is a selected cluster. Flux is nil if it could not be opened.
type liveCluster struct {
	*live.Flux
	spec *spec.Cluster
	// picked are the selected instances, sorted. An instance may be in the
	// platform, in the running cluster, or in both.
	picked []spec.Address
}

// openSelected contacts the clusters of a selection. It renders nothing, so it
// works while components are broken. If some clusters fail, it returns the
// others beside the errors.
func (a *app) openSelected(ctx context.Context, flags steerFlags, selection spec.Selection) ([]*liveCluster, diag.List) {
	platform, err := a.platformToSteer(ctx, selection)
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	clusters := clustersOf(platform, selection)
	if len(clusters) == 0 {
		_, problems := platform.Select(selection)
		return nil, problems
	}
	opened, problems := a.connect(ctx, flags.clusterFlags, clusters, selection)
	reached := make([]*liveCluster, len(clusters))
	for i, c := range clusters {
		reached[i] = &liveCluster{Flux: opened[i], spec: c}
		if opened[i] == nil {
			continue
		}
		if err := opened[i].CheckBootstrapped(); err != nil {
			reached[i].Flux = nil
			problems.Add(problemsAt(err, c.Name)...)
		}
	}
	unmatched := pick(reached, selection)
	// If a cluster failed, an unmatched selector may name an instance in that cluster.
	if !problems.HasErrors() && unmatched.HasErrors() {
		return nil, unmatched
	}
	return slices.DeleteFunc(reached, func(c *liveCluster) bool { return c.Flux == nil }), problems
}

// pick sets each cluster's picked instances, and reports the selectors that pick nothing.
func pick(clusters []*liveCluster, selection spec.Selection) diag.List {
	picker := spec.NewPicker(selection)
	for _, c := range clusters {
		instances := slices.Clone(c.spec.Instances)
		if c.Flux != nil {
			for _, address := range c.Instances() {
				if c.instance(address) == nil {
					instances = append(instances, &spec.Instance{Address: address, Cluster: c.spec})
				}
			}
		}
		c.picked = nil
		for _, instance := range instances {
			if picker.Picks(instance) {
				c.picked = append(c.picked, instance.Address)
			}
		}
		slices.SortFunc(c.picked, spec.Address.Compare)
	}
	return picker.Problems()
}

// instance returns nil for an address that the platform does not have.
func (c *liveCluster) instance(address spec.Address) *spec.Instance {
	byAddress := func(instance *spec.Instance, wanted spec.Address) int { return instance.Address.Compare(wanted) }
	i, ok := slices.BinarySearchFunc(c.spec.Instances, address, byAddress)
	if !ok {
		return nil
	}
	return c.spec.Instances[i]
}

// clustersOf returns the clusters that the selection may have instances in. A
// cluster that a selector names is included even if no instance of the platform
// matches, because an instance may still run that the platform no longer has.
func clustersOf(platform *spec.Platform, selection spec.Selection) []*spec.Cluster {
	var clusters []*spec.Cluster
	for _, c := range platform.Clusters {
		namesCluster := func(s spec.Selector) bool { return s[0] == c.Name }
		isNamed := slices.ContainsFunc(selection.Selectors, namesCluster) && selection.Labels.Matches(c.Labels)
		generated := spec.Address{Cluster: c.Name, Name: spec.NamespacesInstance}
		hasMatch := selection.Matches(generated, c.Labels) || slices.ContainsFunc(c.Instances, selection.Includes)
		if isNamed || hasMatch {
			clusters = append(clusters, c)
		}
	}
	return clusters
}

// platformToSteer loads the platform. If platform/ does not load, it falls back
// on rendered/, so that a half-made edit cannot block a suspend during an incident.
func (a *app) platformToSteer(ctx context.Context, selection spec.Selection) (*spec.Platform, error) {
	root, err := a.root()
	if err != nil {
		return nil, err
	}
	workspace, problems := openSources(ctx, root, os.DirFS(root), a.renderOptions(&renderFlags{noCache: true}))
	if workspace != nil {
		return workspace.Platform, nil
	}
	existing, err := tree.Read(ctx, os.DirFS(root))
	needsLabels := selection.Labels.String() != "" // Only the platform has labels.
	if err != nil || len(existing.Files) == 0 || needsLabels {
		return nil, problems
	}
	a.printProblems(diag.List{diag.Warnf(code.PlatformUnreadable, diag.Position{}, "the platform does not load, so instances come from %s/ and no cluster has a context", tree.Dir).
		WithHint("`platen list` shows what is wrong")})
	return renderedPlatform(existing.Files), nil
}

// renderedPlatform rebuilds the clusters and instances from the Flux
// Kustomizations in rendered/.
func renderedPlatform(files tree.Files) *spec.Platform {
	platform := &spec.Platform{}
	var c *spec.Cluster
	for _, name := range files.Paths() {
		place, _ := tree.PlaceOf(name)
		if !place.IsIndex || place.Stage != spec.Main {
			continue
		}
		objects, _ := manifest.Decode(name, files[tree.FluxFile(place.Address, spec.Main)])
		if len(objects) != 1 {
			continue
		}
		// A Kustomization's path is the path of rendered/, then the instance's folder.
		renderedDir := strings.TrimSuffix(objects[0].Text("spec", "path"), tree.InstanceDir(place.Address))
		settings := spec.Flux{Namespace: objects[0].Namespace(), Path: path.Clean(renderedDir)}
		if c == nil || c.Name != place.Address.Cluster {
			c = &spec.Cluster{Name: place.Address.Cluster, Flux: settings}
			platform.Clusters = append(platform.Clusters, c)
		}
		c.Instances = append(c.Instances, &spec.Instance{Address: place.Address, Cluster: c, Flux: settings})
	}
	slices.SortFunc(platform.Clusters, func(a, b *spec.Cluster) int { return strings.Compare(a.Name, b.Name) })
	for _, c := range platform.Clusters {
		slices.SortFunc(c.Instances, func(a, b *spec.Instance) int { return a.Address.Compare(b.Address) })
	}
	return platform
}
