// Package promote moves releases from wave to wave. It plans the steps, checks that the
// result renders, and returns the changes to platen.releases/. It writes nothing.
package promote

import (
	"context"
	"maps"
	"slices"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

// Action says what a step does to an instance. The names are promised to scripts.
type Action string

// The actions that change an instance's record.
const (
	Add      Action = "add"
	Update   Action = "update"
	Remove   Action = "remove"
	HotFix   Action = "hot-fix"
	Rollback Action = "rollback"
)

// The reasons why an instance stays as it is although something has changed.
const (
	// Wait means that the change has not reached the wave before.
	Wait Action = "wait"
	// Frozen means that the instance, or the one that it would follow, is frozen.
	Frozen Action = "frozen"
	// Refuse means that Step.Refusal stands in the way.
	Refuse Action = "refuse"
)

// Step is what becomes of one instance.
type Step struct {
	Address spec.Address
	Action  Action
	// From names the wave that the release comes from, or that the instance waits for.
	// It is "" for the work tree of --init and of a hot fix.
	From string
	// Sources are the instances of that wave which run the release.
	Sources []spec.Address
	// Before and After are the instance's states.
	Before, After releases.State
	Refusal       diag.List
}

// Moves reports whether the step changes the instance's record.
func (s Step) Moves() bool { return s.Action != Wait && s.Action != Frozen && s.Action != Refuse }

// Promoter plans promotions in one state of a repository. It is not safe for concurrent use.
type Promoter struct {
	w *render.Workspace
	// ignored returns a test for the files that git ignores.
	ignored func() (func(name string) bool, error)
	// captures holds the work tree's release of each instance, by its address on no cluster.
	captures map[spec.Address]*capture
	// inputs holds each set of inputs that was captured, by the text of its traces.
	inputs map[string]capturedInputs
}

// New returns a Promoter for the workspace, whose files are in the folder root.
func New(ctx context.Context, w *render.Workspace, root string, env []string) (*Promoter, error) {
	if w.Releases == nil {
		return nil, diag.Errorf(code.Usage, diag.Position{}, "the platform has no waves, so every change reaches all clusters at once").
			WithHint(`add promotion: waves: ["dev", "prod"] to platform/, and run ` + "`platen promote --init`")
	}
	return &Promoter{
		w:        w,
		ignored:  sync.OnceValues(func() (func(string) bool, error) { return gitrepo.Ignored(ctx, root, env) }),
		captures: map[spec.Address]*capture{},
		inputs:   map[string]capturedInputs{},
	}, nil
}

// Select returns the instances of later waves that the selection picks. wave narrows
// them to one wave, unless it is "".
func (p *Promoter) Select(selection spec.Selection, wave string) ([]spec.Address, error) {
	waves := p.w.Platform.Waves
	if wave != "" && !slices.Contains(waves, wave) {
		return nil, diag.Errorf(code.Usage, diag.Position{}, "there is no wave %q", wave).
			WithHint("%s", diag.Suggest(wave, waves, "the waves are "+diag.Enumerate(waves, 10)))
	}
	picker := spec.NewPicker(selection)
	var picked []spec.Address
	for _, instance := range p.known() {
		isInWave := wave == "" || waves[instance.Cluster.Wave] == wave
		if picker.Picks(instance) && isInWave && instance.Staged {
			picked = append(picked, instance.Address)
		}
	}
	if problems := picker.Problems(); problems.HasErrors() {
		return nil, problems
	}
	if len(picked) == 0 && (wave != "" || !selection.IsAll()) {
		return nil, diag.Errorf(code.NothingSelected, diag.Position{}, "the selection has no staged instance of a later wave").
			WithHint("name where the change should go, such as `platen promote --wave %s`; the wave %s and instances with staged: false render from the work tree", waves[1], waves[0])
	}
	return picked, nil
}

// known returns an instance for each address that the work tree or a record has, in order.
func (p *Promoter) known() []*spec.Instance {
	byAddress := map[spec.Address]*spec.Instance{}
	for address := range p.w.Releases.Records {
		if p.w.Platform.CanHold(address) {
			byAddress[address] = &spec.Instance{Address: address, Cluster: p.w.Platform.Cluster(address.Cluster), Staged: true}
		}
	}
	for _, cluster := range p.w.Platform.Clusters {
		// An instance that has a release is picked by the labels that it has there, as in other commands.
		for _, instance := range slices.Concat(cluster.Written, cluster.Instances) {
			byAddress[instance.Address] = instance
		}
	}
	return slices.SortedFunc(maps.Values(byAddress), func(a, b *spec.Instance) int { return a.Address.Compare(b.Address) })
}

// written returns the work tree's instance at the address of a known cluster, or nil.
func (p *Promoter) written(address spec.Address) *spec.Instance {
	return p.w.Platform.Cluster(address.Cluster).WrittenAt(address)
}

func (p *Promoter) isFrozen(address spec.Address) bool {
	written := p.written(address)
	return written != nil && written.Frozen
}

func (p *Promoter) current(address spec.Address) releases.State {
	return p.w.Releases.Records[address].Current
}

// Init gives each target that has never had a release one from the work tree.
func (p *Promoter) Init(ctx context.Context, targets []spec.Address) ([]Step, error) {
	hasRecord := func(address spec.Address) bool {
		_, found := p.w.Releases.Records[address]
		return found
	}
	targets = slices.DeleteFunc(slices.Clone(targets), hasRecord)
	if err := p.captureAll(ctx, targets); err != nil {
		return nil, err
	}
	steps := make([]Step, len(targets))
	for i, address := range targets {
		captured := p.captures[address.On("")]
		steps[i] = Step{Address: address, Action: Add, After: releases.State{Release: captured.release}}
		if captured.failure != nil {
			steps[i] = Step{Address: address, Action: Refuse, Refusal: captured.failure}
		}
	}
	return steps, nil
}

// Rollback returns each target to its state before. That state is then used up, so a
// second rollback cannot bring back what the first took away.
func (p *Promoter) Rollback(targets []spec.Address) ([]Step, error) {
	var steps []Step
	for _, address := range targets {
		record := p.w.Releases.Records[address]
		switch {
		case record.Previous == nil:
		case p.isFrozen(address):
			steps = append(steps, Step{Address: address, Action: Frozen})
		default:
			steps = append(steps, Step{Address: address, Action: Rollback, Before: record.Current, After: *record.Previous})
		}
	}
	if len(steps) == 0 {
		return nil, diag.Errorf(code.PromotionRefused, diag.Position{}, "no selected instance has a release before its present one").
			WithHint("only one step back is kept; for more, revert the promotion's commit")
	}
	return steps, nil
}

// recordsAfter returns all records as the steps leave them. Records that can no longer
// be used are left out.
func (p *Promoter) recordsAfter(steps []Step) map[spec.Address]releases.Record {
	records := maps.Clone(p.w.Releases.Records)
	for _, step := range steps {
		if !step.Moves() {
			continue
		}
		record := releases.Record{Current: step.After, Previous: &step.Before}
		// The first release of an instance that runs already has nothing before it.
		isInit := step.Action == Add && step.From == ""
		if step.Action == Rollback || isInit {
			record.Previous = nil
		}
		records[step.Address] = record
	}
	maps.DeleteFunc(records, func(address spec.Address, record releases.Record) bool {
		return !p.w.Platform.CanHold(address) || len(record.States()) == 0 && p.written(address) == nil
	})
	return records
}
