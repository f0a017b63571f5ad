package admission

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
)

// demand is what an object, or the Pods or claims that it makes, take of a quota.
type demand struct {
	owner *cross.Object
	// path leads from the owner to what states the demand.
	path manifest.Path
	// subject is how a message names what is refused.
	subject string
	// each is what one copy takes, by the names that a quota uses.
	each   corev1.ResourceList
	copies copies
}

// demands returns what the quota counts in a namespace. A real cluster holds more,
// such as sidecars and the Pods of operators, so each sum is a lower bound.
func (q quota) demands(ns *namespace) []demand {
	var demands []demand
	for _, p := range ns.pods {
		if q.covers(p) {
			demands = append(demands, podDemand(p))
		}
	}
	if q.hasScopes() {
		return demands
	}
	for _, c := range ns.claims {
		demands = append(demands, claimDemand(c))
	}
	// The tests below keep files from being parsed for a quota that would ignore them.
	if q.counts(corev1.ResourceServicesLoadBalancers) || q.counts(corev1.ResourceServicesNodePorts) {
		for _, o := range ns.ofKind("Service") {
			if service := decode[corev1.Service](applied(o)); service != nil {
				demands = append(demands, serviceDemand(o, service.Spec))
			}
		}
	}
	if slices.ContainsFunc(sortedNames(q.Hard), isObjectCount) {
		demands = append(demands, q.objectDemands(ns)...)
	}
	return demands
}

func number(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func podDemand(p *pod) demand {
	each := corev1.ResourceList{corev1.ResourcePods: number(1), "count/pods": number(1)}
	d := demand{owner: p.owner, path: p.template.SpecPath().Key("containers"), subject: p.subject(), each: each, copies: p.copies}
	if !p.hasKnownResources {
		return d
	}
	for name, amount := range resourcehelper.PodRequests(p.Pod, resourcehelper.PodResourcesOptions{}) {
		each["requests."+name] = amount
		if isCompute(name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			each[name] = amount
		}
	}
	for name, amount := range resourcehelper.PodLimits(p.Pod, resourcehelper.PodResourcesOptions{}) {
		if isCompute(name) {
			each["limits."+name] = amount
		}
	}
	return d
}

// isCompute reports whether a quota can count the limits of a resource, beside its requests.
func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func claimDemand(c claim) demand {
	size := c.requests[corev1.ResourceStorage]
	each := corev1.ResourceList{
		corev1.ResourcePersistentVolumeClaims: number(1),
		"count/persistentvolumeclaims":        number(1),
		corev1.ResourceRequestsStorage:        size,
	}
	if c.class != "" {
		prefix := corev1.ResourceName(c.class + ".storageclass.storage.k8s.io/")
		each[prefix+corev1.ResourcePersistentVolumeClaims] = number(1)
		each[prefix+corev1.ResourceRequestsStorage] = size
	}
	return demand{owner: c.owner, path: c.sizePath(), subject: c.subject(), each: each, copies: c.copies}
}

func serviceDemand(o *cross.Object, spec corev1.ServiceSpec) demand {
	each := corev1.ResourceList{}
	switch spec.Type {
	case corev1.ServiceTypeNodePort:
		each[corev1.ResourceServicesNodePorts] = number(len(spec.Ports))
	case corev1.ServiceTypeLoadBalancer:
		ports := spec.Ports
		if spec.AllocateLoadBalancerNodePorts != nil && !*spec.AllocateLoadBalancerNodePorts {
			ports = slices.DeleteFunc(ports, func(port corev1.ServicePort) bool { return port.NodePort == 0 })
		}
		each[corev1.ResourceServicesLoadBalancers] = number(1)
		each[corev1.ResourceServicesNodePorts] = number(len(ports))
	}
	return demand{owner: o, path: manifest.Keys("spec", "type"), each: each, copies: copies{lasting: 1}}
}

// isObjectCount reports whether a quota's resource is a number of objects that objectDemands counts.
func isObjectCount(name corev1.ResourceName) bool {
	short := []corev1.ResourceName{corev1.ResourceServices, corev1.ResourceSecrets, corev1.ResourceConfigMaps, corev1.ResourceReplicationControllers}
	return strings.HasPrefix(string(name), "count/") || slices.Contains(short, name)
}

// objectDemands counts each rendered object as one of its kind.
func (q quota) objectDemands(ns *namespace) []demand {
	var demands []demand
	for _, o := range ns.InNamespace(ns.name) {
		kind := o.ID.GroupKind
		// Pods and claims have demands of their own, and a quota does not refuse itself.
		if kind == coreKind("Pod") || kind == coreKind("PersistentVolumeClaim") || o == q.object {
			continue
		}
		name := corev1.ResourceName(strings.TrimSuffix(ns.kinds.resource(kind)+"."+kind.Group, "."))
		isCounted := q.counts("count/"+name) || q.counts(name)
		if isCounted && applied(o) != nil {
			each := corev1.ResourceList{"count/" + name: number(1)}
			if isObjectCount(name) {
				each[name] = number(1)
			}
			demands = append(demands, demand{owner: o, each: each, copies: copies{lasting: 1}})
		}
	}
	return demands
}
