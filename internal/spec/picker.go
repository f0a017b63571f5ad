package spec

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Picker applies a selection, and notices the parts of it that pick nothing.
type Picker struct {
	selection Selection
	// offered are the addresses that Picks was asked about, for hints.
	offered []Address
	// addressed says of each selector whether it has matched an address.
	addressed []bool
	pickedAny bool
}

// NewPicker returns a Picker for the selection.
func NewPicker(selection Selection) *Picker {
	return &Picker{selection: selection, addressed: make([]bool, len(selection.Selectors))}
}

// Picks reports whether the selection includes the instance.
func (p *Picker) Picks(instance *Instance) bool {
	p.offered = append(p.offered, instance.Address)
	for i, selector := range p.selection.Selectors {
		p.addressed[i] = p.addressed[i] || selector.Matches(instance.Address)
	}
	picked := p.selection.Includes(instance)
	p.pickedAny = p.pickedAny || picked
	return picked
}

// Problems reports each selector, and the labels, that matched none of the offered instances.
func (p *Picker) Problems() diag.List {
	var problems diag.List
	for i, selector := range p.selection.Selectors {
		if !p.addressed[i] {
			problems.Add(diag.Errorf(code.NothingSelected, diag.Position{}, "the selector %s matches no instance", selector).WithHint("%s", p.hint(selector)))
		}
	}
	if len(problems) == 0 && !p.pickedAny && !p.selection.IsAll() {
		problems.Add(diag.Errorf(code.NothingSelected, diag.Position{}, "-l %s matches no instance", p.selection.Labels).
			WithHint("`platen list --format json` shows the labels"))
	}
	return problems
}

// hint suggests what was meant by a selector that matches nothing.
func (p *Picker) hint(selector Selector) string {
	onAnyCluster := append(Selector{"*"}, selector...)
	var known []string
	for _, address := range p.offered {
		if onAnyCluster.Matches(address) {
			return "a selector starts with a cluster: did you mean '*/" + selector.String() + "'?"
		}
		segments := strings.Split(address.String(), "/")
		known = append(known, strings.Join(segments[:min(len(selector), len(segments))], "/"))
	}
	return diag.Suggest(selector.String(), slices.Compact(known), "`platen list` shows the instances")
}

// Select returns the instances of the platform that the selection picks.
func (p *Platform) Select(selection Selection) ([]*Instance, diag.List) {
	var picked []*Instance
	picker := NewPicker(selection)
	for _, cluster := range p.Clusters {
		for _, instance := range cluster.Instances {
			if picker.Picks(instance) {
				picked = append(picked, instance)
			}
		}
	}
	return picked, picker.Problems()
}
