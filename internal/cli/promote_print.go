package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/promote"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

// stepJSON is an element of the output of `promote --format json`. Its fields are
// promised to scripts.
type stepJSON struct {
	Address string         `json:"address"`
	Action  promote.Action `json:"action"`
	From    string         `json:"from,omitempty"`
	Before  string         `json:"before,omitempty"`
	After   string         `json:"after,omitempty"`
}

// printList shows what could be promoted. A refusal is only a warning here.
func (j *promoteJob) printList(steps []promote.Step) error {
	var problems diag.List
	for _, step := range steps {
		for _, problem := range step.Refusal {
			if problem.Code == code.PromotionRefused || step.Action == promote.Frozen {
				problem.Severity = diag.Warning
			}
			problems.Add(problem)
		}
	}
	if err := j.report(problems.Merged(), j.flags.strict); err != nil {
		return err
	}
	moved, err := j.printMoves(steps)
	switch {
	case err != nil:
		return err
	case moved == 0 && j.format.value == "text":
		fmt.Fprintln(j.Stdout, "nothing to promote")
	case moved > 0 && j.exitCode:
		return exitDifferent
	}
	return nil
}

// printSteps shows what a promotion did. hasChanges says whether any file changes.
func (j *promoteJob) printSteps(steps []promote.Step, hasChanges bool) error {
	moved, err := j.printMoves(steps)
	if err != nil || j.format.value == "json" {
		return err
	}
	instances := diag.Count(moved, "instance")
	switch {
	case moved > 0 && j.dryRun:
		fmt.Fprintf(j.Stdout, "would change %s\n", instances)
	case moved > 0:
		fmt.Fprintf(j.Stdout, "changed %s in %s/; now run `platen render`\n", instances, releases.Dir)
	case hasChanges && !j.dryRun:
		fmt.Fprintf(j.Stdout, "nothing to promote; tidied %s/\n", releases.Dir)
	default:
		fmt.Fprintln(j.Stdout, "nothing to promote")
	}
	return nil
}

// printMoves lists the steps that change a record, and returns their number. It names
// the instances that stay behind on standard error.
func (j *promoteJob) printMoves(steps []promote.Step) (int, error) {
	j.progress.stop()
	list := []stepJSON{}
	rows := [][]string{{"ADDRESS", "ACTION", "FROM", "BEFORE", "AFTER"}}
	staying := map[promote.Action][]string{}
	for _, step := range steps {
		address := step.Address.String()
		if !step.Moves() {
			staying[step.Action] = append(staying[step.Action], address)
			continue
		}
		list = append(list, stepJSON{Address: address, Action: step.Action, From: step.From, Before: step.Before.Release, After: step.After.Release})
		from := cmp.Or(step.From, "work tree")
		if step.Action == promote.Rollback {
			from = ""
		}
		rows = append(rows, []string{address, string(step.Action), from, stateText(step.Before), stateText(step.After)})
	}
	if waiting := staying[promote.Wait]; waiting != nil {
		fmt.Fprintf(j.Stderr, "waiting for an earlier wave: %s\n", diag.Enumerate(waiting, 10))
	}
	if frozen := staying[promote.Frozen]; frozen != nil {
		fmt.Fprintf(j.Stderr, "frozen, here or on the wave before: %s\n", diag.Enumerate(frozen, 10))
	}
	switch {
	case j.format.value == "json":
		return len(list), j.printJSON(list)
	case len(list) == 0:
		return 0, nil
	}
	return len(list), j.printTable(rows)
}

// stateText gives "0a1b2c3d4e5f", or "0a1b2c3d4e5f+config.replicas" with a hot fix.
func stateText(state releases.State) string {
	parts := []string{spec.ShortID(state.Release)}
	for _, fix := range state.HotFixes {
		parts = append(parts, fix.Field)
	}
	return strings.Join(parts, "+")
}

// heldBack returns the selected instances that a change has not reached yet.
func (a *app) heldBack(ctx context.Context, workspace *render.Workspace, selection spec.Selection) ([]spec.Address, error) {
	if workspace.Releases == nil {
		return nil, nil
	}
	root, err := a.root()
	if err != nil {
		return nil, err
	}
	promoter, err := promote.New(ctx, workspace, root, a.Env)
	if err != nil {
		return nil, err
	}
	return promoter.HeldBack(ctx, selection)
}

func (a *app) printHeldBack(addresses []spec.Address) {
	if len(addresses) > 0 {
		fmt.Fprintln(a.Stderr, heldBackText(addresses))
	}
}

func heldBackText(addresses []spec.Address) string {
	return "changes to " + diag.Count(len(addresses), "instance") + " wait for `platen promote`: " + diag.Enumerate(addressTexts(addresses), 10)
}
