// Package admission finds the objects and Pods that a cluster's own rules would
// refuse: Pod Security, LimitRanges, ResourceQuotas and ValidatingAdmissionPolicies.
//
// It reports a refusal only if the rendered objects make it certain. Whatever
// depends on the request, the live object or an object that is not rendered counts
// as admitted. docs/admission.md lists those limits.
package admission

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/pod-security-admission/policy"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Check returns the check of admission.
func Check() cross.Check {
	return cross.Check{
		Codes: []code.Code{code.PodSecurity, code.LimitRange, code.ResourceQuota, code.AdmissionPolicy},
		Run:   run,
	}
}

// cluster is what the checks of all namespaces share.
type cluster struct {
	*cross.Cluster
	kinds    *kinds
	policies *policies
	// sharedKey covers what the findings of every namespace depend on.
	sharedKey string
	// podSecurity returns the evaluator, which it builds on first use.
	podSecurity func() policy.Evaluator
}

// run checks one namespace at a time, so that an edit repeats only the work of its
// own namespace. The cluster-scoped objects count as the namespace "".
func run(objects *cross.Cluster) []cross.Finding {
	c := &cluster{Cluster: objects, kinds: newKinds(objects), podSecurity: sync.OnceValue(newPodSecurity)}
	c.policies = newPolicies(c)
	c.sharedKey = c.computeSharedKey()
	return append(checkExpressions(c), cross.InParallel(objects, c.namespacesWithRules(), c.checkNamespace)...)
}

func (c *cluster) checkNamespace(name string) []cross.Finding {
	return cross.Remember(c.Cluster, c.keyOf(name), func() []cross.Finding {
		ns := newNamespace(c, name)
		return slices.Concat(checkPodSecurity(ns), checkLimitRanges(ns), checkQuotas(ns), checkPolicies(ns))
	})
}

// namespacesWithRules returns the namespaces in which anything could be refused,
// sorted. It parses no file, so a cluster without rules costs next to nothing.
func (c *cluster) namespacesWithRules() []string {
	names := map[string]bool{}
	for _, o := range c.OfKind(coreKind("Namespace")) {
		if mayHavePodSecurity(o) {
			names[o.ID.Name] = true
		}
	}
	for _, o := range slices.Concat(c.OfKind(coreKind("LimitRange")), c.OfKind(coreKind("ResourceQuota"))) {
		names[o.ID.Namespace] = true
	}
	if c.policies.hasBindings {
		for _, instance := range c.Instances {
			for _, o := range instance.Objects {
				names[o.ID.Namespace] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// computeSharedKey returns a hash, so that the key of each namespace stays short.
func (c *cluster) computeSharedKey() string {
	sum := sha256.Sum256(fmt.Append(nil, c.policies.key(), c.IsIncomplete, c.Spec.Existing.IsGiven, c.Spec.Existing.Targets))
	return string(sum[:])
}

// keyOf returns all that the findings in a namespace depend on.
func (c *cluster) keyOf(name string) []string {
	objects := c.InNamespace(name)
	key := []string{"admission", name, c.sharedKey, digest(objects...)}
	if o := c.namespaceObject(name); o != nil {
		key = append(key, digest(o))
	}
	for _, o := range objects {
		if d := c.kinds.digest(o.ID.GroupKind); d != "" {
			key = append(key, d)
		}
	}
	return key
}

// namespaceObject returns the rendered Namespace of that name, or nil.
func (c *cluster) namespaceObject(name string) *cross.Object {
	return c.Find(manifest.ID{GroupKind: coreKind("Namespace"), Name: name})
}

func coreKind(kind string) manifest.GroupKind { return manifest.GroupKind{Kind: kind} }
