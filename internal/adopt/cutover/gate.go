package cutover

import (
	"context"
	"fmt"
	"slices"

	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/adopt/plan"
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
// fromRoot are the objects that the root is to stop applying.
func (j *Job) gate(ctx context.Context, found *old, fromRoot []manifest.ID) (notes []string, err error) {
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
		switch {
		case p.Severity == diag.Error:
			problems.Add(p)
		case p.Code == code.ServerRefusal:
			// Under force, Flux would delete the object and create it anew.
			problems.Add(refusal("%s", p.Message).WithHint("render the field as it is live"))
		case p.Code == code.IncompleteDiff:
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
	problems.Add(j.checkForgotten(found, fromRoot, wanted)...)
	problems.Add(j.checkNames(found, preview.Wanted)...)
	notes = append(notes, j.sharedObjects(found, wanted)...)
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
func (j *Job) checkForgotten(found *old, fromRoot []manifest.ID, wanted map[manifest.ID]*manifest.Object) diag.List {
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
	var problems diag.List
	check := func(owner manifest.ID, applied []manifest.ID) {
		for _, id := range applied {
			if !isExpected[id] && !j.Record.Replaces(id) && !j.Cluster.Existing.Has(id) {
				problems.Add(refusal("the %s applies the %s, which is not rendered", owner, id).
					WithHint("add it to a component; or, to leave it in the cluster unmanaged, to the cluster's existing"))
			}
		}
	}
	check(j.Record.Root.ID(), fromRoot)
	for _, k := range found.kustomizations {
		check(k.ID(), live.Inventory(k))
	}
	for _, release := range found.releases {
		check(release.ID(), live.Inventory(release.live))
	}
	return problems
}

// checkNames refuses a new Kustomization with the name of one that lives on. It would
// inherit that one's inventory, and prune all of it.
func (j *Job) checkNames(found *old, wanted []live.Placed) diag.List {
	ids := []manifest.ID{{GroupKind: fluxtree.KustomizationKind(), Namespace: j.Record.Root.Namespace, Name: plan.ParentName}}
	for _, o := range wanted {
		if o.Address.Name == "" {
			ids = append(ids, o.ID())
		}
	}
	var problems diag.List
	for _, o := range found.others {
		if slices.Contains(ids, o.ID()) {
			problems.Add(refusal("the cluster has a %s that is not converted, and the hand-over would overwrite it", o.ID()).
				WithHint("rename the instance, also in %s", fluxtree.RecordFile(j.Cluster.Name)))
		}
	}
	return problems
}

// sharedObjects returns a note for each rendered object that something which stays applies too.
func (j *Job) sharedObjects(found *old, wanted map[manifest.ID]*manifest.Object) []string {
	var notes []string
	for _, o := range found.others {
		for _, id := range live.Inventory(o) {
			if wanted[id] != nil && o.ID() != j.Record.Root.ID() {
				notes = append(notes, fmt.Sprintf("the %s applies the %s too, and the two will write it in turn", o.ID(), id))
			}
		}
	}
	return notes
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
