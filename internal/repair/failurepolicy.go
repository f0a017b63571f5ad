package repair

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// warnOfPatchedFailurePolicy finds a webhook whose failurePolicy a Job changes, as
// kube-webhook-certgen does in many charts. Flux changes it back, and the Job is over.
//
// There is no repair. The Job's policy, if rendered, would hold before the webhook has
// its certificate, and could then keep the Job from ever running.
func warnOfPatchedFailurePolicy(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	if !o.IsWebhookConfiguration() {
		return o, nil
	}
	job, patched := patchedFailurePolicy(s, o)
	if job == nil {
		return o, nil
	}
	for i, webhook := range manifest.ListAt(o.Fields, "webhooks") {
		path := manifest.Keys("webhooks").Index(i).Key("failurePolicy")
		// Flux does not own a failurePolicy that is left out.
		rendered := cmp.Or(manifest.TextAt(webhook, "failurePolicy"), patched)
		if rendered != patched && !flux.LeavesAlone(s.Flux, o, path) {
			return o, diag.List{o.Warnf(code.PlaceholderOverwrites, path,
				"%s has failurePolicy: %s, which Flux will put back after %s has set it to %s", o, rendered, job, patched).
				WithHint("give both the same policy")}
		}
	}
	return o, nil
}

// patchedFailurePolicy returns the Job that sets the failurePolicy of a webhook
// configuration, and the policy that it sets. The Job is nil if there is none.
func patchedFailurePolicy(s Subject, configuration *manifest.Object) (*manifest.Object, string) {
	for _, job := range s.Objects {
		if !workload.IsJob(job) {
			continue
		}
		template, _ := workload.TemplateOf(job)
		for _, container := range template.Containers() {
			args := manifest.TextsAt(container.Fields, "args")
			// The flags that turn off one kind are --patch-mutating and --patch-validating.
			skipFlag := "--patch-" + strings.ToLower(strings.TrimSuffix(configuration.Kind(), "WebhookConfiguration")) + "=false"
			if !slices.Contains(args, "--webhook-name="+configuration.Name()) || slices.Contains(args, skipFlag) {
				continue
			}
			for _, policy := range []string{"Fail", "Ignore"} {
				if slices.Contains(args, "--patch-failure-policy="+policy) {
					return job, policy
				}
			}
		}
	}
	return nil, ""
}
