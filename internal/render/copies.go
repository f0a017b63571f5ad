package render

import (
	"fmt"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// withoutCopies merges identical CRDs, which several charts of one component may
// carry, and hooks with their twins. Any other object that comes twice is an error.
func withoutCopies(objects []*manifest.Object) ([]*manifest.Object, diag.List) {
	var problems diag.List
	indexOf := make(map[manifest.ID]int, len(objects))
	unique := make([]*manifest.Object, 0, len(objects))
	for _, o := range objects {
		id := o.ID()
		i, isCopy := indexOf[id]
		if !isCopy || id.Name == "" {
			indexOf[id] = len(unique)
			unique = append(unique, o)
			continue
		}
		first := unique[i]
		if o.IsCRD() && manifest.Equal(first.Fields, o.Fields) {
			continue
		}
		if merged, ok := flux.MergeTwins(first, o); ok {
			unique[i] = merged
			continue
		}
		problems.Add(diag.Errorf(code.DuplicateObject, o.Position(), "%s is rendered twice", o).WithHint("%s", copyHint(first, o)).Naming(first.Position()))
	}
	return unique, problems
}

func copyHint(first, second *manifest.Object) string {
	other := "the other is from " + first.Position().String()
	switch {
	case (first.Hook == nil) != (second.Hook == nil):
		target := fmt.Sprintf("kind: %q, name: %q", first.Kind(), first.Name())
		return other + `; one is a Helm hook, and Flux can keep only one.
Drop the hook with exclude: [{` + target + `, annotationSelector: "helm.sh/hook"}];
if a hook Job needs the object, also add stages: pre: [{` + target + `}]`
	case first.Hook != nil && *first.Hook != *second.Hook:
		return other + "; both are Helm hooks, and Flux can keep only one.\nexclude one by an annotationSelector, or rename it with a patch of the chart"
	case first.Position() == second.Position():
		return "this source gives one name twice, in a loop or for two releases; set another name for one of them"
	}
	return other + "; rename one, or turn it off at its source"
}
