package render

import (
	"crypto/sha256"
	"slices"

	"platen.dev/platen/internal/check/admission"
	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/tree"
)

// clusterChecks lists the checks that compare the objects of a cluster with each other.
func clusterChecks() []cross.Check {
	return []cross.Check{
		// References between objects.
		cross.References(),

		// Stages that could never pass.
		cross.Servers(),

		// Fields that Flux and a controller would fight over.
		cross.Autoscalers(),

		// Admission.
		admission.Check(),
	}
}

// finding is what such a check found, and the object at fault.
type finding struct {
	cross.Finding
	object *cross.Object
}

// checkAcross runs the checks of a whole cluster, and gives each finding to the job
// of the instance at fault. After an error, objects may be missing or malformed, so
// the checks would mostly report what follows from that error.
func (r *run) checkAcross(c *clusterRun) {
	if c.spec == nil || c.hasErrors() {
		return
	}
	input := cross.Input{Spec: c.spec, IsIncomplete: c.isIncomplete(), Graph: c.graph, Replaced: c.replaced, Workers: r.opts.Workers, CRD: c.catalog.find}
	jobs := make(map[*cross.Instance]*job, len(c.jobs))
	for _, j := range c.jobs {
		if j.out != nil {
			instance := j.crossInstance()
			input.Instances = append(input.Instances, instance)
			jobs[instance] = j
		}
	}
	key := sha256.Sum256([]byte("cluster " + c.name + " " + c.spec.KubeVersion.Text))
	input.Memory = cross.NewMemory(func() []byte {
		if r.cache == nil {
			return nil
		}
		return r.cache.Get(key)
	})
	cluster := cross.NewCluster(input)
	for _, check := range clusterChecks() {
		for _, f := range check.Run(cluster) {
			object := cluster.Find(manifest.IDOf(f.Problem.Subject))
			j := jobs[object.Instance]
			j.findings = append(j.findings, finding{Finding: f, object: object})
		}
	}
	if data := input.Memory.Bytes(); data != nil && r.cache != nil {
		r.cache.Put(key, data)
	}
}

// crossInstance returns the job's objects as the checks see them.
func (j *job) crossInstance() *cross.Instance {
	instance := &cross.Instance{Instance: j.instance, Objects: make([]*cross.Object, len(j.out.Objects))}
	for i, m := range j.out.Objects {
		instance.Objects[i] = &cross.Object{ID: m.ID, Stage: m.Stage, File: tree.Dir + "/" + m.File, Data: j.out.Files[m.File], Facts: m.Facts}
	}
	return instance
}

func (c *clusterRun) hasErrors() bool {
	return c.problems.HasErrors() || slices.ContainsFunc(c.jobs, func(j *job) bool { return j.problems().HasErrors() })
}

// isIncomplete reports whether the cluster has an instance whose objects are unknown.
func (c *clusterRun) isIncomplete() bool {
	return slices.ContainsFunc(c.jobs, func(j *job) bool { return j.state == absent })
}

// needsWholeCluster reports whether warnings with the code depend on other instances.
func needsWholeCluster(warning code.Code) bool {
	return slices.ContainsFunc(clusterChecks(), func(check cross.Check) bool { return slices.Contains(check.Codes, warning) })
}
