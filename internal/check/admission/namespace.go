package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// namespace is the part of a cluster that is checked, and remembered, as one.
type namespace struct {
	*cluster
	// name is "" for the cluster-scoped objects.
	name        string
	limitRanges []limitRange
	// hasUnseenDefaults is set if a LimitRange that platen cannot read may give defaults.
	hasUnseenDefaults bool
	pods              []*pod
	claims            []claim
}

func newNamespace(c *cluster, name string) *namespace {
	ns := &namespace{cluster: c, name: name, hasUnseenDefaults: c.mayHaveUnseenLimitRange(name)}
	for _, o := range ns.ofKind("LimitRange") {
		typed := decode[corev1.LimitRange](applied(o))
		if typed == nil {
			ns.hasUnseenDefaults = true
			continue
		}
		ns.limitRanges = append(ns.limitRanges, newLimitRange(o, typed))
	}
	minimums := autoscaledMinimums(ns)
	for _, o := range c.InNamespace(name) {
		if !workload.RunsPods(o.ID.GroupKind) {
			continue
		}
		if p := newPod(ns, o, minimums); p != nil {
			ns.pods = append(ns.pods, p)
		}
	}
	ns.claims = claimsIn(ns)
	return ns
}

// mayHaveUnseenLimitRange reports whether a namespace may have a LimitRange that is not rendered.
func (c *cluster) mayHaveUnseenLimitRange(name string) bool {
	return c.IsIncomplete || slices.ContainsFunc(c.Spec.Existing.Targets, func(t manifest.Target) bool {
		return t.Kind == "LimitRange" && (t.Namespace == "" || manifest.Wildcard(t.Namespace, name))
	})
}

// ofKind returns the namespace's objects of a kind in the core group.
func (ns *namespace) ofKind(kind string) []*cross.Object { return ns.OfKindIn(coreKind(kind), ns.name) }
