package render

import (
	"context"
	"slices"

	"platen.dev/platen/internal/check/policy"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/spec"
)

// checkReleases reports what is wrong between the releases and the clusters of the run.
func (r *run) checkReleases() diag.List {
	if r.Releases == nil {
		return nil
	}
	var problems diag.List
	for _, c := range r.clusters {
		if c.spec != nil && c.spec.Wave > 0 {
			problems.Add(r.checkMissingReleases(c)...)
			problems.Add(checkHeldDependencies(c.spec)...)
		}
	}
	for address := range r.Releases.Records {
		if r.req.Selection.Matches(address, nil) && !r.Platform.CanHold(address) {
			problems.Add(diag.Warnf(code.UnusedRelease, diag.Position{File: releases.Dir}, "a release is kept although the instance is not staged on a later wave, and would come back if it were").
				At(address.String()).WithHint("run `platen promote --init`, which removes it"))
		}
	}
	return problems
}

// checkMissingReleases refuses a cluster that has no releases yet, and a rendered
// instance that has none. Any other instance without one is new, and waits for its turn.
func (r *run) checkMissingReleases(c *clusterRun) diag.List {
	isUnheld := func(i *spec.Instance) bool { return i.Staged && i.Held == nil }
	if slices.ContainsFunc(c.spec.Instances, isUnheld) {
		return diag.List{diag.Errorf(code.NoRelease, diag.Position{}, "the cluster is in a later wave, and has no releases yet").
			At(c.name).WithHint("run `platen promote --init`, and commit %s/", releases.Dir)}
	}
	var problems diag.List
	for _, instance := range c.spec.Written {
		_, isRecorded := r.Releases.Records[instance.Address]
		if instance.Staged && !isRecorded && c.existing[instance.Address] != nil {
			problems.Add(diag.Errorf(code.NoRelease, instance.Position, "the instance is rendered but has no release, so Flux would delete it").
				At(instance.Address.String()).WithHint("give it one from the work tree with `platen promote --init %s`, or restore its file in %s/ from git", instance.Address, releases.Dir))
		}
	}
	return problems
}

// checkHeldDependencies refuses a dependency that has not reached the cluster, or has left it.
func checkHeldDependencies(cluster *spec.Cluster) diag.List {
	var problems diag.List
	for _, instance := range cluster.Instances {
		dependencies := slices.Clip(instance.DependsOn)
		if project := instance.Address.Project; project != "" {
			own := spec.Address{Cluster: cluster.Name, Project: project, Name: spec.ProjectInstance}
			dependencies = append(dependencies, spec.Dependency{Address: own, Position: instance.Position})
		}
		for _, dependency := range dependencies {
			to := dependency.Address
			if to == namespacesAddress(cluster.Name) || cluster.InstanceAt(to) != nil {
				continue
			}
			problems.Add(diag.Errorf(code.UnknownDependency, dependency.Position, "the instance depends on %s, which has no release on this cluster", to.Local()).
				At(instance.Address.String()).WithHint("promote the two together: `platen promote %s %s`", instance.Address, to))
		}
	}
	return problems
}

// excuseHeldPolicies turns a policy's failures into notes where only a release fails.
// Were they errors, nothing could be rendered until the correction had passed all waves.
func (r *run) excuseHeldPolicies(ctx context.Context) error {
	isOfPolicy := func(p diag.Problem) bool { return p.Code == code.Policy }
	failsPolicy := func(j *job) bool {
		return j.instance.Held != nil && j.out != nil && slices.ContainsFunc(j.out.Problems, isOfPolicy)
	}
	return r.runPass(ctx, pass{takes: failsPolicy, do: func(ctx context.Context, j *job) {
		failed := r.policiesFailedByWorkTree(ctx, j)
		for i, p := range j.out.Problems {
			isAbout := func(rule spec.Policy) bool {
				return p.Position == rule.Position || slices.Contains(p.Related, rule.Position)
			}
			if isOfPolicy(p) && !slices.ContainsFunc(failed, isAbout) {
				j.out.Problems[i].Severity = diag.Note
			}
		}
	}})
}

// policiesFailedByWorkTree returns the policies that the work tree's version of a held
// instance fails. A version that does not render fails all, and a removed one none.
func (r *run) policiesFailedByWorkTree(ctx context.Context, held *job) []spec.Policy {
	written := held.cluster.spec.WrittenAt(held.instance.Address)
	if written == nil {
		return nil
	}
	probe := &job{instance: written, cluster: held.cluster}
	r.makeDraft(ctx, probe)
	if probe.draft == nil {
		return r.Platform.Policies
	}
	var (
		ignored diag.List
		objects []*manifest.Object
	)
	for _, s := range r.stageAndCheck(probe.draft, held.cluster.catalog.find, &ignored) {
		objects = append(objects, s.Object)
	}
	passes := func(rule spec.Policy) bool { return len(policy.Check([]spec.Policy{rule}, written, objects)) == 0 }
	return slices.DeleteFunc(slices.Clone(r.Platform.Policies), passes)
}
