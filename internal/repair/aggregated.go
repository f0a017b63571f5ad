package repair

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// dropAggregatedRules removes the rules of an aggregated ClusterRole.
//
// The control plane replaces them with the rules of the selected roles. Flux
// would put the rendered ones back at every reconcile, and until the control plane
// notices, the role would grant only those.
func dropAggregatedRules(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	isClusterRole := o.GroupKind() == manifest.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	_, hasRules := o.Fields["rules"]
	if !isClusterRole || !hasRules || o.Fields["aggregationRule"] == nil {
		return o, nil
	}
	return s.correct(o, correction{
		code: code.AggregatedRules, step: "rules that the control plane writes", fields: manifest.Without(o.Fields, "rules"),
		warn: func() diag.Problem {
			return o.Warnf(code.AggregatedRules, manifest.Keys("rules"),
				"%s has an aggregationRule, so the control plane writes its rules, and Flux will undo that at every reconcile", o).
				WithHint("remove rules")
		},
	})
}
