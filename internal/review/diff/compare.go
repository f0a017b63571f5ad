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
	// oldOwners and newOwners are the generated Kustomizations.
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
		opts: opts, isLive: in.IsLive, unchanged: in.Unchanged, definitions: map[clusterKind]manifest.CRD{},
		oldOwners: ownersOf(in.Before), newOwners: ownersOf(in.After),
	}
	for cluster, crds := range in.CRDs {
		for _, crd := range crds {
			c.definitions[clusterKind{cluster, crd.GroupKind}] = crd
		}
	}
	c.match(in.Before, in.After)
	_ = parallel.Each(context.Background(), 0, len(c.pairs), func(i int) error {
		c.examine(c.pairs[i])
		return nil
	})
	c.findPruning()
	if opts.Picks != nil {
		c.pairs = slices.DeleteFunc(c.pairs, func(p *pair) bool {
			return !opts.Picks(p.owner.address) && (p.action != Moved || !opts.Picks(p.before.Address))
		})
	}
	report := &Report{
		Version: reportVersion, Notes: append([]Note{}, in.Notes...), Summary: Summary{Unchanged: c.unchanged},
		Instances: tallyInstances(c.pairs), Risks: groupRisks(c.pairs), Changes: groupChanges(c.pairs, opts.All), Folded: tallyFolds(c.pairs),
	}
	for _, p := range c.pairs {
		report.Summary.add(p.action)
	}
	return report
}

// examine finds out all that one pair can tell by itself.
func (c *comparison) examine(p *pair) {
	p.mask()
	p.edits = findEdits(p)
	for i := range p.edits {
		p.edits[i].noise = noiseOf(p, p.edits[i])
	}
	if p.after != nil && !p.findIgnored() {
		c.findImmutable(p)
		p.findDroppedVersions()
		p.findAccess()
		p.findPrivileges()
		p.findImages()
		p.findRestart()
	}
	c.findSuspended(p)
	p.present(c.opts.All)
}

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
