package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

const (
	firstPoll = 50 * time.Millisecond
	lastPoll  = 2 * time.Second
	// slow is how long a step may take before the user hears what it waits for.
	slow = 15 * time.Second
)

// Step reports that a source or a Kustomization has reconciled, or that it is slow.
type Step struct {
	// Name is an address with its stage, or the kind and name of a Flux object.
	Name string
	// Revision is set once it is ready, and Waiting before that.
	Revision, Waiting string
}

// RequestFetch asks the sources of the cluster's Kustomizations to fetch now, and
// does not wait. Kustomizations follow a new revision by themselves.
func (f *Flux) RequestFetch(ctx context.Context) error {
	if err := f.Refresh(ctx); err != nil {
		return err
	}
	for _, source := range sourcesOf(append(f.stagesOf(f.Instances()), f.parents...)) {
		if err := f.request(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flux) request(ctx context.Context, ref reference) error {
	return f.change(ctx, ref, time.Now().UTC().Format(time.RFC3339Nano), "metadata", "annotations", requestKey)
}

// Fetch brings the Kustomizations themselves up to date: it has the instances'
// sources fetch and the parent apply flux/, and waits for both.
func (f *Flux) Fetch(ctx context.Context, addresses []spec.Address, report func(Step)) error {
	for _, ref := range sourcesOf(slices.Concat(f.parents, f.stagesOf(addresses))) {
		// An ExternalArtifact cannot be asked to fetch: another controller produces it.
		if ref.Kind == "ExternalArtifact" {
			continue
		}
		if err := f.reconcile(ctx, subjectOf(ref), report); err != nil {
			return err
		}
	}
	for _, parent := range f.parents {
		if err := f.reconcile(ctx, subjectOf(parent.reference()), report); err != nil {
			return err
		}
	}
	return f.Refresh(ctx)
}

// isCurrent reports whether an object is ready, and has applied its source's latest revision.
func (f *Flux) isCurrent(ctx context.Context, o *fluxObject) bool {
	if o.ready().Status != metav1.ConditionTrue || o.Status.ObservedGeneration != o.Generation {
		return false
	}
	if o.Spec.SourceRef.Name == "" {
		return true
	}
	source, err := f.read(ctx, o.source())
	if apierrors.IsForbidden(err) {
		// A tenant may not be allowed to read a shared source. Being ready must do.
		return true
	}
	return err == nil && source.Status.Artifact.Revision == o.Status.LastAppliedRevision
}

// subject is an object to reconcile, with its name in a Step and in a sentence.
type subject struct {
	reference
	name, phrase string
}

func subjectOf(ref reference) subject { return subject{ref, ref.String(), "the " + ref.String()} }

// reconcile asks Flux to reconcile an object now, and waits for the outcome.
func (f *Flux) reconcile(ctx context.Context, s subject, report func(Step)) error {
	state := "its turn has not come"
	var isAsked, isReported bool
	start := time.Now()
	for pause := firstPoll; ctx.Err() == nil; pause = sleep(ctx, pause) {
		o, err := f.readActive(ctx, s)
		if err != nil && ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		ready := o.ready()
		// Should someone else ask meanwhile, the answer to that request serves too.
		isAnswered := isAsked && o.Status.LastHandledReconcileAt == o.Annotations[requestKey]
		state = shortLine(ready.Message)
		if !isAnswered && ready.Status != metav1.ConditionUnknown && ready.Reason != reasonWaiting {
			state = "Flux has not answered the request yet"
		}
		switch {
		case isAnswered && f.isCurrent(ctx, o):
			report(Step{Name: s.name, Revision: cmp.Or(o.Status.Artifact.Revision, o.Status.LastAppliedRevision)})
			return nil
		case !isAsked, isAnswered && ready.Reason == reasonWaiting:
			// After a dependency was not ready, Flux waits half a minute unless it is asked again.
			if err := f.request(ctx, s.reference); err != nil && ctx.Err() == nil {
				return err
			}
			isAsked = true
		case isAnswered && ready.Status == metav1.ConditionFalse && ready.Reason != reasonRestarted:
			return failure(code.NotReady, "%s has failed: %s", s.phrase, state)
		}
		if !isReported && time.Since(start) > slow {
			isReported = true
			report(Step{Name: s.name, Waiting: state})
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return failure(code.NotReady, "%s is not ready in time: %s", s.phrase, state).WithHint("Flux goes on by itself; see `platen status`, or raise --timeout")
}

// readActive fails for an object that Flux will not reconcile, however long one waits.
func (f *Flux) readActive(ctx context.Context, s subject) (*fluxObject, error) {
	o, err := f.read(ctx, s.reference)
	switch {
	case apierrors.IsNotFound(err) || errors.Is(err, errNotServed):
		return nil, failure(code.NotInCluster, "%s does not exist", s.phrase)
	case err != nil:
		return nil, f.requestError(err, "read the "+s.String())
	case o.Spec.Suspend:
		return nil, failure(code.Suspended, "%s is suspended", s.phrase).WithHint("resume it with `flux resume`; --no-fetch passes by a source or parent")
	default:
		return o, nil
	}
}

// sleep waits for pause, and returns the next, longer pause.
func sleep(ctx context.Context, pause time.Duration) time.Duration {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return min(pause*3/2, lastPoll)
}
