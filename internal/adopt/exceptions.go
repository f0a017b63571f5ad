package adopt

import (
	"slices"

	"platen.dev/platen/internal/adopt/cuetext"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// field is a CUE field that settles a problem.
type field string

const (
	// These are fields of the cluster.
	apiVersions field = "apiVersions"
	scopes      field = "scopes"
	// This is a field of an instance.
	accept field = "accept"
	// These are fields of a component.
	allowSecrets field = "allowSecrets"
	unchecked    field = "unchecked"
	exclude      field = "exclude"
	// These are fields of a release.
	uncheckedValues field = "uncheckedValues"
	skipSchema      field = "skipSchema"
	allowLookup     field = "allowLookup"
	renderAs        field = "renderAs"
)

// setting is one entry of such a field. Which of entry and object it has depends on the field.
type setting struct {
	field  field
	entry  string
	object manifest.ID
}

// exception is a setting with the problem that it settles.
type exception struct {
	setting
	// unit is the Key of the unit that has it, and "" for the cluster.
	unit    string
	problem diag.Problem
}

// exceptions holds them in the order in which they were found.
type exceptions struct{ all []exception }

// add reports whether the setting is new.
func (e *exceptions) add(found finding, s setting) bool {
	added := exception{setting: s, unit: found.unit.Key, problem: found.Problem}
	if s.field == apiVersions || s.field == scopes {
		added.unit = ""
	}
	if e.has(added.unit, s) {
		return false
	}
	e.all = append(e.all, added)
	return true
}

func (e *exceptions) has(unit string, s setting) bool {
	return slices.ContainsFunc(e.all, func(x exception) bool { return x.unit == unit && x.setting == s })
}

// forget drops the exceptions of a unit that changes its form. It also drops all entries under accept
// and exclude, because they depend on what other units render.
func (e *exceptions) forget(unit *plan.Unit) {
	e.all = slices.DeleteFunc(e.all, func(x exception) bool { return x.unit == unit.Key || x.field == accept || x.field == exclude })
}

// of returns the exceptions in a field of the unit with this key.
func (e *exceptions) of(unit string, f field) []exception {
	return slices.DeleteFunc(slices.Clone(e.all), func(x exception) bool { return x.unit != unit || x.field != f })
}

// items returns the entries of a list field, each below the message of its problem.
func (e *exceptions) items(unit string, f field) []any {
	var items []any
	for _, x := range e.of(unit, f) {
		items = append(items, x.item())
	}
	return items
}

func (x exception) item() cuetext.Commented {
	if x.field == accept || x.field == unchecked || x.field == exclude {
		id := x.object
		id.Namespace = ""
		// The hash in a hook Job's name changes with the Job, and the entry must outlast that.
		if name := flux.NameWithoutRun(id); name != "" {
			id.Name = name + "-*"
		}
		return cuetext.Commented{Comment: x.problem.Message, Value: targetText(id)}
	}
	return cuetext.Commented{Comment: x.problem.Message, Value: x.entry}
}

const lookupDoubt = "its chart looks objects up in the cluster, and was rendered as if it found none"

// remarks lists the exceptions of a plan. It also returns doubts, with one more for each chart that asks the cluster.
func (e *exceptions) remarks(p *plan.Plan, cluster string, doubts []plan.Remark) (listed, allDoubts []plan.Remark) {
	for _, x := range e.of("", scopes) {
		listed = append(listed, plan.Remark{Subject: cluster, Text: "scopes: no CRD is at hand to check " + x.object.GroupKind.String()})
	}
	for _, unit := range p.Units {
		for _, x := range e.all {
			if x.unit != unit.Key {
				continue
			}
			name := string(x.field)
			if x.field == accept {
				name += " " + x.entry
			}
			listed = append(listed, plan.Remark{Subject: cluster + "/" + unit.Name, Text: name + ": " + x.problem.Message})
			if x.field == allowLookup {
				doubts = append(doubts, plan.Remark{Subject: unit.Key, Text: lookupDoubt})
			}
		}
	}
	return listed, doubts
}

// targetText returns a target that picks an object. The zero ID gives {}, which picks all.
func targetText(id manifest.ID) cuetext.Struct {
	target := cuetext.Struct{}
	target.Add("kind", id.Kind)
	target.Add("namespace", id.Namespace)
	target.Add("name", id.Name)
	return target
}
