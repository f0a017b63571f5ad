package promote

import (
	"context"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/spec"
)

// origin is where an instance takes its next release from.
type origin struct {
	wave int
	// sources are the wave's instances that run the release.
	sources []spec.Address
	// isWorkTree is set if the sources render from the work tree. There may be none then.
	isWorkTree bool
}

// Advance gives each target the release of the wave before its own. from names the
// cluster that decides where those of a wave differ, or is "". A target that has the
// release already gets no step.
func (p *Promoter) Advance(ctx context.Context, targets []spec.Address, from string) ([]Step, error) {
	origins := make([]origin, len(targets))
	var fromWorkTree []spec.Address
	isFromUsed := false
	for i, target := range targets {
		origins[i] = p.originOf(target)
		if slices.Contains(origins[i].sources, target.On(from)) {
			origins[i].sources = []spec.Address{target.On(from)}
			isFromUsed = true
		}
		if origins[i].isWorkTree && p.written(target) != nil {
			fromWorkTree = append(fromWorkTree, target)
		}
	}
	if from != "" && !isFromUsed {
		return nil, diag.Errorf(code.Usage, diag.Position{}, "--from %s: no selected instance takes its release from such a cluster", from).
			WithHint("name a cluster of the wave before theirs")
	}
	if err := p.captureAll(ctx, fromWorkTree); err != nil {
		return nil, err
	}
	var steps []Step
	for i, target := range targets {
		if step := p.advance(target, origins[i]); step.Action != "" {
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// originOf returns the nearest earlier wave that has the instance, or is going to get it.
func (p *Promoter) originOf(target spec.Address) origin {
	for wave := p.w.Platform.Cluster(target.Cluster).Wave - 1; wave >= 0; wave-- {
		var held, unstaged []spec.Address
		isOnItsWay := false
		for _, cluster := range p.w.Platform.Clusters {
			address := target.On(cluster.Name)
			written := cluster.WrittenAt(address)
			switch {
			case cluster.Wave != wave:
			case written != nil && !written.Staged:
				unstaged = append(unstaged, address)
			case wave > 0 && p.current(address).Release != "":
				held = append(held, address)
			case written != nil:
				isOnItsWay = true
			}
		}
		if len(held) > 0 || isOnItsWay {
			return origin{wave: wave, sources: held}
		}
		if len(unstaged) > 0 {
			return origin{wave: wave, sources: unstaged, isWorkTree: true}
		}
	}
	return origin{isWorkTree: true}
}

// advance returns the step of one target. The step has no Action if nothing changes.
func (p *Promoter) advance(target spec.Address, from origin) Step {
	step := Step{Address: target, From: p.w.Platform.Waves[from.wave], Sources: from.sources, Before: p.current(target)}
	if len(from.sources) == 0 && !from.isWorkTree {
		step.Action = Wait
		return step
	}
	step.After.Release, step.Refusal = p.offered(target, from)
	isSourceFrozen := len(from.sources) > 0 && !slices.ContainsFunc(from.sources, func(a spec.Address) bool { return !p.isFrozen(a) })
	switch {
	case step.Refusal == nil && step.After.Release == step.Before.Release:
		return Step{}
	// A frozen instance has not run what the work tree holds. One with a release has run that.
	case p.isFrozen(target), isSourceFrozen && from.isWorkTree:
		step.Action = Frozen
		return step
	case step.Refusal == nil && step.After.Release != "":
		step.Refusal = p.checkHotFixes(step)
	}
	switch {
	case step.Refusal != nil:
		step.Action = Refuse
	case step.After.Release == "":
		step.Action = Remove
	case step.Before.Release == "":
		step.Action = Add
	default:
		step.Action = Update
	}
	return step
}

// offered returns the ID of the release that an origin has for the target, or "" if
// it does not place the instance on the target's cluster.
func (p *Promoter) offered(target spec.Address, from origin) (string, diag.List) {
	if from.isWorkTree && p.written(target) == nil {
		return "", nil
	}
	if from.isWorkTree {
		captured := p.captures[target.On("")]
		return captured.release, captured.failure
	}
	wave := p.w.Platform.Waves[from.wave]
	id := p.current(from.sources[0]).Release
	for _, other := range from.sources {
		if p.current(other).Release != id {
			return "", diag.List{diag.Errorf(code.PromotionRefused, diag.Position{}, "the clusters of the wave %s differ: %s and %s run different releases", wave, from.sources[0].Cluster, other.Cluster).
				At(target.String()).WithHint("bring them in line with `platen promote --wave %s`, or choose one with --from CLUSTER", wave)}
		}
	}
	release, err := p.w.Releases.Release(id)
	if err != nil {
		return "", diag.From(err, diag.Position{})
	}
	if _, knowsCluster := release.Settings[target.Cluster]; !knowsCluster {
		return "", diag.List{diag.Errorf(code.PromotionRefused, diag.Position{}, "the release of the wave %s is older than the cluster %s, and has no settings for it", wave, target.Cluster).
			At(target.String()).WithHint("first run `platen promote --wave %s`", wave)}
	}
	if release.On(target.Cluster) == nil {
		return "", nil
	}
	return id, nil
}

// sameState reports whether two states render alike.
func sameState(a, b releases.State) bool {
	sameFix := func(x, y releases.HotFix) bool { return x.Field == y.Field && releases.SameJSON(x.Value, y.Value) }
	return a.Release == b.Release && slices.EqualFunc(a.HotFixes, b.HotFixes, sameFix)
}
