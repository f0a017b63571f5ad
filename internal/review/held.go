package review

import (
	"context"

	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// findHolds says what each frozen instance of a render holds back. Without that, a
// reviewer would take a change for complete that has not reached every cluster.
func findHolds(ctx context.Context, workspace *render.Workspace, rendered *render.Result) []diff.Hold {
	if len(rendered.Held) == 0 {
		return nil
	}
	if holds, ok := thaw(ctx, workspace, rendered.Files, rendered.Held); ok {
		return holds
	}
	// At least one instance fails. Rendering each by itself shows which.
	var holds []diff.Hold
	for _, address := range rendered.Held {
		own, ok := thaw(ctx, workspace, rendered.Files, []spec.Address{address})
		if !ok {
			own = []diff.Hold{{Instance: address.String(), Causes: []diff.Cause{}, Fails: true}}
		}
		holds = append(holds, own...)
	}
	return holds
}

// thaw renders frozen instances afresh, and compares each with the files that it keeps.
func thaw(ctx context.Context, workspace *render.Workspace, kept tree.Files, frozen []spec.Address) (holds []diff.Hold, ok bool) {
	var selection spec.Selection
	for _, address := range frozen {
		selector, _ := spec.ParseSelector(address.String()) // Every address is a selector.
		selection.Selectors = append(selection.Selectors, selector)
	}
	thawed, _ := workspace.Render(ctx, render.Request{Selection: selection, Existing: &tree.Tree{Files: kept}, Preview: true, Thaw: true})
	if thawed == nil {
		return nil, false
	}
	input, err := diff.Trees(ctx, kept, thawed.Files)
	if err != nil {
		return nil, false
	}
	isFrozen := map[spec.Address]bool{}
	for _, address := range frozen {
		isFrozen[address] = true
	}
	return diff.Compare(input, diff.Options{Picks: func(address spec.Address) bool { return isFrozen[address] }}).AsHolds(), true
}
