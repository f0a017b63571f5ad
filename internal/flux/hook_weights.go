package flux

import (
	"strconv"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// checkWeights warns, once for each stage, of hook Jobs that Helm runs one after
// the other and Flux starts together.
func checkWeights(staged []Staged) diag.List {
	var problems diag.List
	first := map[spec.Stage]Staged{}
	warned := map[spec.Stage]bool{}
	for _, s := range staged {
		if s.Hook == nil || s.Hook.Inline || !workload.IsJob(s.Object) {
			continue
		}
		other, ok := first[s.Stage]
		if !ok {
			first[s.Stage] = s
			continue
		}
		if weight(other) != weight(s) && !warned[s.Stage] {
			warned[s.Stage] = true
			problems.Add(s.Warnf(code.HookWeights, nil, "%s and %s have different hook weights, but Flux starts them together in the %s stage",
				other, s, s.Stage).
				WithHint("if their order matters, move one with stages or to an instance of its own; if not, patch them to one helm.sh/hook-weight"))
		}
	}
	return problems
}

// weight returns a hook's weight. It reads the annotation after patches, so that
// a patch can settle the warning.
func weight(s Staged) int {
	w, _ := strconv.Atoi(s.Annotation("helm.sh/hook-weight"))
	return w
}
