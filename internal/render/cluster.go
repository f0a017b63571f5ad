package render

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// checkAndOrderCluster does the work that needs all of a cluster's instances. It
// treats kept files and fresh ones alike, so a partial render agrees with a full one.
func (r *run) checkAndOrderCluster(c *clusterRun) {
	for _, j := range c.jobs {
		if j.out != nil && j.state != selected {
			c.dropClusterScopedNamespaces(j.out)
		}
	}
	r.generateNamespaces(c)
	owners := c.checkOwnership()
	c.checkAPIVersions()
	if !r.req.Preview {
		c.checkAbsentDependencies()
	}
	var problems diag.List
	c.graph, problems = flux.NewGraph(c.units())
	c.problems.Add(problems...)
	if c.graph != nil {
		r.writeKustomizations(c, owners)
		r.checkAcross(c)
	}
}

// dropClusterScopedNamespaces corrects the IDs of an output that was read from
// rendered/. A cluster-scoped object may have a namespace in its file, which is
// no part of its identity.
func (c *clusterRun) dropClusterScopedNamespaces(out *output) {
	for i, m := range out.Objects {
		clusterScoped, isBuiltIn := kube.Builtin(m.ID.GroupKind)
		if d := c.catalog[m.ID.GroupKind]; !isBuiltIn && d != nil {
			clusterScoped = d.ClusterScoped
		}
		if clusterScoped {
			out.Objects[i].ID.Namespace = ""
		}
	}
}

// checkAPIVersions warns of a chart that was told an API is missing although the
// cluster has its CRD. Such a chart has probably left out some objects.
func (c *clusterRun) checkAPIVersions() {
	var served map[string]string
	for _, j := range c.jobs {
		if j.out == nil || len(j.out.MissingAPIs) == 0 {
			continue
		}
		if served == nil {
			served = c.catalog.served()
		}
		for _, api := range j.out.MissingAPIs {
			version, isServed := served[api.Value]
			isDeclined := slices.Contains(c.spec.DeclinedAPIs, api.Value) || slices.Contains(c.spec.DeclinedAPIs, version)
			if isServed && !isDeclined {
				problem := diag.Warnf(code.DeniedAPI, api.Position, "the chart asked for the API %s and was told no, although the cluster has its CRD", api.Value)
				problem.Entry = api.Value
				c.problems.Add(problem.At(j.instance.Address.String()).WithHint("set apiVersions: %q: true on the cluster, or false to keep it from charts", api.Value))
			}
		}
	}
}

// served maps each group/version and group/version/Kind to its group/version.
func (c catalog) served() map[string]string {
	served := map[string]string{}
	for kind, d := range c {
		for _, version := range d.Versions {
			api := kind.Group + "/" + version
			served[api] = api
			served[api+"/"+kind.Kind] = api
		}
	}
	return served
}

// checkAbsentDependencies warns of a selected instance that waits for an instance
// which is neither selected nor in rendered/.
func (c *clusterRun) checkAbsentDependencies() {
	isAbsent := map[spec.Address]bool{}
	for _, j := range c.jobs {
		isAbsent[j.instance.Address] = j.state == absent
	}
	for _, j := range c.jobs {
		address := j.instance.Address
		project := spec.Dependency{Address: spec.Address{Cluster: c.name, Project: address.Project, Name: spec.ProjectInstance}, Position: j.instance.Position}
		for _, dependency := range append(slices.Clip(j.instance.DependsOn), project) {
			if j.isPicked && isAbsent[dependency.Address] {
				c.problems.Add(diag.Warnf(code.NotRendered, dependency.Position, "Flux will wait for %s, which is not rendered yet", dependency.Address.Local()).
					At(address.String()).WithHint("select it too"))
			}
		}
	}
}

// units describes the cluster's instances for ordering. It includes instances
// that failed, so that their names and dependencies are checked in the same run.
func (c *clusterRun) units() []flux.Unit {
	var units []flux.Unit
	for _, j := range c.jobs {
		if j.out == nil && j.state == generated {
			continue
		}
		unit := flux.Unit{Instance: j.instance}
		if j.out != nil {
			unit.Objects = make([]flux.Member, len(j.out.Objects))
			for i, m := range j.out.Objects {
				unit.Objects[i] = m.Member
			}
			for _, d := range j.out.CRDs {
				unit.Defines = append(unit.Defines, d.Kind)
			}
		}
		units = append(units, unit)
	}
	return units
}

// writeKustomizations generates the files of the cluster's flux/ folder.
func (r *run) writeKustomizations(c *clusterRun, owners map[manifest.ID]owner) {
	jobs := make(map[*spec.Instance]*job, len(c.jobs))
	for _, j := range c.jobs {
		jobs[j.instance] = j
	}
	c.flux = make(tree.Files, len(c.graph.Nodes))
	for _, node := range c.graph.Nodes {
		name := tree.FluxFile(node.Instance.Address, node.Stage)
		j := jobs[node.Instance]
		switch {
		case j.state == orphaned:
			if data := r.req.Existing.Files[name]; data != nil {
				c.flux[name] = data
			}
		case j.state == absent && !r.req.Preview && r.req.Existing.Files[name] != nil:
			c.problems.Add(diag.Warnf(code.NotRendered, diag.Position{File: tree.Dir + "/" + name}, "this goes because the instance's folder is missing, and Flux would then delete its objects").
				At(node.Instance.Address.String()).WithHint("select the instance too"))
		case j.out != nil:
			o := node.Kustomization()
			if other, taken := owners[o.ID()]; taken {
				c.problems.Add(diag.Errorf(code.DuplicateObject, other.job.instance.Position, "%s is also what platen generates for %s", o.ID(), node.Instance.Address.Local()).
					At(other.job.instance.Address.String()).WithHint("exclude the one from %s", other.source()))
			}
			c.problems.Add(r.checker.Flux(o, c.spec, c.catalog.find).At(node.Instance.Address.String())...)
			c.flux[name] = tree.Generate(o.Source, o.Fields)
		}
	}
}
