package diff

import (
	"slices"
	"strings"
)

// maxAlike is how many risks may differ in nothing but their objects.
const maxAlike = 3

// finding is a risk of one object.
type finding struct {
	kind          RiskKind
	message, hint string
	details       []string
}

func (p *pair) report(f finding) {
	details := make([]string, len(f.details))
	for i, detail := range f.details {
		details[i] = withoutTokens(detail)
	}
	f.details = details
	p.findings = append(p.findings, f)
}

// reportAny reports a finding if it has details.
func (p *pair) reportAny(f finding) {
	if len(f.details) > 0 {
		p.report(f)
	}
}

func (p *pair) riskKinds() []RiskKind {
	kinds := []RiskKind{}
	for _, f := range p.findings {
		kinds = append(kinds, f.kind)
	}
	return sortedKinds(kinds)
}

func rank(kind RiskKind) int { return slices.Index(RiskKinds(), kind) }

func sortedKinds(kinds []RiskKind) []RiskKind {
	slices.SortFunc(kinds, func(a, b RiskKind) int { return rank(a) - rank(b) })
	return slices.Compact(kinds)
}

// gravest ranks sorted kinds, with none after all others.
func gravest(kinds []RiskKind) int {
	if len(kinds) == 0 {
		return len(RiskKinds())
	}
	return rank(kinds[0])
}

func groupRisks(pairs []*pair) []Risk {
	type group struct {
		finding
		pairs []*pair
	}
	var groups []*group
	byKey := map[string]*group{}
	for _, p := range pairs {
		for _, f := range p.findings {
			key := strings.Join(append([]string{string(f.kind), f.message, f.hint}, f.details...), "\x00")
			if byKey[key] == nil {
				byKey[key] = &group{finding: f}
				groups = append(groups, byKey[key])
			}
			byKey[key].pairs = append(byKey[key].pairs, p)
		}
	}
	risks := []Risk{}
	for _, g := range groups {
		sets := sameObjects(g.pairs)
		// What is deleted where is never blurred.
		if g.kind == RiskRestart || len(sets) > maxAlike && g.kind != RiskDelete {
			sets = [][]*pair{g.pairs}
		}
		for _, set := range sets {
			risks = append(risks, Risk{Kind: g.kind, Severity: g.kind.Severity(), Message: g.message, Details: g.details, Hint: g.hint, Objects: places(set)})
		}
	}
	slices.SortStableFunc(risks, func(a, b Risk) int { return rank(a.Kind) - rank(b.Kind) })
	return risks
}

// sameObjects splits pairs so that within a set, each instance has the same objects.
func sameObjects(pairs []*pair) [][]*pair {
	var sets [][]*pair
	index := map[string]int{}
	for len(pairs) > 0 {
		var names strings.Builder
		count := 0
		for ; count < len(pairs) && pairs[count].owner.address == pairs[0].owner.address; count++ {
			names.WriteString(pairs[count].id.Kind + "\x00" + pairs[count].generalName() + "\x00")
		}
		i, found := index[names.String()]
		if !found {
			i, index[names.String()], sets = len(sets), len(sets), append(sets, nil)
		}
		sets[i], pairs = append(sets[i], pairs[:count]...), pairs[count:]
	}
	return sets
}
