package inventory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

// Kind says what has a version. The names are promised to scripts.
type Kind string

// A chart has a version, and an image a tag or a digest.
const (
	ChartKind Kind = "chart"
	ImageKind Kind = "image"
)

// Subject is a chart or an image of one instance, on whichever clusters.
type Subject struct {
	// Instance is the address within a cluster.
	Instance string
	Kind     Kind
	Name     string
}

// Row holds the versions of a subject.
type Row struct {
	Subject
	// ByCluster holds the versions on each cluster that has the subject, sorted.
	ByCluster map[string][]string
	// Differs is set if the clusters that have the instance do not agree.
	Differs bool
}

// Table sets the clusters of a render side by side.
type Table struct {
	// Clusters are in the order of their waves, and then of their names.
	Clusters []string
	Rows     []Row
}

// Versions returns the chart versions and image tags of the selected instances.
func Versions(ctx context.Context, w *render.Workspace, result *render.Result) (Table, error) {
	versions := map[Subject]map[string][]string{}
	add := func(address spec.Address, kind Kind, name, version string) {
		subject := Subject{Instance: address.Local(), Kind: kind, Name: name}
		if versions[subject] == nil {
			versions[subject] = map[string][]string{}
		}
		all := append(versions[subject][address.Cluster], version)
		versions[subject][address.Cluster] = slices.Compact(slices.Sorted(slices.Values(all)))
	}
	images, err := Images(ctx, result)
	if err != nil {
		return Table{}, err
	}
	for _, image := range images {
		name, version := splitReference(image.Reference)
		for _, address := range image.Instances {
			add(address, ImageKind, name, version)
		}
	}
	charts, err := chartsOf(ctx, w, result)
	if err != nil {
		return Table{}, err
	}
	for _, chart := range charts {
		add(chart.address, ChartKind, chart.name, chart.version)
	}
	return newTable(result, versions), nil
}

// splitReference splits an image into its repository, and its tag and digest.
func splitReference(reference string) (name, version string) {
	name, digest, hasDigest := strings.Cut(reference, "@")
	// A colon before the last slash is that of a port.
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, version = name[:colon], name[colon+1:]
	}
	if hasDigest {
		return name, version + "@" + digest
	}
	return name, cmp.Or(version, "latest")
}

type usedChart struct {
	address       spec.Address
	name, version string
}

// chartsOf returns the charts of the selected instances. The sources of a frozen
// instance do not say what it runs, so its version is "frozen".
func chartsOf(ctx context.Context, w *render.Workspace, result *render.Result) ([]usedChart, error) {
	found := make([][]usedChart, len(result.Selected))
	err := parallel.Each(ctx, 0, len(result.Selected), func(i int) error {
		address := result.Selected[i]
		cluster := w.Platform.Cluster(address.Cluster)
		if cluster == nil || cluster.InstanceAt(address) == nil {
			return nil
		}
		instance := cluster.InstanceAt(address)
		// Only a frozen instance can fail here, since the others have rendered.
		component, _ := w.Component(ctx, instance)
		if component == nil {
			return nil
		}
		for _, release := range component.Releases {
			sources := w.Of(instance)
			chart, _ := sources.Charts.Load(ctx, sources.Files, release.Chart)
			used := usedChart{address: address, name: release.Name, version: "frozen"}
			if chart != nil {
				used.name, used.version = chart.Identity()
			}
			if slices.Contains(result.Held, address) {
				used.version = "frozen"
			}
			found[i] = append(found[i], used)
		}
		return nil
	})
	return slices.Concat(found...), err
}

func newTable(result *render.Result, versions map[Subject]map[string][]string) Table {
	var table Table
	clusters := slices.Clone(result.Clusters)
	slices.SortStableFunc(clusters, func(a, b render.Cluster) int { return cmp.Compare(a.Wave, b.Wave) })
	for _, cluster := range clusters {
		table.Clusters = append(table.Clusters, cluster.Name)
	}
	clustersOf := map[string][]string{}
	for _, address := range result.Selected {
		clustersOf[address.Local()] = append(clustersOf[address.Local()], address.Cluster)
	}
	compare := func(a, b Subject) int {
		return cmp.Or(cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	}
	for _, subject := range slices.SortedFunc(maps.Keys(versions), compare) {
		row := Row{Subject: subject, ByCluster: versions[subject]}
		having := clustersOf[subject.Instance]
		differs := func(cluster string) bool { return !slices.Equal(row.ByCluster[cluster], row.ByCluster[having[0]]) }
		row.Differs = slices.ContainsFunc(having, differs)
		table.Rows = append(table.Rows, row)
	}
	return table
}
