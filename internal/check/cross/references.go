package cross

import (
	"fmt"
	"slices"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// maxListed bounds the keys or ports that a hint lists.
const maxListed = 8

// References checks that what each object names is in the cluster, has the keys and
// ports that are asked of it, and is applied in time. It works from Facts alone.
func References() Check {
	return Check{
		Codes: []code.Code{code.MissingObject, code.MissingKey, code.MissingPort, code.UnmatchedSelector, code.RemovedObject, code.LaterInstance},
		Run:   checkReferences,
	}
}

// resolver follows the references of one cluster.
type resolver struct {
	cluster *Cluster
	stock   *stock
	// former returns what rendered/ has in the files that this render deletes or changes.
	former     func() *stock
	lookalikes func() *lookalikes

	// dangling and unmatched are the references and selectors that find nothing.
	dangling  []link
	unmatched []*Object
	// selected holds the workloads that some selector matches.
	selected map[selectedBy]bool
	// waits are the references by which Pods wait for another instance.
	waits    []link
	findings []Finding
}

// link is a reference, the object that has it, and its target if there is one.
type link struct {
	reference
	from   *Object
	target *supply
}

func checkReferences(c *Cluster) []Finding {
	r := &resolver{cluster: c, stock: newStock(c.Instances), selected: map[selectedBy]bool{}}
	r.former = sync.OnceValue(func() *stock { return newStock(c.Replaced()) })
	r.lookalikes = sync.OnceValue(func() *lookalikes { return newLookalikes(r.stock) })
	for _, instance := range c.Instances {
		if instance.isAppliedAsWritten() {
			r.resolveInstance(instance)
		}
	}
	// Whether a mistake is plain depends on what else is in use, which is known only now.
	for _, l := range r.dangling {
		r.reportDangling(l)
	}
	for _, o := range r.unmatched {
		r.reportUnmatched(o)
	}
	r.reportDeadlocks()
	return withoutRepeats(r.findings)
}

func (r *resolver) resolveInstance(instance *Instance) {
	for _, use := range namespaceUses(instance) {
		r.resolve(use.object, use.reference)
	}
	for _, o := range instance.Objects {
		for _, ref := range o.Facts.References {
			r.resolve(o, ref)
		}
		if o.Facts.Selection != nil {
			r.resolveSelection(o)
		}
	}
}

func (r *resolver) resolve(from *Object, ref reference) {
	l := link{reference: ref, from: from, target: r.stock.find(ref.To)}
	if l.target != nil {
		l.target.isUsed = true
	}
	switch {
	case l.Need == optional:
	case l.target != nil:
		r.checkContent(l)
		if l.Need == neededToStart && l.target.source.Instance != from.Instance {
			r.waits = append(r.waits, l)
		}
	case !isInEveryCluster(l.To):
		r.dangling = append(r.dangling, l)
	}
}

// checkContent reports the keys and the port that a reference asks for and its target lacks.
func (r *resolver) checkContent(l link) {
	check := func(c code.Code, noun string, asked part, has []string) {
		if asked.Name == "" || len(has) == 0 || slices.Contains(has, asked.Name) {
			return
		}
		hint := fmt.Sprintf("%s, %s, has %s", l.To.Name, l.target.origin(), diag.Enumerate(has, maxListed))
		// A number that is nearly right is no more likely to be meant than any other.
		if !isDigit(asked.Name[0]) {
			hint = diag.Suggest(asked.Name, has, hint)
		}
		r.report(l.from.Warnf(c, pathOf(asked.Path), "%s has no %s %s", l.To, noun, asked.Name).WithHint("%s", hint))
	}
	for _, key := range l.Keys {
		check(code.MissingKey, "key", key, l.target.content.Keys)
	}
	check(code.MissingPort, "port", l.Port, l.target.content.Ports)
}

// reportDangling reports a reference to an object that is not rendered, if the
// reference is plainly wrong or the cluster lists all that exists.
func (r *resolver) reportDangling(l link) {
	existing := r.cluster.Spec.Existing
	if existing.Names(l.To) {
		return
	}
	path := pathOf(l.Path)
	if removed := r.former().find(l.To); removed != nil {
		r.report(l.from.Warnf(code.RemovedObject, path, "needs %s, but this render removes it from %s", l.To, removed.source.Instance.Address.Local()).
			WithHint("keep it until nothing uses it; if it has moved to another instance, render that one too"))
		return
	}
	if existing.Has(l.To) {
		return
	}
	hint := r.lookalikes().plainMistake(l)
	if hint == "" && r.knowsAll() && l.Need != expected {
		target := manifest.Target{Kind: l.To.Kind, Namespace: l.To.Namespace, Name: l.To.Name}
		hint = fmt.Sprintf("render it, or if it is made by other means add %s to the cluster's existing", target)
	}
	if hint != "" {
		r.report(l.from.Warnf(code.MissingObject, path, "needs %s, which no instance renders", l.To).WithHint("%s", hint))
	}
}

// knowsAll reports whether an object that is neither rendered nor listed is surely missing.
func (r *resolver) knowsAll() bool { return r.cluster.Spec.Existing.IsGiven && !r.cluster.IsIncomplete }

func (r *resolver) report(findings ...Finding) { r.findings = append(r.findings, findings...) }

// withoutRepeats keeps the first of the findings that say the same of one object, as
// those of twenty variables from one missing Secret do.
func withoutRepeats(findings []Finding) []Finding {
	type key struct {
		subject diag.Subject
		message string
	}
	seen := map[key]bool{}
	var first []Finding
	for _, f := range findings {
		k := key{subject: f.Problem.Subject, message: f.Problem.Message}
		if !seen[k] {
			seen[k] = true
			first = append(first, f)
		}
	}
	return first
}
