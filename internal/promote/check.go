package promote

import (
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Changes returns the files to write for the steps, if the clusters that they touch
// render afterwards. existing is rendered/, which says what runs now.
func (p *Promoter) Changes(ctx context.Context, steps []Step, existing *tree.Tree) (releases.Changes, diag.List) {
	var problems diag.List
	for _, step := range steps {
		if step.Action == Refuse {
			problems.Add(step.Refusal...)
		}
	}
	if !problems.HasErrors() {
		problems.Add(p.checkCaptures(ctx, steps)...)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return !s.Moves() })
	changes, err := p.w.Releases.Changes(p.recordsAfter(steps))
	if err != nil || len(steps) == 0 {
		return changes, diag.From(err, diag.Position{})
	}
	// The next release must resolve a chart as this one did.
	if lock, changed := p.w.Charts.Lock(false); changed {
		changes[charts.LockFile] = lock
	}
	result, problems := p.renderWith(ctx, changes, steps, existing)
	if result != nil {
		problems.Add(p.checkLeftBehind(ctx, steps, existing, result, problems)...)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	return changes, problems
}

// renderWith renders the clusters of the steps as they would be after the changes.
func (p *Promoter) renderWith(ctx context.Context, changes releases.Changes, steps []Step, existing *tree.Tree) (*render.Result, diag.List) {
	after, problems := p.w.Reopen(ctx, changes)
	if after == nil {
		return nil, problems
	}
	var selection spec.Selection
	for _, name := range clustersOf(steps) {
		// A selector for a cluster that has nothing would be an error.
		if len(after.Platform.Cluster(name).Instances) > 0 {
			selection.Selectors = append(selection.Selectors, spec.Selector{name})
		}
	}
	if selection.IsAll() {
		return &render.Result{}, problems
	}
	result, more := after.Render(ctx, render.Request{Selection: selection, Existing: existing, Preview: true})
	return result, append(problems, more...)
}

func clustersOf(steps []Step) []string {
	clusters := map[string]bool{}
	for _, step := range steps {
		clusters[step.Address.Cluster] = true
	}
	return slices.Sorted(maps.Keys(clusters))
}

// checkLeftBehind refuses steps that need another instance to be promoted with them.
// An object that they remove may have moved there, and one that they miss may come from
// there. It tells by a second render, in which all else that waits is promoted too.
func (p *Promoter) checkLeftBehind(ctx context.Context, steps []Step, existing *tree.Tree, result *render.Result, found diag.List) diag.List {
	removed := removedObjects(steps, existing, result)
	lacking := slices.DeleteFunc(slices.Clone(found), func(problem diag.Problem) bool { return !isLackOf(steps, problem) })
	if len(removed) == 0 && len(lacking) == 0 {
		return nil
	}
	rest, err := p.waitingBeside(ctx, steps)
	if err != nil || len(rest) == 0 {
		return diag.From(err, diag.Position{})
	}
	all := slices.Concat(steps, rest)
	changes, err := p.w.Releases.Changes(p.recordsAfter(all))
	if err != nil {
		return diag.From(err, diag.Position{})
	}
	whole, stillFound := p.renderWith(ctx, changes, all, existing)
	if whole == nil {
		return diag.List{diag.Warnf(code.PromotionRefused, diag.Position{}, "cannot tell whether this promotion needs another, because those that wait do not render").
			WithHint("`platen promote %s --dry-run` shows why", clustersOf(steps)[0])}
	}
	problems := movedObjects(removed, whole)
	for _, problem := range lacking {
		isSame := func(other diag.Problem) bool { return other.Code == problem.Code && other.Message == problem.Message }
		if !slices.ContainsFunc(stillFound, isSame) {
			refusal := diag.Errorf(code.PromotionRefused, problem.Position, "the promotion leaves a dependency behind: %s", problem.Message).
				WithHint("promote the instance that it belongs to as well; these wait: %s", diag.Enumerate(addressesOf(rest), 10))
			refusal.Addresses = problem.Addresses
			problems.Add(refusal)
		}
	}
	return problems
}

func addressesOf(steps []Step) []string {
	texts := make([]string, len(steps))
	for i, step := range steps {
		texts[i] = step.Address.String()
	}
	return texts
}

// isLackOf reports whether a problem says that the steps miss an object, or take away one that is used.
func isLackOf(steps []Step, problem diag.Problem) bool {
	switch problem.Code {
	case code.RemovedObject:
		return true
	case code.NoCRD, code.MissingObject, code.MissingKey, code.MissingPort:
		return slices.ContainsFunc(steps, func(step Step) bool { return slices.Contains(problem.Addresses, step.Address.String()) })
	}
	return false
}

// waitingBeside returns the other steps that are possible on the clusters of the steps.
func (p *Promoter) waitingBeside(ctx context.Context, steps []Step) ([]Step, error) {
	clusters := clustersOf(steps)
	isPlanned := map[spec.Address]bool{}
	for _, step := range steps {
		isPlanned[step.Address] = true
	}
	var others []spec.Address
	for _, instance := range p.known() {
		if instance.Staged && !isPlanned[instance.Address] && slices.Contains(clusters, instance.Address.Cluster) {
			others = append(others, instance.Address)
		}
	}
	rest, err := p.Advance(ctx, others, "")
	return slices.DeleteFunc(rest, func(s Step) bool { return !s.Moves() }), err
}

// removal is an object that an instance has in rendered/, and that no instance renders any more.
type removal struct {
	id    manifest.ID
	owner spec.Address
}

func removedObjects(steps []Step, existing *tree.Tree, result *render.Result) []removal {
	isPlanned := map[spec.Address]bool{}
	for _, step := range steps {
		isPlanned[step.Address] = true
	}
	owners := ownersByCluster(result)
	var removed []removal
	for name, data := range existing.Files {
		place, _ := tree.PlaceOf(name)
		if result.Files[name] != nil || place.IsFlux || !isPlanned[place.Address] {
			continue
		}
		// A file that does not parse holds nothing that runs.
		objects, _ := manifest.Decode(name, data)
		for _, o := range objects {
			if _, stays := owners[place.Address.Cluster][o.ID()]; !stays && o.Name() != "" {
				removed = append(removed, removal{id: o.ID(), owner: place.Address})
			}
		}
	}
	return removed
}

func ownersByCluster(result *render.Result) map[string]map[manifest.ID]spec.Address {
	owners := map[string]map[manifest.ID]spec.Address{}
	for _, cluster := range result.Clusters {
		owners[cluster.Name] = cluster.Owners()
	}
	return owners
}

// movedObjects refuses each removal of an object that another instance has in whole.
func movedObjects(removed []removal, whole *render.Result) diag.List {
	owners := ownersByCluster(whole)
	var problems diag.List
	for _, r := range removed {
		next, hasMoved := owners[r.owner.Cluster][r.id]
		// A generated Namespace follows the instances that use it, and has not moved.
		if hasMoved && next.Local() != spec.NamespacesInstance {
			problems.Add(diag.Errorf(code.PromotionRefused, diag.Position{}, "%s has moved to %s, and Flux would delete it until that is promoted", r.id, next.Local()).
				At(r.owner.String()).WithHint("promote the two together: `platen promote %s %s`", r.owner, next))
		}
	}
	return problems
}
