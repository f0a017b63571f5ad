// Package edit changes one setting in the platform's files, and leaves every other byte.
//
// CUE does not say which literal gives a value. So this package tries each literal that
// could, and keeps the edit after which the platform evaluates to what was asked for.
package edit

import (
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Request says what to set.
type Request struct {
	Selection spec.Selection
	// Field is a path such as config.tag, and Value the text from the command line.
	Field, Value string
	// Existing is rendered/.
	Existing *tree.Tree
}

// Result is an edit that renders.
type Result struct {
	// Files holds the new contents of the edited files, by their paths from the root.
	Files map[string][]byte
	// Lines are the lines that were changed or added.
	Lines []diag.Position
}

// state is the repository after some edits.
type state struct {
	Result
	workspace *render.Workspace
}

// editor is one call of Set.
type editor struct {
	Request
	original *render.Workspace
	keys     []string
	targets  []spec.Address
}

// Set returns the edit that gives each selected instance the value, or nil and errors.
func Set(ctx context.Context, w *render.Workspace, request Request) (*Result, diag.List) {
	keys, err := load.SettingKeys(request.Field)
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	e := &editor{Request: request, original: w, keys: keys}
	picker := spec.NewPicker(request.Selection)
	for _, cluster := range w.Platform.Clusters {
		for _, instance := range cluster.Written {
			if picker.Picks(instance) {
				e.targets = append(e.targets, instance.Address)
			}
		}
	}
	if problems := picker.Problems(); problems.HasErrors() {
		return nil, problems
	}
	var first diag.List
	for _, v := range e.readings() {
		result, problems := e.setAll(ctx, v)
		if result != nil {
			return result, problems
		}
		if first == nil {
			first = problems
		}
	}
	return nil, first
}

// readings returns what the text may mean, the likelier first. Where the platform does
// not give the setting yet, only a render tells whether 1.10 is a number or a string.
func (e *editor) readings() []value {
	typed, text := parseValue(e.Value)
	for _, target := range e.targets {
		setting := e.setting(e.original, target)
		if _, isText := setting.Value.(string); isText {
			return []value{text}
		}
		if setting.Value != nil {
			return []value{typed}
		}
	}
	return slices.Compact([]value{typed, text})
}

func (e *editor) setting(w *render.Workspace, address spec.Address) load.Setting {
	instance := written(w, address)
	if instance == nil {
		return load.Setting{}
	}
	return w.Setting(instance, e.keys)
}

// written returns the work tree's instance, or nil if an edit has disabled it.
func written(w *render.Workspace, address spec.Address) *spec.Instance {
	cluster := w.Platform.Cluster(address.Cluster)
	if cluster == nil {
		return nil
	}
	return cluster.WrittenAt(address)
}

// hasValue reports whether an instance has the value in a state.
func (e *editor) hasValue(s state, address spec.Address, v value) bool {
	if written(s.workspace, address) == nil {
		return slices.Equal(e.keys, []string{"disabled"}) && v.plain == true
	}
	setting := e.setting(s.workspace, address)
	return setting.IsSet && manifest.Equal(setting.Value, v.plain)
}

func (e *editor) setAll(ctx context.Context, v value) (*Result, diag.List) {
	s := state{workspace: e.original}
	for _, target := range e.targets {
		// One literal may have served this instance already.
		if e.hasValue(s, target, v) {
			continue
		}
		var problems diag.List
		s, problems = e.setOne(ctx, s, target, v)
		if problems.HasErrors() {
			return nil, problems.At(target.String())
		}
	}
	if len(s.Files) == 0 {
		return &Result{}, nil
	}
	problems := e.check(ctx, s)
	if problems.HasErrors() {
		return nil, problems
	}
	return &s.Result, problems
}

// setOne returns the state in which one instance has the value.
func (e *editor) setOne(ctx context.Context, s state, target spec.Address, v value) (state, diag.List) {
	setting := e.setting(s.workspace, target)
	instance := written(s.workspace, target)
	switch setting.Value.(type) {
	case map[string]any, []any:
		return s, diag.List{diag.Errorf(code.NotEditable, setting.Position, "%s is a struct or a list, and set edits only a single value", e.Field)}
	}
	if instance == nil {
		return s, diag.List{diag.Errorf(code.NotEditable, diag.Position{}, "the edit for another instance removes this one")}
	}
	// A second line for the same field evaluates only if the first gave just a default.
	isOpen := !setting.IsSet
	if setting.IsSet {
		_, problems := e.apply(ctx, s, addedLine(s.workspace, instance, setting.Written, v))
		isOpen = !problems.HasErrors()
	}
	candidates := []change{addedLine(s.workspace, instance, setting.Own, v)}
	if !isOpen {
		candidates = replacedLiterals(s.workspace, target, e.keys, setting, v)
	}
	var first diag.List
	for i, candidate := range candidates {
		next, problems := e.apply(ctx, s, candidate)
		if !problems.HasErrors() && e.hasValue(next, target, v) {
			return next, nil
		}
		if i == 0 && (isOpen || candidate.at.File == setting.Position.File && candidate.at.Line == setting.Position.Line) {
			first = problems
		}
	}
	if first.HasErrors() {
		return s, first
	}
	return s, diag.List{diag.Errorf(code.NotEditable, setting.Position.Or(instance.Position), "%s is computed here, or written in several places, so no one literal gives it", e.Field).
		WithHint("edit it by hand")}
}

// apply returns the state after one more change, or errors if the platform does not load then.
func (e *editor) apply(ctx context.Context, s state, c change) (state, diag.List) {
	files := map[string][]byte{}
	maps.Copy(files, s.Files)
	files[c.at.File] = c.data
	workspace, problems := e.original.Reopen(ctx, files)
	return state{Result: Result{Files: files, Lines: append(slices.Clip(s.Lines), c.at)}, workspace: workspace}, problems
}

// check refuses a state that does not render, or in which an instance that is not
// selected renders otherwise than before.
func (e *editor) check(ctx context.Context, s state) diag.List {
	request := render.Request{Existing: e.Existing, Preview: true}
	after, problems := s.workspace.Render(ctx, request)
	if after == nil {
		return problems
	}
	// On a later wave the render used releases, so it has not seen the edit.
	var staged []*spec.Instance
	for _, target := range e.targets {
		if instance := written(s.workspace, target); instance != nil && instance.Staged {
			staged = append(staged, instance)
		}
	}
	traces, err := s.workspace.Trace(ctx, staged)
	problems.Add(diag.From(err, diag.Position{})...)
	for _, trace := range traces {
		problems.Add(trace.Failure...)
	}
	// If the edit mends a platform that did not render, rendered/ is all there is to compare with.
	before := e.Existing.Files
	if result, _ := e.original.Render(ctx, request); result != nil {
		before = result.Files
	}
	if others := e.othersChanged(before, after.Files); len(others) > 0 {
		problems.Add(diag.Errorf(code.NotEditable, s.Lines[0], "this line also serves %s, which would change too", diag.Enumerate(others, 5)).
			WithHint("select those as well, or make the value a default, as in `*\"1.0\" | string`"))
	}
	return problems
}

// othersChanged returns the instances outside the selection whose files differ.
func (e *editor) othersChanged(before, after tree.Files) []string {
	others := map[string]bool{}
	for _, change := range tree.Compare(before, after) {
		place, _ := tree.PlaceOf(change.Path)
		address := place.Address
		if place.IsFlux {
			address = e.ownerOfFluxFile(change.Path, address.Cluster)
		}
		isGenerated := address.Name == "" || address.Local() == spec.NamespacesInstance
		if !isGenerated && !slices.Contains(e.targets, address) {
			others[address.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(others))
}

// ownerOfFluxFile returns the instance whose Kustomization is in a file, or the zero Address.
func (e *editor) ownerOfFluxFile(name, clusterName string) spec.Address {
	cluster := e.original.Platform.Cluster(clusterName)
	if cluster == nil {
		return spec.Address{}
	}
	for _, instance := range cluster.Instances {
		isItsFile := func(stage spec.Stage) bool { return tree.FluxFile(instance.Address, stage) == name }
		if slices.ContainsFunc(spec.Stages(), isItsFile) {
			return instance.Address
		}
	}
	return spec.Address{}
}
