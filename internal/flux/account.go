package flux

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// AccountsBeforePods moves the ServiceAccount of a bare Pod to the stage before the Pod's.
//
// Flux dry-runs a whole stage before it applies any of it, and the API server refuses
// a Pod whose account does not exist. So in one stage, neither is ever created.
func AccountsBeforePods(instance *spec.Instance, staged []Staged) ([]Staged, diag.List) {
	var problems diag.List
	staged = slices.Clone(staged)
	for _, pod := range staged {
		if !workload.IsPod(pod.Object) {
			continue
		}
		need, ok := accountOf(pod.Object)
		// The control plane makes the account named default.
		if !ok || need.ID.Name == "default" {
			continue
		}
		i := slices.IndexFunc(staged, func(s Staged) bool { return s.Stage == pod.Stage && s.ID() == need.ID })
		if i < 0 {
			continue
		}
		if instance.Edition.Has(code.SameStageDryRun) && canMoveAccount(instance, staged[i], staged) {
			staged[i].Stage--
			continue
		}
		problems.Add(pod.Warnf(code.SameStageDryRun, need.Path,
			"%s is in one stage with its %s, so on a new cluster Flux's dry run fails and creates neither", pod, staged[i]).
			WithHint("%s", accountHint(instance, staged[i])))
	}
	return staged, problems
}

// accountOf returns the reference to the ServiceAccount of an object's Pods, if they name one.
func accountOf(o *manifest.Object) (workload.Need, bool) {
	for _, need := range workload.Needs(o) {
		if need.ID.Kind == "ServiceAccount" {
			return need, true
		}
	}
	return workload.Need{}, false
}

// canMoveAccount reports whether platen may move an account without being asked.
//
// Flux may delete and recreate an object that moves, and that voids the tokens of
// running Pods. So an account stays if a lasting workload uses it too, unless it is
// in the pre stage, from which the user could not move it.
func canMoveAccount(instance *spec.Instance, account Staged, staged []Staged) bool {
	if instance.Address.IsSetup() || account.Encrypted != nil {
		return false
	}
	isLastingUser := func(s Staged) bool {
		need, ok := accountOf(s.Object)
		return ok && need.ID == account.ID() && !workload.IsPod(s.Object) && !workload.IsJob(s.Object)
	}
	return account.Stage == spec.Pre || !slices.ContainsFunc(staged, isLastingUser)
}

func accountHint(instance *spec.Instance, account Staged) string {
	if instance.Address.IsSetup() || account.Stage == spec.Pre {
		return "move the Pod to a later stage or instance, or run it as a Job"
	}
	target := manifest.Target{Kind: account.Kind(), Name: account.Name()}
	return "add stages: pre: [" + target.String() + "]; if the account is live, first give it the annotation " + PruneKey + ": disabled"
}
