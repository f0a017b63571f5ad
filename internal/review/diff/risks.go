package diff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxAlike is how many risks may differ only in their objects. Beyond it, they become one risk.
const maxAlike = 3

// finding is a risk of one object.
type finding struct {
	kind          RiskKind
	message, hint string
	details       []string
	// holdsData is set if the finding deletes an object that may hold data.
	holdsData bool
}

// report adds a finding to the pair, with any secret in its details masked.
func (p *pair) report(f finding) {
	details := make([]string, len(f.details))
	for i, detail := range f.details {
		details[i] = withoutTokens(detail)
	}
	f.details = details
	deletes := f.kind == RiskDelete || f.kind == RiskRecreate || f.kind == RiskHelmRelease
	f.holdsData = f.holdsData || (deletes && p.holdsData())
	p.findings = append(p.findings, f)
}

// reportIfDetailed reports a finding if it has details.
func (p *pair) reportIfDetailed(f finding) {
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

// rank is 0 for the gravest kind of risk, and rises from there.
func rank(kind RiskKind) int { return slices.Index(RiskKinds(), kind) }

func sortedKinds(kinds []RiskKind) []RiskKind {
	slices.SortFunc(kinds, func(a, b RiskKind) int { return rank(a) - rank(b) })
	return slices.Compact(kinds)
}

// gravest returns the rank of the first of the sorted kinds. An empty list ranks last.
func gravest(kinds []RiskKind) int {
	if len(kinds) == 0 {
		return len(RiskKinds())
	}
	return rank(kinds[0])
}

// groupRisks joins equal findings of several objects into one Risk.
func groupRisks(pairs []*pair) []Risk {
	type group struct {
		finding
		pairs []*pair
	}
	var groups []*group
	byKey := map[string]*group{}
	for _, p := range pairs {
		for _, f := range p.findings {
			key := strings.Join(append([]string{string(f.kind), f.message, f.hint, strconv.FormatBool(f.holdsData)}, f.details...), "\x00")
			if byKey[key] == nil {
				byKey[key] = &group{finding: f}
				groups = append(groups, byKey[key])
			}
			byKey[key].pairs = append(byKey[key].pairs, p)
		}
	}
	risks := []Risk{}
	for _, g := range groups {
		sets := splitBySameObjects(g.pairs)
		// Deletions are never joined, so that the report says exactly what is deleted where.
		isTooMany := len(sets) > maxAlike && g.kind != RiskDelete && !g.holdsData
		if g.kind == RiskRestart || isTooMany {
			sets = [][]*pair{g.pairs}
		}
		for _, set := range sets {
			risks = append(risks, Risk{
				Kind:      g.kind,
				Severity:  g.kind.Severity(),
				Message:   g.message,
				Details:   g.details,
				Hint:      g.hint,
				Objects:   places(set),
				HoldsData: g.holdsData,
			})
		}
	}
	slices.SortStableFunc(risks, compareRisks)
	return risks
}

// compareRisks puts the gravest kind first, and within a kind what holds data.
func compareRisks(a, b Risk) int {
	dataFirst := func(r Risk) int {
		if r.HoldsData {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a.Kind)-rank(b.Kind), dataFirst(a)-dataFirst(b))
}

// splitBySameObjects splits sorted pairs into sets in which every instance has the same
// objects. "A, B in x, y" is then true of each object in each instance.
func splitBySameObjects(pairs []*pair) [][]*pair {
	var sets [][]*pair
	index := map[string]int{}
	for len(pairs) > 0 {
		address := pairs[0].owner.address
		ofInstance := leading(pairs, func(p *pair) bool { return p.owner.address == address })
		pairs = pairs[len(ofInstance):]

		var names strings.Builder
		for _, p := range ofInstance {
			names.WriteString(p.id.Kind + "\x00" + p.generalName() + "\x00")
		}
		i, found := index[names.String()]
		if !found {
			i = len(sets)
			index[names.String()] = i
			sets = append(sets, nil)
		}
		sets[i] = append(sets[i], ofInstance...)
	}
	return sets
}

// leading returns the items before the first item that does not match.
func leading[T any](items []T, matches func(T) bool) []T {
	for i, item := range items {
		if !matches(item) {
			return items[:i]
		}
	}
	return items
}
