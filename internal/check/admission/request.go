package admission

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// request is the creation of a rendered object, or of a Pod that one would make.
type request struct {
	owner *cross.Object
	// path leads from the owner to what is created, and subject is how a message names that.
	path    manifest.Path
	subject string

	kind     string
	resource schema.GroupVersionResource
	name     string
	// object and namespace are views. namespace is nil for a cluster-scoped object.
	object, namespace any
	// bindings are those that may be about the request's kind.
	bindings []*binding
}

// requestsIn returns the requests in a namespace that some policy may be about.
func requestsIn(ns *namespace) []*request {
	var requests []*request
	namespace := namespaceView(ns)
	for _, o := range ns.InNamespace(ns.name) {
		kind := o.ID.GroupKind
		bindings := ns.policies.forKind(kind)
		if len(bindings) == 0 || kind == coreKind("Pod") {
			continue
		}
		object := viewOf(o, ns.kinds)
		if object == nil {
			continue
		}
		resource := schema.GroupVersionResource{Group: kind.Group, Version: o.Load().Version(), Resource: ns.kinds.resource(kind)}
		requests = append(requests, &request{
			owner: o, subject: "it", kind: kind.Kind, resource: resource, name: o.ID.Name,
			object: object, namespace: namespace, bindings: bindings,
		})
	}
	bindings := ns.policies.forKind(coreKind("Pod"))
	if len(bindings) == 0 {
		return requests
	}
	for _, p := range ns.pods {
		requests = append(requests, &request{
			owner: p.owner, path: p.template.Path, subject: p.subject(),
			kind: "Pod", resource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}, name: p.name(),
			object: podView(p, ns), namespace: namespace, bindings: bindings,
		})
	}
	return requests
}

// namespaceView returns the Namespace as a policy reads it, or nil for the cluster-scoped objects.
func namespaceView(ns *namespace) any {
	if ns.name == "" {
		return nil
	}
	if o := ns.namespaceObject(ns.name); o != nil {
		// An instance that is not rendered yet may replace a generated Namespace with its own.
		mayBeReplaced := ns.IsIncomplete && o.Instance.Address == spec.Address{Cluster: ns.Spec.Name, Name: spec.NamespacesInstance}
		if view := viewOf(o, ns.kinds); view != nil && !mayBeReplaced {
			return view
		}
	}
	return openMap{"metadata": openMap{"name": ns.name, "labels": openMap{namespaceNameLabel: ns.name}}}
}

// details returns the variable `request`. Who asks, and with what options, is unknown.
func (r *request) details() any {
	kind := map[string]any{"group": r.resource.Group, "version": r.resource.Version, "kind": r.kind}
	resource := map[string]any{"group": r.resource.Group, "version": r.resource.Version, "resource": r.resource.Resource}
	details := openMap{"operation": "CREATE", "name": r.name, "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource}
	if r.namespace != nil {
		details["namespace"] = r.owner.ID.Namespace
	}
	return details
}
