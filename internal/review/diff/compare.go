package diff

import (
	"context"
	"slices"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

const reportVersion = 1

// comparison is one call of Compare.
type comparison struct {
	opts        Options
	isLive      bool
	definitions map[clusterKind]manifest.CRD
	// oldOwners and newOwners are the generated Kustomizations before and after.
	oldOwners, newOwners map[owner]*manifest.Object
	pairs                []*pair
	unchanged            int
}

type clusterKind struct {
	cluster string
	kind    manifest.GroupKind
}

// Compare returns the report on two sets of objects.
func Compare(in Input, opts Options) *Report {
	c := &comparison{
		opts:        opts,
		isLive:      in.IsLive,
		definitions: map[clusterKind]manifest.CRD{},
		oldOwners:   ownersOf(in.Before),
		newOwners:   ownersOf(in.After),
		unchanged:   in.Unchanged,
	}
	for cluster, crds := range in.CRDs {
		for _, crd := range crds {
			c.definitions[clusterKind{cluster, crd.GroupKind}] = crd
		}
	}
	c.match(in.Before, in.After)
	// Each cannot fail here: no call returns an error, and the context never ends.
	_ = parallel.Each(context.Background(), 0, len(c.pairs), func(i int) error {
		c.examine(c.pairs[i])
		return nil
	})
	c.findPruning()
	onlyAnswered := c.addAnswers(in.Answers)
	// Pairs are left out only now, because a change in one instance can put
	// the objects of another at risk.
	if opts.Picks != nil {
		c.pairs = slices.DeleteFunc(c.pairs, func(p *pair) bool { return !p.isPicked(opts) })
	}
	report := &Report{
		Version:   reportVersion,
		Notes:     append([]Note{}, in.Notes...), // An empty list must be [] in JSON, not null.
		Summary:   Summary{Unchanged: c.unchanged},
		Causes:    mergeCauses(labelledUpgrades(c.pairs)),
		Held:      []Hold{},
		Instances: tallyInstances(c.pairs),
		Risks:     groupRisks(slices.Concat(c.pairs, onlyAnswered)),
		Changes:   groupChanges(c.pairs, opts.All),
		Folded:    tallyFolds(c.pairs),
	}
	for _, p := range c.pairs {
		report.Summary.add(p.action)
	}
	return report
}

// isPicked reports whether opts.Picks selects the object's instance, or the
// instance that the object moves from.
func (p *pair) isPicked(opts Options) bool {
	if opts.Picks(p.owner.address) {
		return true
	}
	return p.action == Moved && opts.Picks(p.before.Address)
}

// examine finds a pair's edits, and the risks that depend on no other pair.
func (c *comparison) examine(p *pair) {
	expected := judgeBuiltin(p) // It needs the values that mask takes out.
	p.mask()
	p.edits = findEdits(p)
	for i := range p.edits {
		p.edits[i].noise = noiseOf(p, p.edits[i])
	}
	p.findSkipped()
	if directive := p.ignoringDirective(); directive != "" {
		// A change that Flux does not apply has none of the other risks.
		p.reportIgnored(directive)
	} else if p.after != nil {
		c.findRefusal(p, expected)
		p.findStillHeadless()
		c.findScaling(p)
		p.findExposure()
		p.findDroppedVersions()
		p.findAccess()
		p.findPrivileges()
		p.findImages()
		p.findRestart()
	}
	c.findSuspended(p)
	p.showOrFold(c.opts.All)
	p.noteLostRights()
}

// tallyInstances counts the changes of each instance. The pairs are sorted by instance.
func tallyInstances(pairs []*pair) []Instance {
	instances := []Instance{}
	for _, p := range pairs {
		if len(instances) == 0 || instances[len(instances)-1].Address != p.place.Instance {
			instances = append(instances, Instance{Address: p.place.Instance, Risks: []RiskKind{}})
		}
		instance := &instances[len(instances)-1]
		instance.add(p.action)
		instance.Risks = sortedKinds(append(instance.Risks, p.riskKinds()...))
	}
	return instances
}
