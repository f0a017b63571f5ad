package admission

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// limitRange is a rendered LimitRange.
type limitRange struct {
	object *cross.Object
	items  []corev1.LimitRangeItem
	// defaults are what it gives to a container.
	defaults corev1.ResourceRequirements
}

func newLimitRange(o *cross.Object, typed *corev1.LimitRange) limitRange {
	r := limitRange{object: o, items: typed.Spec.Limits}
	for _, item := range r.items {
		if item.Type != corev1.LimitTypeContainer {
			continue
		}
		// The server completes a LimitRange when it stores it. The maximum stands for a
		// missing default limit. That limit, or else the minimum, stands for a request.
		r.defaults.Limits = withMissing(item.Default, item.Max)
		r.defaults.Requests = withMissing(item.DefaultRequest, withMissing(r.defaults.Limits, item.Min))
	}
	return r
}

// checkLimitRanges reports the containers, Pods and claims that are out of bounds.
func checkLimitRanges(ns *namespace) []cross.Finding {
	var findings []cross.Finding
	for _, r := range ns.limitRanges {
		for _, p := range ns.pods {
			if p.hasKnownResources {
				findings = append(findings, r.checkDefaults(p)...)
				findings = append(findings, r.checkPod(p)...)
			}
		}
		for _, c := range ns.claims {
			findings = append(findings, r.checkClaim(c)...)
		}
	}
	return findings
}

// checkDefaults reports a request that is above the default limit. The server
// fills that limit in, and then finds the Pod invalid.
func (r limitRange) checkDefaults(p *pod) []cross.Finding {
	var findings []cross.Finding
	for _, c := range p.containers() {
		for _, name := range sortedNames(r.defaults.Limits) {
			request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
			// A request above the container's own limit is an error of the object by itself.
			if request.Cmp(limit) <= 0 || !limit.Equal(r.defaults.Limits[name]) {
				continue
			}
			finding := p.owner.Warnf(code.LimitRange, c.path.Key("resources").Key("requests").Key(string(name)),
				"the server refuses %s: container %s requests %s of %s, above the default limit of %s from %s", p.subject(), c.Name, &request, name, &limit, r.object)
			findings = append(findings, finding.WithHint("set resources.limits.%s, or request less", name))
		}
	}
	return findings
}

func (r limitRange) checkPod(p *pod) []cross.Finding {
	var findings []cross.Finding
	report := func(path manifest.Path, who string, b breach) {
		findings = append(findings, p.owner.Warnf(code.LimitRange, path, "%s refuses %s: %s %s", r.object, p.subject(), who, b.text))
	}
	for _, item := range r.items {
		switch item.Type {
		case corev1.LimitTypeContainer:
			for _, c := range p.containers() {
				for _, b := range breachesOf(item, c.Resources) {
					report(c.path.Key("resources").Key(b.side).Key(string(b.name)), "container "+c.Name, b)
				}
			}
		case corev1.LimitTypePod:
			options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
			total := corev1.ResourceRequirements{Requests: resourcehelper.PodRequests(p.Pod, options), Limits: resourcehelper.PodLimits(p.Pod, options)}
			for _, b := range breachesOf(item, total) {
				report(p.template.SpecPath().Key("containers"), "a whole Pod", b)
			}
		}
	}
	return findings
}

func (r limitRange) checkClaim(c claim) []cross.Finding {
	var findings []cross.Finding
	size := c.requests[corev1.ResourceStorage]
	for _, item := range r.items {
		if item.Type != corev1.LimitTypePersistentVolumeClaim {
			continue
		}
		if least, ok := item.Min[corev1.ResourceStorage]; ok && size.Cmp(least) < 0 {
			findings = append(findings, c.owner.Warnf(code.LimitRange, c.sizePath(), "%s refuses %s: %s of storage is below the minimum of %s", r.object, c.subject(), &size, &least))
		}
		if most, ok := item.Max[corev1.ResourceStorage]; ok && size.Cmp(most) > 0 {
			findings = append(findings, c.owner.Warnf(code.LimitRange, c.sizePath(), "%s refuses %s: %s of storage is above the maximum of %s", r.object, c.subject(), &size, &most))
		}
	}
	return findings
}

// breach is one way in which a container or a Pod is out of bounds.
type breach struct {
	// side is "requests" or "limits", whichever is at fault.
	side string
	name corev1.ResourceName
	// text continues a sentence whose subject is the container or the Pod.
	text string
}

func breachesOf(item corev1.LimitRangeItem, has corev1.ResourceRequirements) []breach {
	rules := []struct {
		bounds corev1.ResourceList
		check  func(corev1.ResourceName, resource.Quantity, corev1.ResourceRequirements) (side, text string)
	}{{item.Min, belowMinimum}, {item.Max, aboveMaximum}, {item.MaxLimitRequestRatio, aboveRatio}}
	var found []breach
	for _, rule := range rules {
		for _, name := range sortedNames(rule.bounds) {
			if side, text := rule.check(name, rule.bounds[name], has); text != "" {
				found = append(found, breach{side: side, name: name, text: text})
			}
		}
	}
	return found
}

func belowMinimum(name corev1.ResourceName, least resource.Quantity, has corev1.ResourceRequirements) (side, text string) {
	request, hasRequest := has.Requests[name]
	limit, hasLimit := has.Limits[name]
	switch {
	case !hasRequest:
		return "requests", fmt.Sprintf("requests no %s, and the minimum is %s", name, &least)
	case request.Cmp(least) < 0:
		return "requests", fmt.Sprintf("requests %s of %s, below the minimum of %s", &request, name, &least)
	case hasLimit && limit.Cmp(least) < 0:
		return "limits", fmt.Sprintf("is limited to %s of %s, below the minimum of %s", &limit, name, &least)
	}
	return "", ""
}

func aboveMaximum(name corev1.ResourceName, most resource.Quantity, has corev1.ResourceRequirements) (side, text string) {
	request := has.Requests[name]
	limit, hasLimit := has.Limits[name]
	switch {
	case !hasLimit:
		return "limits", fmt.Sprintf("has no limit of %s, and the maximum is %s", name, &most)
	case limit.Cmp(most) > 0:
		return "limits", fmt.Sprintf("is limited to %s of %s, above the maximum of %s", &limit, name, &most)
	case request.Cmp(most) > 0:
		return "requests", fmt.Sprintf("requests %s of %s, above the maximum of %s", &request, name, &most)
	}
	return "", ""
}

func aboveRatio(name corev1.ResourceName, ratio resource.Quantity, has corev1.ResourceRequirements) (side, text string) {
	request, limit := has.Requests[name], has.Limits[name]
	switch {
	case request.IsZero():
		return "requests", fmt.Sprintf("requests no %s, which maxLimitRequestRatio requires", name)
	case limit.IsZero():
		return "limits", fmt.Sprintf("has no limit of %s, which maxLimitRequestRatio requires", name)
	case float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(ratio.MilliValue()):
		return "limits", fmt.Sprintf("is limited to %s of %s and requests %s, above the maxLimitRequestRatio of %s", &limit, name, &request, &ratio)
	}
	return "", ""
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}
