package render

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// site is a cluster that the selection touches.
type site struct {
	name string
	// cluster is nil if only the existing tree has it.
	cluster *spec.Cluster
	// jobs are sorted by address.
	jobs []*job
	// existing holds the files of each instance, and under "" those of flux/.
	existing map[spec.Address]tree.Files

	// declared are the kinds of the cluster's scopes and crds.
	declared []*definition
	catalog  catalog
	graph    *flux.Graph
	flux     tree.Files
	problems diag.List
}

// state says where an instance's output comes from.
type state int

const (
	selected  state = iota // rendered now
	generated              // made by platen from the rest of the cluster
	held                   // selected, but frozen: its files stay
	skipped                // not selected: its files stay
	absent                 // not selected, and it has no files
	orphaned               // not selected, and gone from the platform: its files stay
)

// job is an instance on its way through the pipeline.
type job struct {
	instance *spec.Instance
	site     *site
	state    state
	isPicked bool
	draft    *draft
	out      *output
	// failure says why there is no output.
	failure diag.List
	timing  InstanceTiming
}

func (j *job) problems() diag.List {
	if j.out == nil {
		return j.failure
	}
	return append(j.failure, j.out.Problems...)
}

// plan finds the clusters to touch, and what to do with each instance in them.
func (r *run) plan() diag.List {
	sites := map[string]*site{}
	siteOf := func(name string) *site {
		if sites[name] == nil {
			sites[name] = &site{name: name, existing: map[spec.Address]tree.Files{}}
		}
		return sites[name]
	}
	for _, cluster := range r.Platform.Clusters {
		siteOf(cluster.Name).cluster = cluster
	}
	for name, data := range r.req.Existing.Files {
		place, _ := tree.PlaceOf(name)
		s := siteOf(place.Address.Cluster)
		if s.existing[place.Address] == nil {
			s.existing[place.Address] = tree.Files{}
		}
		s.existing[place.Address][name] = data
	}
	picker := spec.NewPicker(r.req.Selection)
	for _, name := range slices.Sorted(maps.Keys(sites)) {
		if s := sites[name]; r.planSite(s, picker) || r.req.Selection.IsAll() {
			r.sites = append(r.sites, s)
			r.declare(s)
		}
	}
	return picker.Problems()
}

// planSite reports whether the selection picks anything of the cluster.
func (r *run) planSite(s *site, picker *spec.Picker) (touched bool) {
	cluster := s.cluster
	if cluster == nil {
		cluster = &spec.Cluster{Name: s.name}
	}
	known := map[spec.Address]bool{{Cluster: s.name}: true, namespacesAddress(s.name): true}
	for _, instance := range cluster.Instances {
		known[instance.Address] = true
		j := &job{instance: instance, site: s, isPicked: picker.Picks(instance), timing: InstanceTiming{Address: instance.Address}}
		switch files := s.existing[instance.Address]; {
		case j.isPicked && instance.Frozen && !r.inspecting && files != nil:
			j.state = held
		case j.isPicked:
			j.state = selected
		case files != nil:
			j.state = skipped
		default:
			j.state = absent
		}
		s.jobs, touched = append(s.jobs, j), touched || j.isPicked
	}
	for address := range s.existing {
		if known[address] {
			continue
		}
		// One that is picked gets no job, and so is pruned. Its own labels are
		// gone with it, so only those of its cluster can pick it.
		if instance := standIn(address, cluster); r.req.Selection.Labels.IsDecidedBy(cluster.Labels) && picker.Picks(instance) {
			touched = true
		} else {
			s.jobs = append(s.jobs, &job{instance: instance, site: s, state: orphaned})
		}
	}
	if len(cluster.Instances) > 0 || len(s.existing) > 0 {
		instance := standIn(namespacesAddress(s.name), cluster)
		j := &job{instance: instance, site: s, state: generated, isPicked: picker.Picks(instance)}
		s.jobs, touched = append(s.jobs, j), touched || j.isPicked
	}
	slices.SortFunc(s.jobs, func(a, b *job) int { return a.instance.Address.Compare(b.instance.Address) })
	return touched
}

// standIn is an instance that the platform does not describe.
func standIn(address spec.Address, cluster *spec.Cluster) *spec.Instance {
	return &spec.Instance{Address: address, Cluster: cluster, Flux: cluster.Flux, Position: cluster.Position}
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
	for _, s := range r.sites {
		if len(s.existing) == 0 || remains[s.name] {
			continue
		}
		if emptied = append(emptied, s.name); !slices.Contains(r.req.RemoveClusters, s.name) {
			problems.Add(diag.Errorf(diag.Position{File: tree.Dir + "/" + s.name}, "the platform has nothing for this cluster any more, and Flux would delete all that it runs").
				At(s.name).WithHint("if that is meant, pass --remove-cluster %s; after a rename, point Flux at the new folder in the same change", s.name))
		}
	}
	for _, name := range r.req.RemoveClusters {
		if !slices.Contains(emptied, name) {
			problems.Add(diag.Warnf(diag.Position{}, "--remove-cluster %s: this render does not empty such a cluster", name).
				WithHint("the flag only permits it; take the cluster out of the platform first"))
		}
	}
	return problems
}
