package render

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// complete does the work that needs all of a cluster's instances. It takes
// kept files and fresh ones alike, so a partial render agrees with a full one.
func (r *run) complete(s *site) {
	for _, j := range s.jobs {
		if j.out != nil && j.state != selected {
			s.settleScopes(j.out)
		}
	}
	r.generateNamespaces(s)
	owners := s.checkOwnership()
	s.checkAPIVersions()
	if !r.req.Preview {
		s.checkAbsentDependencies()
	}
	var problems diag.List
	s.graph, problems = flux.NewGraph(s.units())
	if s.problems.Add(problems...); s.graph != nil {
		r.writeKustomizations(s, owners)
	}
}

// settleScopes drops the namespace that a cluster-scoped object has in its file.
func (s *site) settleScopes(out *output) {
	for i, m := range out.Objects {
		clusterScoped, ok := kube.Builtin(m.ID.GroupKind)
		if d := s.catalog[m.ID.GroupKind]; !ok && d != nil {
			clusterScoped = d.ClusterScoped
		}
		if clusterScoped {
			out.Objects[i].ID.Namespace = ""
		}
	}
}

type owner struct {
	job  *job
	file string
}

// checkOwnership refuses an object of two instances: Flux would apply each in turn.
func (s *site) checkOwnership() map[manifest.ID]owner {
	owners := map[manifest.ID]owner{}
	for _, j := range s.jobs {
		if j.out == nil {
			continue
		}
		for _, m := range j.out.Objects {
			first, taken := owners[m.ID]
			if !taken {
				owners[m.ID] = owner{job: j, file: m.File}
				continue
			}
			blamed, other := owner{job: j, file: m.File}, first
			if blamed.job.state != selected && other.job.state == selected {
				blamed, other = other, blamed
			}
			hint := "one comes from " + blamed.job.sourceOf(blamed.file) + " and one from " + other.job.sourceOf(other.file) + "; rename one, or exclude it"
			if other.job.state == skipped || other.job.state == orphaned {
				hint += ";\nif it has moved, select " + other.job.instance.Address.Local() + " too"
			}
			s.problems.Add(diag.Errorf(blamed.job.instance.Position, "%s is rendered by both %s and %s", m.ID, other.job.instance.Address.Local(), blamed.job.instance.Address.Local()).
				At(blamed.job.instance.Address.String()).WithHint("%s", hint))
		}
	}
	return owners
}

func (j *job) sourceOf(file string) string {
	if source := tree.SourceOf(j.out.Files[file]); source != "" && j.state == selected {
		return source
	}
	return tree.Dir + "/" + file
}

// checkAPIVersions warns of a chart that took an API for missing although the
// cluster has its CRD: it has then left something out without a word.
func (s *site) checkAPIVersions() {
	var served map[string]string
	for _, j := range s.jobs {
		if j.out == nil || len(j.out.MissingAPIs) == 0 {
			continue
		}
		if served == nil {
			served = s.catalog.served()
		}
		for _, api := range j.out.MissingAPIs {
			if version, ok := served[api.Value]; ok && !slices.Contains(s.cluster.DeclinedAPIs, api.Value) && !slices.Contains(s.cluster.DeclinedAPIs, version) {
				s.problems.Add(diag.Warnf(api.Position, "the chart asked for the API %s and was told no, although the cluster has its CRD", api.Value).
					At(j.instance.Address.String()).WithHint("set apiVersions: %q: true on the cluster, or false to keep it from charts", api.Value))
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
			served[api], served[api+"/"+kind.Kind] = api, api
		}
	}
	return served
}

func (s *site) checkAbsentDependencies() {
	isAbsent := map[spec.Address]bool{}
	for _, j := range s.jobs {
		isAbsent[j.instance.Address] = j.state == absent
	}
	for _, j := range s.jobs {
		address := j.instance.Address
		project := spec.Dependency{Address: spec.Address{Cluster: s.name, Project: address.Project, Name: spec.ProjectInstance}, Position: j.instance.Position}
		for _, dependency := range append(slices.Clip(j.instance.DependsOn), project) {
			if j.isPicked && isAbsent[dependency.Address] {
				s.problems.Add(diag.Warnf(dependency.Position, "Flux will wait for %s, which is not rendered yet", dependency.Address.Local()).
					At(address.String()).WithHint("select it too"))
			}
		}
	}
}

// units include the instances that have no output, so that their names and
// dependencies are checked in the same run.
func (s *site) units() []flux.Unit {
	var units []flux.Unit
	for _, j := range s.jobs {
		unit := flux.Unit{Instance: j.instance}
		if j.out == nil && j.state == generated {
			continue
		}
		if j.out != nil {
			for _, m := range j.out.Objects {
				unit.Objects = append(unit.Objects, m.Member)
			}
			for _, d := range j.out.CRDs {
				unit.Defines = append(unit.Defines, d.Kind)
			}
		}
		units = append(units, unit)
	}
	return units
}

func (r *run) writeKustomizations(s *site, owners map[manifest.ID]owner) {
	jobs := make(map[*spec.Instance]*job, len(s.jobs))
	for _, j := range s.jobs {
		jobs[j.instance] = j
	}
	s.flux = make(tree.Files, len(s.graph.Nodes))
	for _, node := range s.graph.Nodes {
		name := tree.FluxFile(node.Instance.Address, node.Stage)
		switch j := jobs[node.Instance]; {
		case j.state == orphaned:
			if data := r.req.Existing.Files[name]; data != nil {
				s.flux[name] = data
			}
		case j.state == absent && !r.req.Preview && r.req.Existing.Files[name] != nil:
			s.problems.Add(diag.Warnf(diag.Position{File: tree.Dir + "/" + name}, "this goes because the instance's folder is missing, and Flux would then delete its objects").
				At(node.Instance.Address.String()).WithHint("select the instance too"))
		case j.out != nil:
			o := node.Kustomization()
			if other, taken := owners[o.ID()]; taken {
				s.problems.Add(diag.Errorf(other.job.instance.Position, "%s is also what platen generates for %s", o.ID(), node.Instance.Address.Local()).
					At(other.job.instance.Address.String()).WithHint("exclude the one from %s", other.job.sourceOf(other.file)))
			}
			s.problems.Add(r.checker.Flux(o, s.cluster, s.catalog.find).At(node.Instance.Address.String())...)
			s.flux[name] = tree.Generate(o.Source, o.Fields)
		}
	}
}
