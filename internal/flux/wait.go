package flux

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// A Kustomization waits in one of two ways. With wait, it waits for the objects
// that it has just applied, and ignores healthChecks. Without wait, it waits for
// the objects that healthChecks names.

// waitsForAll reports whether the user's settings have a stage wait for all its objects.
func waitsForAll(instance *spec.Instance, stage spec.Stage) bool {
	settings := instance.Flux.Spec.Fields
	if wait, isSet := settings["wait"].(bool); isSet {
		return wait
	}
	hasHealthChecks := stage == spec.Main && settings["healthChecks"] != nil
	return !instance.Address.IsSetup() && !hasHealthChecks
}

// planWaiting decides what each stage of a cluster waits for.
func (g *Graph) planWaiting(units []Unit, chains map[spec.Address]chain) diag.List {
	var problems diag.List
	for _, unit := range units {
		for _, node := range chains[unit.Instance.Address] {
			node.waitAsSet(unit)
		}
	}
	jobs := indexJobs(g.Nodes)
	for _, node := range g.Nodes {
		problems.Add(node.followRenamedJobs(jobs)...)
		problems.Add(node.skipIdleClaims()...)
		problems.Add(node.awaitHooks()...)
	}
	for _, unit := range units {
		problems.Add(checkNamedJobs(unit, jobs)...)
	}
	return problems
}

// waitAsSet gives a stage its members, and the waiting that the user's settings ask for.
func (n *Node) waitAsSet(unit Unit) {
	n.wait = waitsForAll(n.Instance, n.Stage)
	if n.Stage == spec.Main {
		// The user's health checks are about the main stage. An earlier stage would wait for them in vain.
		n.healthChecks = manifest.ListAt(n.Instance.Flux.Spec.Fields, "healthChecks")
	}
	for _, m := range unit.Objects {
		if m.Stage == n.Stage && m.APIVersion != "" {
			n.members = append(n.members, m)
		}
	}
	slices.SortFunc(n.members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.ID.String(), b.ID.String()), cmp.Compare(a.ID.Group, b.ID.Group))
	})
}

// awaitHooks makes every attempt of a stage wait for its hook Jobs, as Helm does
// with or without --wait. Flux's wait is not enough for a Job that is applied
// once: from the second attempt on, Flux skips the Job and passes without it.
func (n *Node) awaitHooks() diag.List {
	var missed []Member
	for _, m := range n.members {
		if m.IsHookJob && !n.awaits(m) {
			missed = append(missed, m)
		}
	}
	if len(missed) == 0 {
		return nil
	}
	if !n.Instance.Edition.Has(code.HookNotAwaited) {
		return n.notAwaited(missed)
	}
	if n.wait {
		n.waitOnlyFor(n.members)
		return nil
	}
	for _, m := range missed {
		n.healthChecks = append(slices.Clip(n.healthChecks), n.healthCheck(m))
	}
	return nil
}

// waitOnlyFor replaces wait with a health check for each of the members.
func (n *Node) waitOnlyFor(members []Member) {
	n.wait = false
	n.healthChecks = nil
	for _, m := range members {
		n.healthChecks = append(n.healthChecks, n.healthCheck(m))
	}
}

// awaits reports whether every attempt of the stage waits for one of its members.
func (n *Node) awaits(m Member) bool {
	if n.wait {
		return !m.IsAppliedOnce
	}
	wanted := checkedID(n.healthCheck(m))
	return slices.ContainsFunc(n.healthChecks, func(check any) bool { return checkedID(check) == wanted })
}

// healthCheck returns the entry of healthChecks for a member, under the name and
// namespace with which Flux applies it.
func (n *Node) healthCheck(m Member) map[string]any {
	settings := n.Instance.Flux.Spec.Fields
	check := map[string]any{
		"apiVersion": m.APIVersion,
		"kind":       m.ID.Kind,
		"name":       manifest.TextAt(settings, "namePrefix") + m.ID.Name + manifest.TextAt(settings, "nameSuffix"),
	}
	if m.ID.Namespace != "" {
		check["namespace"] = cmp.Or(manifest.TextAt(settings, "targetNamespace"), m.ID.Namespace)
	}
	return check
}

// checkedID returns the object that an entry of healthChecks names.
func checkedID(check any) manifest.ID {
	// Flux has this default for an entry without apiVersion.
	group, _ := manifest.SplitAPIVersion(cmp.Or(manifest.TextAt(check, "apiVersion"), "apps/v1"))
	return manifest.ID{
		GroupKind: manifest.GroupKind{Group: group, Kind: manifest.TextAt(check, "kind")},
		Namespace: manifest.TextAt(check, "namespace"),
		Name:      manifest.TextAt(check, "name"),
	}
}

func (n *Node) notAwaited(jobs []Member) diag.List {
	when := "at all"
	if n.wait {
		when = "after its first attempt"
	}
	var problems diag.List
	for _, job := range jobs {
		problems.Add(diag.Warnf(code.HookNotAwaited, n.Instance.Position, "the %s stage does not wait for Job/%s %s, so it turns ready even if the Job fails", n.Stage, job.ID.Name, when).
			About(job.ID.Subject()).At(n.Instance.Address.String()).WithHint("edition 2 waits for it every time"))
	}
	return problems
}
