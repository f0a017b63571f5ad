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

// Status reports on the instances. It warns of a source or parent that is suspended
// or failing: no change arrives then, though the instances look ready.
func (f *Flux) Status(ctx context.Context, addresses []spec.Address) ([]Status, diag.List, error) {
	s, warnings, err := f.newSnapshot(ctx, addresses)
	if err != nil {
		return nil, nil, err
	}
	for _, parent := range f.parents {
		warnings.Add(warnIfStopped(parent.reference(), &parent.fluxObject)...)
	}
	statuses := make([]Status, len(addresses))
	for i, address := range addresses {
		statuses[i] = s.instance(address)
	}
	return statuses, warnings, nil
}

// snapshot is the Kustomizations and their sources' revisions at one moment.
type snapshot struct {
	*Flux
	// latest is the revision of each source, where it is known.
	latest map[reference]string
}

// newSnapshot reads the sources of the instances, and warns of those that are suspended or failing.
func (f *Flux) newSnapshot(ctx context.Context, addresses []spec.Address) (snapshot, diag.List, error) {
	s := snapshot{Flux: f, latest: map[reference]string{}}
	var warnings diag.List
	for _, ref := range sourcesOf(append(f.stagesOf(addresses), f.parents...)) {
		source, err := f.read(ctx, ref)
		switch {
		case err == nil:
			s.latest[ref] = source.Status.Artifact.Revision
			warnings.Add(warnIfStopped(ref, source)...)
		case apierrors.IsNotFound(err), errors.Is(err, errNotServed):
			// The Kustomization's own status reports a missing source.
		case apierrors.IsForbidden(err):
			// A tenant may not be allowed to read a shared source.
		default:
			return s, nil, f.requestError(err, "read the "+ref.String())
		}
	}
	return s, warnings, nil
}

func warnIfStopped(what reference, o *fluxObject) diag.List {
	ready := o.ready()
	switch {
	case o.Spec.Suspend:
		return diag.List{diag.Warnf(code.Suspended, diag.Position{}, "changes do not arrive: the %s is suspended", what)}
	case ready.Status == metav1.ConditionFalse:
		return diag.List{diag.Warnf(code.NotReady, diag.Position{}, "changes may not arrive: the %s fails: %s", what, shortLine(ready.Message))}
	}
	return nil
}

func (s snapshot) instance(address spec.Address) Status {
	status := Status{Address: address, State: Missing, Message: "not in the cluster: is it rendered and pushed?"}
	for _, k := range s.stages[address] {
		status.Stages = append(status.Stages, s.stage(k))
		if k.place.Stage == spec.Main {
			status.Revision = k.Status.LastAppliedRevision
		}
	}
	if len(status.Stages) == 0 {
		return status
	}
	// The most urgent stage speaks for the instance. MinFunc takes the earliest of
	// equals, and that is the cause, since later stages wait for earlier ones.
	urgency := func(stage StageStatus) int {
		return slices.Index([]State{Suspended, Failed, Progressing, Blocked, Deleting, Ready}, stage.State)
	}
	first := slices.MinFunc(status.Stages, func(a, b StageStatus) int { return cmp.Compare(urgency(a), urgency(b)) })
	status.State = first.State
	status.Message = first.Message
	status.BlockedBy = first.BlockedBy
	if first.Stage != spec.Main && (first.State == Failed || first.State == Progressing) {
		status.Message = first.Stage.String() + " stage: " + status.Message
	}
	return status
}

func (s snapshot) stage(k *kustomization) StageStatus {
	status := StageStatus{Stage: k.place.Stage, Namespace: k.Namespace, Name: k.Name, Revision: k.Status.LastAppliedRevision}
	status.State, status.Message = s.state(k)
	if status.State != Blocked {
		return status
	}
	ref, root, isCycle := s.rootOfWait(k)
	status.BlockedBy = ref.Namespace + "/" + ref.Name
	if root != nil && root.isStage() {
		status.BlockedBy = root.place.Address.String()
	}
	switch {
	case isCycle:
		status.Message = "dependsOn forms a cycle through " + root.String()
	case root == k:
		status.State = Progressing
		status.BlockedBy = ""
		status.Message = "its dependencies are ready, and Flux will try again shortly"
	case root == nil:
		status.Message = "waits for the " + ref.String() + ", which is missing"
	default:
		state, _ := s.state(root)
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

func (s snapshot) state(k *kustomization) (State, string) {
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
	case s.isBehind(k):
		return Progressing, "has yet to apply " + ShortRevision(s.latest[k.source()])
	}
	return Ready, ""
}

func (s snapshot) isBehind(k *kustomization) bool {
	latest := s.latest[k.source()]
	return latest != "" && latest != k.Status.LastAppliedRevision
}

// isPassable reports whether Flux takes a dependency for ready. A suspended one
// stays passable until its source has a new revision.
func (s snapshot) isPassable(k *kustomization) bool {
	return k != nil && k.ready().Status == metav1.ConditionTrue && k.Status.ObservedGeneration == k.Generation && !s.isBehind(k)
}

// rootOfWait follows the chain of waiting Kustomizations to its end, which is
// nil if the one that is waited for does not exist.
func (s snapshot) rootOfWait(k *kustomization) (ref reference, root *kustomization, isCycle bool) {
	seen := map[*kustomization]bool{}
	for !seen[k] {
		seen[k] = true
		i := slices.IndexFunc(k.Spec.DependsOn, func(named namedInSpec) bool { return !s.isPassable(s.all[k.resolve(named)]) })
		state, _ := s.state(k)
		if state != Blocked || i < 0 {
			return k.reference(), k, false
		}
		ref = k.resolve(k.Spec.DependsOn[i])
		k = s.all[ref]
		if k == nil {
			return ref, nil, false
		}
	}
	return ref, k, true
}
