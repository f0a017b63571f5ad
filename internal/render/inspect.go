package render

import (
	"context"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Inspection holds the objects of instances, each with its history. An instance
// that failed before it had objects has no entry.
type Inspection map[spec.Address][]flux.Staged

// Inspect renders one instance afresh and returns its objects with their
// history, also where they fail a check.
func (w *Workspace) Inspect(ctx context.Context, existing *tree.Tree, address spec.Address) ([]flux.Staged, diag.List) {
	selection, err := spec.ParseSelection([]string{address.String()}, nil)
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	inspection, problems := w.InspectAll(ctx, existing, selection)
	return inspection[address], problems
}

// InspectAll is Inspect for every selected instance.
func (w *Workspace) InspectAll(ctx context.Context, existing *tree.Tree, selection spec.Selection) (Inspection, diag.List) {
	inspection, problems := untilCancelled(ctx, func() (*Inspection, diag.List) {
		r := &run{Workspace: w, req: Request{Selection: selection, Existing: existing, Preview: true, Thaw: true}, inspecting: true}
		_, problems := r.render(ctx)
		found := Inspection{}
		for _, j := range r.jobs(func(j *job) bool { return j.out != nil }) {
			found[j.instance.Address] = j.out.staged
		}
		return &found, problems
	})
	if inspection == nil {
		return nil, problems
	}
	return *inspection, problems
}
