package cutover

import (
	"context"
	"fmt"
	"slices"

	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
	"platen.dev/platen/internal/workload"
)

// gate asks the server what Flux would make of rendered/. It fails if a Pod would start anew, if
// an object would be refused or forgotten, or if something would wait for ever. The notes name other changes.
func (j *Job) gate(ctx context.Context, found *old) (notes []string, err error) {
	if err := j.checkRendered(ctx); err != nil {
		return nil, err
	}
	cluster, err := j.Client.Open(ctx, j.Cluster, spec.Selection{})
	if err != nil {
		return nil, err
	}
	preview, err := cluster.Preview(ctx, j.Existing.Files, func(spec.Address) bool { return true })
	if err != nil {
		return nil, err
	}
	var problems diag.List
	for _, p := range preview.Problems {
		if p.Severity == diag.Error {
			problems.Add(p)
		} else if p.Code == code.IncompleteDiff || p.Code == code.ServerRefusal {
			notes = append(notes, p.Message)
		}
	}
	running := map[manifest.ID]*manifest.Object{}
	for _, o := range preview.Live {
		running[o.ID()] = o.Object
	}
	wanted := map[manifest.ID]*manifest.Object{}
	for _, o := range preview.Wanted {
		wanted[o.ID()] = o.Object
		// The rest are the new Kustomizations themselves.
		if o.Address.Name != "" {
			note, problem := j.judge(o, running[o.ID()])
			problems.Add(problem.At(o.Address.String())...)
			notes = append(notes, note...)
		}
	}
	problems.Add(j.checkForgotten(found, wanted)...)
	problems.Add(j.checkWaiting(found, wanted)...)
	slices.Sort(notes)
	return slices.Compact(notes), problems.Err()
}

// checkRendered fails unless rendered/ is what the sources give, since that is what Flux will apply.
func (j *Job) checkRendered(ctx context.Context) error {
	result, problems := j.Workspace.Render(ctx, render.Request{Selection: j.selection(), Existing: j.Existing})
	if result == nil {
		return problems
	}
	if len(tree.Compare(j.Existing.Files, result.Files)) > 0 || result.LockChanged {
		return diag.Errorf(code.Stale, diag.Position{}, "%s/%s is not what the sources give", tree.Dir, j.Cluster.Name).
			WithHint("run platen render, and then this command again")
	}
	return nil
}

// judge compares an object with its live form, which may be nil.
func (j *Job) judge(wanted live.Placed, running *manifest.Object) (notes []string, problems diag.List) {
	id := wanted.ID()
	name := id.Namespace + "/" + id.Name
	isAllowed := slices.Contains(j.AllowRestart, name)
	if running == nil {
		if workload.IsJob(wanted.Object) && !isAllowed {
			return nil, diag.List{refusal("the %s would run", id).WithHint("exclude it in its component, or pass --allow-restart %s", name)}
		}
		return []string{"the " + id.String() + " is new"}, nil
	}
	before, _ := workload.TemplateOf(running)
	after, _ := workload.TemplateOf(wanted.Object)
	hint := fmt.Sprintf("`platen diff %s --live --context %s` shows how; correct the component, or pass --allow-restart %s", wanted.Address, j.Client.Context, name)
	// A bare Pod is its own template, and its labels are Flux's to change.
	if fields := manifest.Differences(before.Fields, after.Fields); len(fields) > 0 && !workload.IsPod(running) && !isAllowed {
		return nil, diag.List{refusal("the Pod template of the %s would change in %s", id, diag.Enumerate(fields, 3)).WithHint("%s", hint)}
	}
	// A render drops the replicas of an autoscaled workload. The server resets them if Flux alone has set them.
	from, to := manifest.Dig(running.Fields, "spec", "replicas"), manifest.Dig(wanted.Fields, "spec", "replicas")
	if !manifest.Equal(from, to) && !isAllowed {
		return nil, diag.List{refusal("the %s would be scaled from %v to %v", id, from, to).WithHint("%s", hint)}
	}
	if fields := manifest.Differences(manifest.Without(running.Fields, "metadata"), manifest.Without(wanted.Fields, "metadata")); len(fields) > 0 {
		return []string{"the " + id.String() + " would change in " + diag.Enumerate(fields, 3)}, nil
	}
	return nil, nil
}

// checkForgotten refuses an object that the old owners apply and nothing is to apply afterwards. That
// happens if the old files have changed since the import, or if a chart gives more on the live cluster.
func (j *Job) checkForgotten(found *old, wanted map[manifest.ID]*manifest.Object) diag.List {
	isExpected := map[manifest.ID]bool{}
	expect := func(id manifest.ID) {
		isExpected[id] = true
		// An inventory has no namespace for a cluster-scoped object, whatever its file says.
		id.Namespace = ""
		isExpected[id] = true
	}
	for id := range wanted {
		expect(id)
	}
	for _, name := range slices.Concat(j.Record.Needless, j.Record.Unrendered) {
		expect(name.ID())
	}
	owners := slices.Clone(found.kustomizations)
	for _, release := range found.releases {
		owners = append(owners, release.live)
	}
	var problems diag.List
	for _, owner := range owners {
		for _, id := range live.Inventory(owner) {
			if !isExpected[id] && !j.Record.Replaces(id) && !j.Cluster.Existing.Has(id) {
				problems.Add(refusal("the %s applies the %s, which is not rendered", owner.ID(), id).
					WithHint("add it to a component; or, to leave it in the cluster unmanaged, to the cluster's existing"))
			}
		}
	}
	return problems
}

// checkWaiting refuses a Kustomization or HelmRelease that would wait for something that is gone.
func (j *Job) checkWaiting(found *old, wanted map[manifest.ID]*manifest.Object) diag.List {
	var problems diag.List
	for _, o := range found.others {
		if rendered := wanted[o.ID()]; rendered != nil {
			o = rendered
		}
		for _, id := range fluxtree.Awaited(o) {
			if j.Record.Replaces(id) && wanted[id] == nil {
				problems.Add(refusal("the %s waits for the %s, which is to go", o.ID(), id).
					WithHint("take that out of its dependsOn or healthChecks, and let Flux apply the change"))
			}
		}
	}
	return problems
}
