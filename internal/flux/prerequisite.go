package flux

import (
	"slices"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// prerequisite is an object that a Pod cannot start without, and that comes in a
// later stage than the Pod. Each of the two stages then waits for the other.
type prerequisite struct {
	// user runs the Pod, and maker is the needed object or the one that makes it.
	user, maker *Staged
	need        workload.Need
}

// advancePrerequisites moves each hook that a Pod needs to the stage of that Pod.
// Helm has no such deadlock: unless told to wait, it goes on to its post hooks.
func (st *staging) advancePrerequisites() {
	if !st.instance.Edition.Has(code.LaterPrerequisite) {
		return
	}
	// A Job that moves has prerequisites of its own, so one round is not enough.
	for hasMoved := true; hasMoved; {
		hasMoved = false
		for _, p := range st.prerequisites() {
			if p.maker.isMovable() && p.maker.Stage > p.user.Stage {
				p.maker.Stage = p.user.Stage
				st.advanceAccess(*p.maker)
				hasMoved = true
			}
		}
	}
}

// advanceAccess lets the bindings and roles that are hooks follow a ServiceAccount
// or a Job that has moved. The Pod would start without them, and then be refused.
func (st *staging) advanceAccess(moved Staged) {
	account := moved.ID()
	for _, need := range workload.Needs(moved.Object) {
		if need.ID.Kind == "ServiceAccount" {
			account = need.ID
		}
	}
	var access []manifest.ID
	for _, s := range st.objects {
		if role, ok := roleBoundTo(account, s.Object); ok {
			access = append(access, s.ID(), role)
		}
	}
	for i, s := range st.objects {
		if s.isMovable() && slices.Contains(access, s.ID()) {
			st.objects[i].Stage = min(s.Stage, moved.Stage)
		}
	}
}

// roleBoundTo returns the role that an object grants to an account, if it is such a binding.
func roleBoundTo(account manifest.ID, binding *manifest.Object) (manifest.ID, bool) {
	isAccount := func(subject any) bool {
		namespace := manifest.TextAt(subject, "namespace")
		isInNamespace := namespace == "" || namespace == account.Namespace
		return manifest.TextAt(subject, "kind") == account.Kind && manifest.TextAt(subject, "name") == account.Name && isInNamespace
	}
	if binding.GroupKind().Group != rbacGroup || !slices.ContainsFunc(manifest.ListAt(binding.Fields, "subjects"), isAccount) {
		return manifest.ID{}, false
	}
	role := manifest.ID{GroupKind: manifest.GroupKind{Group: rbacGroup, Kind: binding.Text("roleRef", "kind")}, Name: binding.Text("roleRef", "name")}
	if role.Kind == "Role" {
		role.Namespace = binding.Namespace()
	}
	return role, true
}

// checkPrerequisites warns, once for each, of the objects that still come too late.
func (st *staging) checkPrerequisites() {
	isReported := map[manifest.ID]bool{}
	for _, p := range st.prerequisites() {
		isAwaited := p.user.isHookJob() || waitsForAll(st.instance, p.user.Stage)
		if isReported[p.need.ID] || !isAwaited {
			continue
		}
		isReported[p.need.ID] = true
		problem := p.user.Warnf(p.code(), p.need.Path, "%s runs in the %s stage but needs %s/%s, which comes only in the %s stage",
			p.user, p.user.Stage, p.need.ID.Kind, p.need.ID.Name, p.maker.Stage)
		switch {
		case p.maker.isPinned:
			problem = problem.WithHint("on a new cluster the %s would never start; take %s out of stages.post", p.user.Kind(), p.maker)
		case p.user.Stage == spec.Pre:
			problem = problem.WithHint("on a new cluster the %s would never start; add stages: pre: [{kind: %q, name: %q}]", p.user.Kind(), p.maker.Kind(), p.maker.Name())
		default:
			problem = problem.WithHint("on a new cluster the %s would never start; edition 2 moves %s to the %s stage", p.user.Kind(), p.maker, p.user.Stage)
		}
		st.problems.Add(problem)
	}
}

// code tells the prerequisites that every edition warns of from those that are new in edition 2.
func (p prerequisite) code() code.Code {
	isPreJob := p.user.Stage == spec.Pre && workload.IsJob(p.user.Object)
	isCoreKind := p.need.ID.Group == ""
	isOfDriver := slices.Contains(p.need.Path, manifest.Segment{Key: "csi"})
	if isPreJob && isCoreKind && !isOfDriver {
		return code.HookPrerequisite
	}
	return code.LaterPrerequisite
}

// prerequisites lists what comes too late, for the earliest stage first.
func (st *staging) prerequisites() []prerequisite {
	if !slices.ContainsFunc(st.objects, func(s Staged) bool { return s.Stage == spec.Pre || s.Stage == spec.Post }) {
		return nil
	}
	makers := st.makers()
	var found []prerequisite
	for i := range st.objects {
		user := &st.objects[i]
		// A CronJob is ready before it has started a Pod.
		if user.Stage == spec.Post || isCronJob(user.Object) {
			continue
		}
		for _, need := range slices.Concat(workload.Needs(user.Object), st.awaitedJobs(*user)) {
			if maker := makers[need.ID]; maker != nil && maker.Stage > user.Stage && !need.Optional {
				found = append(found, prerequisite{user: user, maker: maker, need: need})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b prerequisite) int { return int(a.user.Stage) - int(b.user.Stage) })
	return found
}

// makers maps each object to itself, and each Secret that a well-known operator
// makes to the custom resource that it is made from.
func (st *staging) makers() map[manifest.ID]*Staged {
	makers := make(map[manifest.ID]*Staged, len(st.objects))
	for i, s := range st.objects {
		makers[s.ID()] = &st.objects[i]
		if secret, ok := workload.MadeSecret(s.Object); ok && makers[secret] == nil {
			makers[secret] = &st.objects[i]
		}
	}
	return makers
}

func isCronJob(o *manifest.Object) bool {
	return o.GroupKind() == manifest.GroupKind{Group: "batch", Kind: "CronJob"}
}
