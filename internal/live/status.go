package live

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// State says in one word how an instance or a stage is doing.
type State string

// The states. Their names are promised to scripts.
const (
	Ready       State = "ready"
	Progressing State = "progressing"
	Blocked     State = "blocked"
	Failed      State = "failed"
	Suspended   State = "suspended"
	Deleting    State = "deleting"
	Missing     State = "missing"
)

// Flux's reasons for a Ready condition that is false although nothing has failed.
const (
	reasonWaiting   = "DependencyNotReady"
	reasonRestarted = "HealthCheckCanceled"
)

// Status is how an instance is doing.
type Status struct {
	Address spec.Address
	// State, Message and BlockedBy are those of the stage that matters most.
	State              State
	Message, BlockedBy string
	// Revision is the one that the main stage applied last.
	Revision string
	Stages   []StageStatus
}

// StageStatus is how one Kustomization is doing.
type StageStatus struct {
	Stage           spec.Stage
	Namespace, Name string
	State           State
	Message         string
	// BlockedBy is the address of the instance at the root of the wait, or
	// NAMESPACE/NAME of a Kustomization that is none of the platform's.
	BlockedBy string
	Revision  string
}

// Status reports on the instances. Its warnings are of a source or parent that
// keeps changes from arriving, which the instances themselves do not show.
func (f *Flux) Status(ctx context.Context, addresses []spec.Address) ([]Status, diag.List, error) {
	j, warnings, err := f.newJudge(ctx, addresses)
	if err != nil {
		return nil, nil, err
	}
	for _, parent := range f.parents {
		warnings.Add(warnOfStandstill(parent.reference(), &parent.fluxObject)...)
	}
	statuses := make([]Status, len(addresses))
	for i, address := range addresses {
		statuses[i] = j.instance(address)
	}
	return statuses, warnings, nil
}

// judge works out states from one listing.
type judge struct {
	*Flux
	// latest is the revision of each source, where it is known.
	latest map[reference]string
}

// newJudge reads the sources of the instances, and warns of those that stand still.
func (f *Flux) newJudge(ctx context.Context, addresses []spec.Address) (judge, diag.List, error) {
	j := judge{Flux: f, latest: map[reference]string{}}
	var warnings diag.List
	for _, ref := range sourcesOf(append(f.stagesOf(addresses), f.parents...)) {
		switch source, err := f.read(ctx, ref); {
		case err == nil:
			j.latest[ref] = source.Status.Artifact.Revision
			warnings.Add(warnOfStandstill(ref, source)...)
		// Flux says so itself of a missing source, and a tenant may not read a shared one.
		case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !errors.Is(err, errNotServed):
			return j, nil, f.explain(err, "read the "+ref.String())
		}
	}
	return j, warnings, nil
}

func warnOfStandstill(what reference, o *fluxObject) diag.List {
	switch ready := o.ready(); {
	case o.Spec.Suspend:
		return diag.List{diag.Warnf(code.Suspended, diag.Position{}, "changes do not arrive: the %s is suspended", what)}
	case ready.Status == metav1.ConditionFalse:
		return diag.List{diag.Warnf(code.NotReady, diag.Position{}, "changes may not arrive: the %s fails: %s", what, shortLine(ready.Message))}
	}
	return nil
}

func (j judge) instance(address spec.Address) Status {
	status := Status{Address: address, State: Missing, Message: "not in the cluster: is it rendered and pushed?"}
	for _, k := range j.stages[address] {
		status.Stages = append(status.Stages, j.stage(k))
		if k.place.Stage == spec.Main {
			status.Revision = k.Status.LastAppliedRevision
		}
	}
	if len(status.Stages) == 0 {
		return status
	}
	// Later stages wait for earlier ones, so of two that are alike the earlier one is the cause.
	urgency := func(s StageStatus) int {
		return slices.Index([]State{Suspended, Failed, Progressing, Blocked, Deleting, Ready}, s.State)
	}
	first := slices.MinFunc(status.Stages, func(a, b StageStatus) int { return cmp.Compare(urgency(a), urgency(b)) })
	status.State, status.Message, status.BlockedBy = first.State, first.Message, first.BlockedBy
	if first.Stage != spec.Main && (first.State == Failed || first.State == Progressing) {
		status.Message = first.Stage.String() + " stage: " + status.Message
	}
	return status
}

func (j judge) stage(k *kustomization) StageStatus {
	status := StageStatus{Stage: k.place.Stage, Namespace: k.Namespace, Name: k.Name, Revision: k.Status.LastAppliedRevision}
	status.State, status.Message = j.state(k)
	if status.State != Blocked {
		return status
	}
	ref, root, isCycle := j.rootOfWait(k)
	status.BlockedBy = ref.Namespace + "/" + ref.Name
	if root != nil && root.isStage() {
		status.BlockedBy = root.place.Address.String()
	}
	switch {
	case isCycle:
		status.Message = "dependsOn forms a cycle through " + root.String()
	case root == k:
		status.State, status.BlockedBy, status.Message = Progressing, "", "its dependencies are ready, and Flux will try again shortly"
	case root == nil:
		status.Message = "waits for the " + ref.String() + ", which is missing"
	default:
		state, _ := j.state(root)
		status.Message = "waits for " + root.String() + ", which " + describe(state)
	}
	return status
}

func describe(state State) string {
	switch state {
	case Failed:
		return "has failed"
	case Deleting:
		return "is being deleted"
	case Blocked:
		return "is about to start"
	}
	return "is " + string(state)
}

func (j judge) state(k *kustomization) (State, string) {
	ready := k.ready()
	switch {
	case k.DeletionTimestamp != nil:
		return Deleting, ""
	case k.Spec.Suspend:
		return Suspended, ""
	case ready.Reason == reasonWaiting:
		return Blocked, shortLine(ready.Message)
	case ready.Status == metav1.ConditionFalse && ready.Reason != reasonRestarted:
		return Failed, shortLine(ready.Message)
	case ready.Status != metav1.ConditionTrue:
		return Progressing, shortLine(ready.Message)
	case j.isBehind(k):
		return Progressing, "has yet to apply " + ShortRevision(j.latest[k.source()])
	}
	return Ready, ""
}

func (j judge) isBehind(k *kustomization) bool {
	latest := j.latest[k.source()]
	return latest != "" && latest != k.Status.LastAppliedRevision
}

// lets reports whether a dependency lets those go on that wait for it. A
// suspended one does so only until its source has a new revision.
func (j judge) lets(k *kustomization) bool {
	return k != nil && k.ready().Status == metav1.ConditionTrue && k.Status.ObservedGeneration == k.Generation && !j.isBehind(k)
}

// rootOfWait follows the chain of waiting Kustomizations to its end, which is
// nil if the one that is waited for does not exist.
func (j judge) rootOfWait(k *kustomization) (ref reference, root *kustomization, isCycle bool) {
	for seen := map[*kustomization]bool{}; !seen[k]; {
		seen[k] = true
		i := slices.IndexFunc(k.Spec.DependsOn, func(named namedInSpec) bool { return !j.lets(j.all[k.resolve(named)]) })
		if state, _ := j.state(k); state != Blocked || i < 0 {
			return k.reference(), k, false
		}
		ref = k.resolve(k.Spec.DependsOn[i])
		k = j.all[ref]
		if k == nil {
			return ref, nil, false
		}
	}
	return ref, k, true
}
