package flux

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// Flux counts a claim as healthy once it is bound, and most storage classes bind a
// claim only when a Pod mounts it. So a stage must not wait for an idle claim: one
// that no Pod of that stage mounts. The class is not asked, because it is seldom
// rendered, and a Pod that needs the claim later waits for it anyway.

func claimKind() manifest.GroupKind { return manifest.GroupKind{Kind: "PersistentVolumeClaim"} }

// ClaimUse is what an object has to do with the binding of claims.
type ClaimUse struct {
	// MayNeedPod is set for a claim, unless it names its volume.
	MayNeedPod bool `json:",omitempty"`
	// Mounts names the claims of the Pods that start as soon as the object is applied.
	Mounts []string `json:",omitempty"`
}

func claimUseOf(o *manifest.Object) ClaimUse {
	if o.GroupKind() == claimKind() {
		isStatic := o.Text("spec", "volumeName") != ""
		return ClaimUse{MayNeedPod: !isStatic}
	}
	var use ClaimUse
	template, ok := workload.TemplateOf(o)
	if !ok || !startsPodsAtOnce(o) {
		return use
	}
	for _, volume := range manifest.ListAt(template.Spec(), "volumes") {
		if name := manifest.TextAt(volume, "persistentVolumeClaim", "claimName"); name != "" {
			use.Mounts = append(use.Mounts, name)
		}
	}
	return use
}

func startsPodsAtOnce(o *manifest.Object) bool {
	settings := manifest.MapAt(o.Fields, "spec")
	hasNoPods := settings["replicas"] == int64(0) || settings["parallelism"] == int64(0)
	isHeld := settings["suspend"] == true || settings["paused"] == true
	return o.Kind() != "CronJob" && !hasNoPods && !isHeld
}

// skipIdleClaims keeps a stage from waiting for its idle claims.
func (n *Node) skipIdleClaims() diag.List {
	if !n.wait || !slices.ContainsFunc(n.members, n.isIdleClaim) || n.hasOwnRuleForClaims() {
		return nil
	}
	var (
		awaited  []Member
		problems diag.List
	)
	for _, m := range n.members {
		if !n.isIdleClaim(m) {
			awaited = append(awaited, m)
			continue
		}
		problems.Add(diag.Warnf(code.ClaimNeverBound, n.Instance.Position, "the %s stage waits until PersistentVolumeClaim/%s is bound, but none of its Pods mounts that claim", n.Stage, m.ID.Name).
			About(m.ID.Subject()).At(n.Instance.Address.String()).
			WithHint("if its class binds on first use, the stage never turns ready; edition 2 does not wait for the claim"))
	}
	if !n.Instance.Edition.Has(code.ClaimNeverBound) {
		return problems
	}
	n.members = awaited
	n.waitOnlyFor(awaited)
	return nil
}

func (n *Node) isIdleClaim(claim Member) bool {
	mounts := func(m Member) bool {
		return m.ID.Namespace == claim.ID.Namespace && slices.Contains(m.Claims.Mounts, claim.ID.Name)
	}
	return claim.Claims.MayNeedPod && !slices.ContainsFunc(n.members, mounts)
}

// hasOwnRuleForClaims reports whether the user's healthCheckExprs say when a claim is healthy.
func (n *Node) hasOwnRuleForClaims() bool {
	return slices.ContainsFunc(manifest.ListAt(n.Instance.Flux.Spec.Fields, "healthCheckExprs"), func(rule any) bool {
		return manifest.TextAt(rule, "kind") == claimKind().Kind
	})
}
