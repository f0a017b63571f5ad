package cross

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// Facts are the little that the checks in this package need to know of one object.
// They are stored in the cache entry of its instance.
type Facts struct {
	// Content is what others can ask of the object.
	Content content `json:",omitzero"`
	// Makes lists the objects that a controller makes from this one.
	Makes []made `json:",omitempty"`
	// References lists the objects that this one names.
	References []reference `json:",omitempty"`
	// Pods is set for an object that runs Pods.
	Pods *pods `json:",omitempty"`
	// Selection is set for an object that picks Pods by their labels.
	Selection *selection `json:",omitempty"`
	// CustomVersion is the version of a custom resource.
	CustomVersion string `json:",omitempty"`
	// Calls are those that the object has the API server make.
	Calls []Call `json:",omitempty"`
	// Autoscaler is set if the object is one.
	Autoscaler *workload.Autoscaler `json:",omitempty"`
}

// content is what a reference can ask of its target. A list is empty if it is not known.
type content struct {
	// Keys are those of a ConfigMap or a Secret.
	Keys []string `json:",omitempty"`
	// Ports holds the numbers and the names of a Service's ports.
	Ports []string `json:",omitempty"`
	// IsEverywhere is set if a controller puts the object in other namespaces too.
	IsEverywhere bool `json:",omitempty"`
}

// made is an object that is in the cluster because a controller makes it.
type made struct {
	ID      manifest.ID
	Content content `json:",omitzero"`
}

// Gather returns the facts of an object. It reads only the object's fields, because
// an object from rendered/ has nothing else.
func Gather(o *manifest.Object) Facts {
	f := Facts{
		CustomVersion: gatherCustomVersion(o),
		Calls:         gatherCalls(o),
		Autoscaler:    gatherAutoscaler(o),
	}
	f.gatherReferences(o)
	return f
}

// gatherReferences records what an object asks of others, and what it offers them.
func (f *Facts) gatherReferences(o *manifest.Object) {
	root := field{value: o.Fields}
	f.gatherPods(o)
	switch o.GroupKind().String() {
	case "ConfigMap", "Secret":
		f.gatherData(o)
	case "ServiceAccount":
		f.gatherAccount(o, root)
	case "Service":
		f.gatherService(o, root)
	case "StatefulSet.apps", "StatefulSet.apps.kruise.io":
		f.gatherClaimTemplates(o)
	case "Ingress.networking.k8s.io", "Ingress.extensions":
		f.gatherIngress(o, root)
	case "Gateway." + gatewayGroup:
		f.gatherGateway(o, root)
	case "HTTPRoute." + gatewayGroup, "GRPCRoute." + gatewayGroup, "TLSRoute." + gatewayGroup, "TCPRoute." + gatewayGroup, "UDPRoute." + gatewayGroup:
		f.gatherRoute(o, root)
	case "HorizontalPodAutoscaler.autoscaling", "ScaledObject.keda.sh":
		f.gatherScaleTarget(o)
	case "VerticalPodAutoscaler.autoscaling.k8s.io":
		f.gatherVerticalTarget(o, root)
	case "PodDisruptionBudget.policy":
		f.gatherBudget(root)
	case "RoleBinding." + rbacGroup, "ClusterRoleBinding." + rbacGroup:
		f.gatherBinding(o, root)
	case "MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		f.gatherWebhooks(root)
	case "CustomResourceDefinition.apiextensions.k8s.io":
		f.gatherCalledService(root.key("spec", "conversion", "webhook", "clientConfig", "service"))
	case "APIService.apiregistration.k8s.io":
		f.gatherCalledService(root.key("spec", "service"))
	case "ExternalSecret.external-secrets.io":
		f.gatherExternalSecret(o)
	case "ClusterExternalSecret.external-secrets.io":
		f.gatherClusterExternalSecret(o)
	case "SealedSecret.bitnami.com":
		f.gatherSealedSecret(o)
	case "Certificate.cert-manager.io":
		f.gatherCertificate(o)
	case "Bundle.trust.cert-manager.io":
		f.gatherBundle(o)
	case "Job.batch":
		f.gatherCertificateJob(o)
	}
}

// coreID returns the ID of an object in the API group without a name.
func coreID(kind, namespace, name string) manifest.ID {
	return manifest.ID{GroupKind: manifest.GroupKind{Kind: kind}, Namespace: namespace, Name: name}
}
