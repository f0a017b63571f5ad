package promote

import (
	"encoding/json"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/spec"
)

// HotFix gives each target the work tree's value of some settings, and keeps its release.
func (p *Promoter) HotFix(targets []spec.Address, fields []string) ([]Step, error) {
	var steps []Step
	isKnown := map[string]bool{}
	for _, target := range targets {
		step := Step{Address: target, Action: HotFix, Before: p.current(target), After: p.current(target)}
		if step.Before.Release == "" || p.written(target) == nil {
			continue
		}
		for _, field := range fields {
			var (
				exists bool
				err    error
			)
			step.After, exists, err = p.withHotFix(target, step.After, field)
			if err != nil {
				return nil, err
			}
			isKnown[field] = isKnown[field] || exists
		}
		if p.isFrozen(target) {
			step.Action = Frozen
		}
		if !sameState(step.Before, step.After) {
			steps = append(steps, step)
		}
	}
	for _, field := range fields {
		if !isKnown[field] {
			return nil, diag.Errorf(code.PromotionRefused, diag.Position{}, "--field %s: no selected instance that has a release has this setting, there or in the work tree", field).
				WithHint("name a field that platform/ sets on the instance, such as config.replicas; a component's own default travels only with its release")
		}
	}
	return steps, nil
}

// withHotFix returns a state in which a field has the work tree's value. It also
// reports whether the field exists, before or after.
func (p *Promoter) withHotFix(target spec.Address, state releases.State, field string) (releases.State, bool, error) {
	keys, err := load.SettingKeys(field)
	if err != nil {
		return state, false, err
	}
	field = manifest.Keys(keys...).String()
	others := slices.DeleteFunc(slices.Clone(state.HotFixes), func(fix releases.HotFix) bool { return fix.Field == field })
	wasFixed := len(others) < len(state.HotFixes)
	state.HotFixes = others
	settings, err := p.w.SettingsOf(target, state)
	if err != nil {
		return state, false, err
	}
	held := load.StoredField(settings, keys)
	wanted := p.writtenField(target, keys)
	if !releases.SameJSON(held, wanted) {
		state.HotFixes = append(state.HotFixes, releases.HotFix{Field: field, Value: wanted})
	}
	return state, wasFixed || held != nil || wanted != nil, nil
}

// writtenField returns the work tree's value of a setting, or nil.
func (p *Promoter) writtenField(address spec.Address, keys []string) json.RawMessage {
	written := p.written(address)
	if written == nil {
		return nil
	}
	return load.StoredField(p.w.StoredSettings(written), keys)
}

// checkHotFixes refuses a step whose release lacks a hot fix: one of the target, which
// it would undo, or one of a source, which has then not run the release as it is.
func (p *Promoter) checkHotFixes(step Step) diag.List {
	release, err := p.w.Releases.Release(step.After.Release)
	if err != nil {
		return diag.From(err, diag.Position{})
	}
	var problems diag.List
	for _, address := range append([]spec.Address{step.Address}, step.Sources...) {
		for _, fix := range p.current(address).HotFixes {
			// Opening the workspace has checked the field.
			keys, _ := load.SettingKeys(fix.Field)
			offered := load.StoredField(release.On(address.Cluster), keys)
			// A release with the work tree's value supersedes the fix on purpose.
			if releases.SameJSON(offered, fix.Value) || releases.SameJSON(offered, p.writtenField(address, keys)) {
				continue
			}
			problem := diag.Errorf(code.PromotionRefused, diag.Position{}, "the release of the wave %s would undo the hot fix of %s", step.From, fix.Field)
			if address != step.Address {
				problem = diag.Errorf(code.PromotionRefused, diag.Position{}, "%s runs with a hot fix of %s, which its release lacks", address, fix.Field)
			}
			problems.Add(problem.At(step.Address.String()).
				WithHint("let the fix travel: promote the instance to the wave %s first", step.From))
		}
	}
	return problems
}
