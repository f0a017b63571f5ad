package admission

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// pod is the Pod that a workload would make, as it is when admission judges it.
type pod struct {
	*corev1.Pod
	owner    *cross.Object
	template workload.Template
	copies   copies
	// claimTemplates are those of a StatefulSet.
	claimTemplates []corev1.PersistentVolumeClaim
	// hasKnownResources is set if the requests and limits are certain to be these.
	hasKnownResources bool
}

// container is a container of a pod, and the way to it from the pod's owner.
type container struct {
	*corev1.Container
	path manifest.Path
}

// newPod returns the Pod of a workload, or nil if platen cannot tell what it is like.
func newPod(ns *namespace, owner *cross.Object, minimums map[manifest.ID]int64) *pod {
	fields := applied(owner)
	template, ok := workload.TemplateOf(&manifest.Object{Fields: fields})
	if !ok || ns.policies.mayMutate(owner.ID.GroupKind) || ns.policies.mayMutate(coreKind("Pod")) {
		return nil
	}
	typed := decode[corev1.PodTemplateSpec](template.Fields)
	if typed == nil {
		return nil
	}
	p := &pod{
		Pod:      &corev1.Pod{ObjectMeta: typed.ObjectMeta, Spec: typed.Spec},
		owner:    owner,
		template: template,
		copies:   copiesOf(owner.ID, fields, minimums),
	}
	if owner.ID.Kind == "StatefulSet" {
		claims := map[string]any{"volumeClaimTemplates": manifest.Dig(fields, "spec", "volumeClaimTemplates")}
		if spec := decode[appsv1.StatefulSetSpec](claims); spec != nil {
			p.claimTemplates = spec.VolumeClaimTemplates
		}
	}
	p.completeVolumes()
	p.completeResources(ns)
	return p
}

// containers returns the init containers and then the others.
func (p *pod) containers() []container {
	var all []container
	for i := range p.Spec.InitContainers {
		all = append(all, container{&p.Spec.InitContainers[i], p.template.SpecPath().Key("initContainers").Index(i)})
	}
	for i := range p.Spec.Containers {
		all = append(all, container{&p.Spec.Containers[i], p.template.SpecPath().Key("containers").Index(i)})
	}
	return all
}

// completeVolumes does what the server and the StatefulSet controller do. The
// template's volumes keep their indexes, so that paths still lead to them.
func (p *pod) completeVolumes() {
	for i, volume := range p.Spec.Volumes {
		if volume.VolumeSource == (corev1.VolumeSource{}) {
			p.Spec.Volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	for _, claim := range p.claimTemplates {
		volume := corev1.Volume{Name: claim.Name}
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: unknownText}
		i := slices.IndexFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		if i >= 0 {
			p.Spec.Volumes[i] = volume
		} else {
			p.Spec.Volumes = append(p.Spec.Volumes, volume)
		}
	}
}

// completeResources fills in requests and limits in the server's order: a container's
// own limit stands for its request, and only then do the LimitRanges give defaults.
func (p *pod) completeResources(ns *namespace) {
	// Resources of the Pod as a whole lift some rules, differently in each version.
	p.hasKnownResources = !ns.hasUnseenDefaults && p.Spec.Resources == nil
	for _, c := range p.containers() {
		c.Resources.Requests = withMissing(c.Resources.Requests, c.Resources.Limits)
		// The server takes several LimitRanges in no fixed order.
		if dependsOnOrder(c.Resources, ns.limitRanges) {
			p.hasKnownResources = false
		}
		for _, r := range ns.limitRanges {
			c.Resources.Requests = withMissing(c.Resources.Requests, r.defaults.Requests)
			c.Resources.Limits = withMissing(c.Resources.Limits, r.defaults.Limits)
		}
	}
}

// withMissing returns own, and the amounts of defaults for the resources that own lacks.
func withMissing(own, defaults corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, own)
	return merged
}

// dependsOnOrder reports whether two LimitRanges give different defaults for
// something that a container does not set.
func dependsOnOrder(own corev1.ResourceRequirements, ranges []limitRange) bool {
	for i, first := range ranges {
		for _, second := range ranges[i+1:] {
			if differ(own.Requests, first.defaults.Requests, second.defaults.Requests) || differ(own.Limits, first.defaults.Limits, second.defaults.Limits) {
				return true
			}
		}
	}
	return false
}

func differ(own, first, second corev1.ResourceList) bool {
	for name, amount := range first {
		_, isSet := own[name]
		other, isInBoth := second[name]
		if !isSet && isInBoth && !amount.Equal(other) {
			return true
		}
	}
	return false
}

// isBare reports whether the Pod is rendered itself, and not made by a controller.
func (p *pod) isBare() bool { return p.owner.ID.GroupKind == coreKind("Pod") }

// name returns the Pod's name, which a controller makes up.
func (p *pod) name() string {
	if p.isBare() {
		return p.owner.ID.Name
	}
	return unknownText
}

// subject is how a message names what is refused.
func (p *pod) subject() string {
	if p.isBare() {
		return "it"
	}
	return "its Pods"
}
