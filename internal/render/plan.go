package render

import (
	"context"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// clusterRun is the work of one render on one cluster.
type clusterRun struct {
	name string
	// spec is nil for a cluster that is in rendered/ but not in the platform.
	spec *spec.Cluster
	// jobs are sorted by address.
	jobs []*job
	// existing holds the files in rendered/ of each instance. The files of flux/
	// are under the address that has only the cluster's name.
	existing map[spec.Address]tree.Files

	// declared are the kinds of the cluster's scopes and crds.
	declared []*definition
	catalog  catalog
	graph    *flux.Graph
	// flux holds the wanted files of flux/.
	flux     tree.Files
	problems diag.List
	// hasShownReplaced is set once a check has seen an object that this render deletes or changes.
	hasShownReplaced bool
}

// state says where an instance's output comes from.
type state int

const (
	selected  state = iota // rendered now
	generated              // made by platen from the rest of the cluster
	frozen                 // selected, but frozen: its files stay
	skipped                // not selected: its files stay
	absent                 // not selected, and it has no files
	orphaned               // not selected, and gone from the platform: its files stay
)

// job is an instance on its way through the pipeline.
type job struct {
	instance *spec.Instance
	cluster  *clusterRun
	state    state
	// isPicked says whether the selection includes the instance, whatever its state.
	isPicked bool
	draft    *draft
	out      *output
	// failure says why there is no output.
	failure diag.List
	timing  InstanceTiming
	// findings are what the checks of the whole cluster found in the output.
	findings []finding
	// question is set for a job that only looks up lines. It is part of the cache key.
	question []byte
}

func (j *job) problems() diag.List {
	if j.out == nil {
		return j.failure
	}
	return append(j.failure, j.out.Problems...)
}

// plan finds the clusters to touch, and what to do with each instance in them.
func (r *run) plan(ctx context.Context) diag.List {
	clusters := map[string]*clusterRun{}
	clusterNamed := func(name string) *clusterRun {
		if clusters[name] == nil {
			clusters[name] = &clusterRun{name: name, existing: map[spec.Address]tree.Files{}}
		}
		return clusters[name]
	}
	for _, cluster := range r.Platform.Clusters {
		clusterNamed(cluster.Name).spec = cluster
	}
	for name, data := range r.req.Existing.Files {
		place, _ := tree.PlaceOf(name)
		c := clusterNamed(place.Address.Cluster)
		if c.existing[place.Address] == nil {
			c.existing[place.Address] = tree.Files{}
		}
		c.existing[place.Address][name] = data
	}
	picker := spec.NewPicker(r.req.Selection)
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		c := clusters[name]
		isTouched := r.planCluster(c, picker)
		if isTouched || r.req.Selection.IsAll() {
			r.clusters = append(r.clusters, c)
			r.readDeclaredKinds(ctx, c)
		}
	}
	return picker.Problems()
}

// planCluster makes the cluster's jobs, and reports whether the selection picks any of its instances.
func (r *run) planCluster(c *clusterRun, picker *spec.Picker) (touched bool) {
	cluster := c.spec
	if cluster == nil {
		cluster = &spec.Cluster{Name: c.name}
	}
	known := map[spec.Address]bool{{Cluster: c.name}: true, namespacesAddress(c.name): true}
	for _, instance := range cluster.Instances {
		known[instance.Address] = true
		j := &job{instance: instance, cluster: c, isPicked: picker.Picks(instance), timing: InstanceTiming{Address: instance.Address}}
		hasFiles := c.existing[instance.Address] != nil
		switch {
		case j.isPicked && instance.Frozen && !r.req.Thaw && hasFiles:
			j.state = frozen
		case j.isPicked:
			j.state = selected
		case hasFiles:
			j.state = skipped
		default:
			j.state = absent
		}
		c.jobs = append(c.jobs, j)
		touched = touched || j.isPicked
	}
	for address := range c.existing {
		if known[address] {
			continue
		}
		// This instance is in rendered/ but no longer in the platform. If it is
		// selected, it gets no job, so its files are deleted. Its labels are unknown,
		// so a label selector can match it only by its cluster's labels.
		instance := standIn(address, cluster)
		if r.req.Selection.Labels.IsDecidedBy(cluster.Labels) && picker.Picks(instance) {
			touched = true
		} else {
			c.jobs = append(c.jobs, &job{instance: instance, cluster: c, state: orphaned})
		}
	}
	if len(cluster.Instances) > 0 || len(c.existing) > 0 {
		instance := standIn(namespacesAddress(c.name), cluster)
		j := &job{instance: instance, cluster: c, state: generated, isPicked: picker.Picks(instance)}
		c.jobs = append(c.jobs, j)
		touched = touched || j.isPicked
	}
	slices.SortFunc(c.jobs, func(a, b *job) int { return a.instance.Address.Compare(b.instance.Address) })
	return touched
}

// standIn returns an instance for an address that the platform does not describe.
func standIn(address spec.Address, cluster *spec.Cluster) *spec.Instance {
	return &spec.Instance{Address: address, Cluster: cluster, Edition: cluster.Edition, Flux: cluster.Flux, Position: cluster.Position}
}

// checkRemovals guards against emptying a cluster by mistake, as after a rename.
func (r *run) checkRemovals(wanted tree.Files) diag.List {
	if r.req.Preview {
		return nil
	}
	remains := map[string]bool{}
	for name := range wanted {
		cluster, _, _ := strings.Cut(name, "/")
		remains[cluster] = true
	}
	var (
		problems diag.List
		emptied  []string
	)
	for _, c := range r.clusters {
		if len(c.existing) == 0 || remains[c.name] {
			continue
		}
		emptied = append(emptied, c.name)
		if !slices.Contains(r.req.RemoveClusters, c.name) {
			problems.Add(diag.Errorf(code.ClusterRemoval, diag.Position{File: tree.Dir + "/" + c.name}, "the platform has nothing for this cluster any more, and Flux would delete all that it runs").
				At(c.name).WithHint("if that is meant, pass --remove-cluster %s; after a rename, point Flux at the new folder in the same change", c.name))
		}
	}
	for _, name := range r.req.RemoveClusters {
		if !slices.Contains(emptied, name) {
			problems.Add(diag.Warnf(code.ClusterRemoval, diag.Position{}, "--remove-cluster %s: this render does not empty such a cluster", name).
				WithHint("the flag only permits it; take the cluster out of the platform first"))
		}
	}
	return problems
}
