package flux

import (
	"maps"
	"slices"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// input is a ConfigMap or Secret of the instance that a Job reads.
type input struct {
	need workload.Need
	// content is the part of the object that reaches the Job.
	content map[string]any
}

// hookInputs returns the inputs whose change runs a hook Job again. Helm runs the
// Job on every upgrade, and so also on one that changes only its script.
func (st *staging) hookInputs(job Staged) []input {
	inputs := st.inputs(job.Object)
	if len(inputs) == 0 {
		return nil
	}
	first := inputs[0].need
	fault := job.Warnf(code.HookNotRerun, first.Path, "%s reads %s/%s, but does not run again when that changes", job, first.ID.Kind, first.ID.Name).
		WithHint("in edition 2 it does")
	if !st.corrects(fault) {
		return nil
	}
	return inputs
}

func (st *staging) inputs(job *manifest.Object) []input {
	makers := st.makers()
	var inputs []input
	for _, need := range workload.Needs(job) {
		maker := makers[need.ID]
		isData := need.ID.Kind == "ConfigMap" || need.ID.Kind == "Secret"
		if maker != nil && isData && !need.IsPullSecret() {
			inputs = append(inputs, input{need: need, content: contentFor(need, maker.Object)})
		}
	}
	return inputs
}

// contentFor returns what a need takes from an object. Labels and other keys are
// left out, since a change to those must not repeat a migration.
func contentFor(need workload.Need, maker *manifest.Object) map[string]any {
	if maker.ID() != need.ID {
		// An operator makes the Secret, so its data is not at hand.
		return map[string]any{"spec": maker.Fields["spec"]}
	}
	data := map[string]any{}
	for _, field := range []string{"data", "binaryData", "stringData"} {
		maps.Copy(data, manifest.MapAt(maker.Fields, field))
	}
	if len(need.Keys) > 0 {
		maps.DeleteFunc(data, func(key string, _ any) bool { return !slices.Contains(need.Keys, key) })
	}
	return map[string]any{"data": data}
}
