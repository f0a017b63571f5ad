package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/spec"
)

const (
	firstPoll = 50 * time.Millisecond
	lastPoll  = 2 * time.Second
)

// Step is a source or a Kustomization that has reconciled.
type Step struct {
	// Name is an address with its stage, or the kind and name of a Flux object.
	Name     string
	Revision string
}

// RequestFetch asks the sources of the cluster's Kustomizations to fetch now, and
// does not wait. Kustomizations follow a new revision by themselves.
func (f *Flux) RequestFetch(ctx context.Context) error {
	if err := f.refresh(ctx); err != nil {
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
func (f *Flux) Fetch(ctx context.Context, addresses []spec.Address, done func(Step)) error {
	for _, ref := range sourcesOf(slices.Concat(f.parents, f.stagesOf(addresses))) {
		// Whoever makes an ExternalArtifact also decides when.
		if ref.Kind == "ExternalArtifact" {
			continue
		}
		source, err := f.reconcile(ctx, ref, "the "+ref.String())
		if err != nil {
			return err
		}
		done(Step{Name: ref.String(), Revision: source.Status.Artifact.Revision})
	}
	for _, parent := range f.parents {
		applied, err := f.reconcile(ctx, parent.reference(), "the "+parent.String())
		if err != nil {
			return err
		}
		done(Step{Name: parent.String(), Revision: applied.Status.LastAppliedRevision})
	}
	return f.refresh(ctx)
}

// isCurrent reports whether an object is ready and, if it has a source, at that one's revision.
func (f *Flux) isCurrent(ctx context.Context, o *fluxObject) bool {
	if o.ready().Status != metav1.ConditionTrue || o.Status.ObservedGeneration != o.Generation {
		return false
	}
	if o.Spec.SourceRef.Name == "" {
		return true
	}
	source, err := f.read(ctx, o.source())
	// A tenant may not read a shared source, and must take Flux's word.
	return apierrors.IsForbidden(err) || err == nil && source.Status.Artifact.Revision == o.Status.LastAppliedRevision
}

// reconcile asks Flux to reconcile an object now, and waits for the outcome.
func (f *Flux) reconcile(ctx context.Context, ref reference, subject string) (*fluxObject, error) {
	state, mustAsk := "its turn has not come", true
	for pause := firstPoll; ctx.Err() == nil; pause = min(pause*3/2, lastPoll) {
		o, err := f.read(ctx, ref)
		switch {
		case ctx.Err() != nil:
			continue
		case apierrors.IsNotFound(err) || errors.Is(err, errNotServed):
			return nil, failure("%s does not exist", subject)
		case err != nil:
			return nil, f.explain(err, "read the "+ref.String())
		case o.Spec.Suspend:
			return nil, failure("%s is suspended", subject).WithHint("resume it with `flux resume`, or pass --no-fetch")
		}
		// Should someone else ask meanwhile, the answer to that request serves too.
		ready, isAnswered := o.ready(), !mustAsk && o.Status.LastHandledReconcileAt == o.Annotations[requestKey]
		if state = oneLine(ready.Message); !isAnswered && ready.Status == metav1.ConditionTrue {
			state = "Flux has not answered the request"
		}
		switch {
		case isAnswered && f.isCurrent(ctx, o):
			return o, nil
		// A dependency was busy just then, and Flux would not look again for half a minute.
		case mustAsk, isAnswered && ready.Reason == reasonWaiting:
			if err := f.request(ctx, ref); err != nil && ctx.Err() == nil {
				return nil, err
			}
			mustAsk = false
		case isAnswered && ready.Status == metav1.ConditionFalse && ready.Reason != "HealthCheckCanceled":
			return nil, failure("%s has failed: %s", subject, state)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return nil, failure("%s is not ready in time: %s", subject, state).WithHint("Flux goes on by itself; see `platen status`, or raise --timeout")
}
