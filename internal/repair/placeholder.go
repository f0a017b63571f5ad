package repair

import (
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// createPlaceholderOnce has Flux create, and never change, a Secret or ConfigMap whose
// empty keys are filled in the cluster. Flux would empty them at every reconcile.
//
// The keys cannot simply be left out: a TLS Secret must have them, and a Pod may name
// them. An empty key alone proves nothing, since an empty password or file is common,
// and Flux must go on correcting such an object. So there must be a sign of a writer.
func createPlaceholderOnce(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	isConfigMap := o.GroupKind() == manifest.GroupKind{Kind: "ConfigMap"}
	if !o.IsSecret() && !isConfigMap {
		return o, nil
	}
	empty, hasValues := emptyKeys(o)
	// Flux folds stringData into data, so a rule to ignore a key names it there.
	empty = slices.DeleteFunc(empty, func(path manifest.Path) bool {
		return flux.LeavesAlone(s.Flux, o, manifest.Keys("data", path[1].Key))
	})
	if len(empty) == 0 || flux.Directs(o.Fields, "ssa", "Override") {
		return o, nil
	}
	writer := knownWriter(s, o, empty)
	if writer == "" && !hasValues {
		writer = permittedWriter(s, o)
	}
	if writer == "" {
		return o, nil
	}
	warning := func() diag.Problem {
		return o.Warnf(code.PlaceholderOverwrites, empty[0], "%s has empty keys for %s to fill, and Flux will empty them again at every reconcile", o, writer)
	}
	const annotation = flux.DirectivePrefix + "ssa"
	if hasValues || flux.HasDirective(o.Fields, "ssa") {
		// Flux would no longer apply a change to the other keys, or the user has chosen another policy.
		return o, diag.List{warning().WithHint("remove the empty keys, or have Flux only create it, with the annotation %s: IfNotPresent", annotation)}
	}
	return s.correct(o, correction{
		code: code.PlaceholderOverwrites, step: "placeholder that is created once",
		fields: manifest.With(o.Fields, "IfNotPresent", "metadata", "annotations", annotation),
		warn:   func() diag.Problem { return warning().WithHint("add the annotation %s: IfNotPresent", annotation) },
	})
}

// emptyKeys returns the paths of the object's empty keys, and whether it has other keys too.
func emptyKeys(o *manifest.Object) (empty []manifest.Path, hasValues bool) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		data := manifest.MapAt(o.Fields, field)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if data[key] == "" || data[key] == nil {
				empty = append(empty, manifest.Keys(field, key))
			} else {
				hasValues = true
			}
		}
	}
	return empty, hasValues
}

// knownWriter names what is certain to write the object's keys, or returns "".
func knownWriter(s Subject, o *manifest.Object, empty []manifest.Path) string {
	for _, other := range s.Objects {
		if made, ok := workload.MadeSecret(other); ok && made == o.ID() {
			return other.String()
		}
	}
	// A TLS Secret is of no use until it has its certificate.
	isCertificate := func(path manifest.Path) bool { return path[1].Key == "tls.crt" }
	awaitsCertificate := o.Text("type") == "kubernetes.io/tls" && slices.ContainsFunc(empty, isCertificate)
	if awaitsCertificate || workload.AsksForKeys(o) {
		return "a controller"
	}
	return ""
}

// permittedWriter names a workload of the instance that is given the right to change
// the object, or returns "". Operators often may change any Secret, so such a broad
// right counts only for a Job or a CronJob.
func permittedWriter(s Subject, o *manifest.Object) string {
	for _, other := range s.Objects {
		rules := workload.RulesOf(other, o.Namespace(), s.Objects)
		isBatch := other.GroupKind().Group == "batch"
		permits := func(rule workload.Rule) bool {
			return rule.PermitsChange(o) && (isBatch || len(rule.Names) > 0)
		}
		if slices.ContainsFunc(rules, permits) {
			return other.String()
		}
	}
	return ""
}
