package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// quota is a rendered ResourceQuota.
type quota struct {
	object *cross.Object
	corev1.ResourceQuotaSpec
}

// checkQuotas reports the Pods that do not state what a quota counts, and the quotas
// that are too small for what is rendered.
func checkQuotas(ns *namespace) []cross.Finding {
	var findings []cross.Finding
	for _, o := range ns.ofKind("ResourceQuota") {
		typed := decode[corev1.ResourceQuota](applied(o))
		if typed == nil {
			continue
		}
		q := quota{object: o, ResourceQuotaSpec: typed.Spec}
		for _, p := range ns.pods {
			if p.hasKnownResources && q.covers(p) {
				findings = append(findings, q.checkStated(p)...)
			}
		}
		demands := q.demands(ns)
		for _, name := range sortedNames(q.Hard) {
			findings = append(findings, q.checkRoom(name, demands)...)
		}
	}
	return findings
}

// checkStated reports the first container of a Pod that leaves out a request or
// limit of CPU or memory which the quota counts.
func (q quota) checkStated(p *pod) []cross.Finding {
	for _, c := range p.containers() {
		var missing []string
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if _, ok := c.Resources.Requests[name]; !ok && (q.counts(name) || q.counts("requests."+name)) {
				missing = append(missing, "requests."+string(name))
			}
			if _, ok := c.Resources.Limits[name]; !ok && q.counts("limits."+name) {
				missing = append(missing, "limits."+string(name))
			}
		}
		if len(missing) > 0 {
			finding := p.owner.Warnf(code.ResourceQuota, c.path.Key("resources"), "%s refuses %s: container %s must set %s",
				q.object, p.subject(), c.Name, strings.Join(missing, ", "))
			return []cross.Finding{finding.WithHint("set them under resources in every container, or give the namespace a LimitRange with defaults")}
		}
	}
	return nil
}

func (q quota) counts(name corev1.ResourceName) bool {
	_, ok := q.Hard[name]
	return ok
}

// share is what one object takes of one resource.
type share struct {
	demand
	amount resource.Quantity
}

// checkRoom reports if the quota has too little of a resource for all that lasts,
// or for one passing Pod or claim by itself.
func (q quota) checkRoom(name corev1.ResourceName, demands []demand) []cross.Finding {
	hard := q.Hard[name]
	var (
		findings []cross.Finding
		shares   []share
		total    resource.Quantity
	)
	for _, d := range demands {
		amount := d.each[name].DeepCopy()
		if d.copies.isPassing && amount.Cmp(hard) > 0 {
			findings = append(findings, d.owner.Warnf(code.ResourceQuota, d.path, "%s refuses %s: one needs %s of %s, and the namespace may have %s",
				q.object, d.subject, &amount, name, &hard))
		}
		amount.Mul(d.copies.lasting)
		if amount.Sign() > 0 {
			shares = append(shares, share{demand: d, amount: amount})
			total.Add(amount)
		}
	}
	if len(shares) > 0 && total.Cmp(hard) > 0 {
		findings = append(findings, q.exceeded(name, total, shares))
	}
	return findings
}

// exceeded blames the object with the largest share. The server refuses whichever
// comes last, and nothing says which that is.
func (q quota) exceeded(name corev1.ResourceName, total resource.Quantity, shares []share) cross.Finding {
	const mostNamed = 5
	slices.SortStableFunc(shares, func(a, b share) int { return b.amount.Cmp(a.amount) })
	parts := make([]string, len(shares))
	for i, s := range shares {
		parts[i] = fmt.Sprintf("%s needs %s", s.owner, &s.amount)
	}
	largest, hard := shares[0], q.Hard[name]
	path := largest.path
	if largest.copies.lasting > 1 && largest.copies.path != nil {
		path = largest.copies.path
	}
	finding := largest.owner.Warnf(code.ResourceQuota, path, "%s allows %s of %s, and the namespace needs at least %s", q.object, &hard, name, &total)
	return finding.WithHint("%s\nask for less, or raise the quota", diag.Enumerate(parts, mostNamed))
}
