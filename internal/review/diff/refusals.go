package diff

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

const (
	blocksStage = "it blocks the whole stage"
	forceHint   = blocksStage + "; undo it, give the object a new name, or have Flux delete and recreate it with the annotation `" + flux.DirectivePrefix + "force: enabled`"
	dataHint    = blocksStage + "; undo it, since recreating the object would lose data"
	// strategyHint works because Flux can remove a field once it has set it.
	strategyHint = blocksStage + "; take two steps: merge a `rollingUpdate` that sets any field and let Flux apply that, then switch"
)

// findRefusal reports a change that the API server refuses, which either blocks
// Flux or makes it recreate the object. v is the verdict for a built-in kind.
func (c *comparison) findRefusal(p *pair, v verdict) {
	v.immutable = append(v.immutable, c.immutableByRules(p)...)
	p.showEditsOf(v.immutable)
	if len(v.immutable) > 0 && flux.RunsAgainInPlace(p.after.Object) {
		p.report(finding{kind: RiskRestart, message: "runs again"})
		return
	}
	if c.isForced(p) {
		p.reportRecreation(v)
		return
	}
	p.reportIfDetailed(finding{
		kind: RiskImmutable, message: v.qualify("Flux cannot apply a change to"), details: v.immutable, hint: p.immutableHint(),
	})
	if v.strategy != "" {
		p.reportStrategy(v.strategy)
	}
}

func (p *pair) reportStrategy(strategy string) {
	f := finding{
		kind: RiskRefused, message: "the server keeps the rollingUpdate that it filled in, and so refuses",
		details: []string{strategy}, hint: strategyHint,
	}
	for _, field := range []string{"strategy", "updateStrategy"} {
		if manifest.Dig(p.after.Fields, "spec", field, "rollingUpdate") != nil {
			f.message = "the manifest still sets rollingUpdate, so the server refuses"
			f.hint = blocksStage + "; remove `rollingUpdate`"
		}
	}
	p.report(f)
}

// qualify puts the verdict's condition, if it has one, before a message.
func (v verdict) qualify(message string) string {
	if v.condition == "" {
		return message
	}
	return v.condition + ", " + message
}

func (p *pair) reportRecreation(v verdict) {
	fields := v.immutable
	if v.strategy != "" {
		fields = append(fields, v.strategy)
	}
	if len(fields) > 0 {
		message := v.qualify("deleted and recreated by Flux" + alsoLost(p) + ", to force a change to")
		p.report(finding{kind: RiskRecreate, message: message, details: fields})
	}
}

func (p *pair) immutableHint() string {
	if p.is("", "PersistentVolumeClaim", "PersistentVolume") || p.after.IsCRD() {
		return dataHint
	}
	return forceHint
}

// showEditsOf unfolds the edits within the fields. An edit that blocks Flux is
// never noise, not even a version label in a claim template.
func (p *pair) showEditsOf(fields []string) {
	if len(fields) == 0 {
		return
	}
	for i, e := range p.edits {
		at := e.path.String()
		isWithin := func(field string) bool {
			rest, found := strings.CutPrefix(at, field)
			return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
		}
		if slices.ContainsFunc(fields, isWithin) {
			p.edits[i].noise = ""
		}
	}
}

// isForced reports whether the object or its Kustomization tells Flux to
// recreate the object when the server refuses a change to it.
func (c *comparison) isForced(p *pair) bool {
	if flux.Directs(p.after.Fields, "force", "enabled") {
		return true
	}
	kustomization := c.newOwners[p.owner]
	return kustomization != nil && manifest.Dig(kustomization.Fields, "spec", "force") == true
}

// findStillHeadless reports a Service that stops saying it is headless. The server
// accepts that, and gives it no address.
func (p *pair) findStillHeadless() {
	if !p.is("", "Service") || !p.isUpdate() {
		return
	}
	dropsNone := clusterIP(p.before.Fields["spec"]) == "None" && clusterIP(p.after.Fields["spec"]) == nil
	if dropsNone && serviceType(p.after) == "ClusterIP" {
		p.report(finding{
			kind: RiskKeep, message: "stays headless, because the server keeps", details: []string{"clusterIP: None"},
			hint: "to give it an address, give it a new name, or delete it with kubectl after the merge",
		})
	}
}
