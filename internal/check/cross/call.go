package cross

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// Call is a call to a Service that the API server must make to accept certain objects.
// A CRD with a conversion webhook registers one, and so do an APIService and an
// admission webhook.
type Call struct {
	Service manifest.ID
	// Groups are the API groups of those objects. Here and in Resources, * stands for all.
	Groups []string
	// Kind and Versions narrow them down for a CRD, and Versions alone for an APIService.
	Kind     string   `json:",omitempty"`
	Versions []string `json:",omitempty"`
	// Resources narrow them down for an admission webhook.
	Resources []string `json:",omitempty"`
}

func (call Call) isAdmission() bool { return call.Resources != nil }

// isSetOffBy reports whether creating the object makes the API server call the Service.
func (call Call) isSetOffBy(o *Object) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	if !has(call.Groups, o.ID.Group) {
		return false
	}
	if !call.isAdmission() {
		isOfKind := call.Kind == "" || call.Kind == o.ID.Kind
		return isOfKind && slices.Contains(call.Versions, o.Facts.CustomVersion)
	}
	// No webhook is asked about the objects that configure admission.
	if o.ID.Group == "admissionregistration.k8s.io" {
		return false
	}
	// A wrong guess at the plural can only hide a finding.
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: o.ID.Kind})
	return has(call.Resources, resource.Resource)
}

// gatherCustomVersion returns the version of an object that is not of a built-in kind.
func gatherCustomVersion(o *manifest.Object) string {
	if _, isBuiltIn := kube.Builtin(o.GroupKind()); isBuiltIn {
		return ""
	}
	return o.Version()
}

// gatherCalls returns the calls that an object registers.
func gatherCalls(o *manifest.Object) []Call {
	var calls []Call
	switch {
	case o.IsCRD() && o.Text("spec", "conversion", "strategy") == "Webhook":
		calls = append(calls, conversionCall(o))
	case o.IsAPIService():
		calls = append(calls, Call{
			Service:  serviceAt(o.Fields, "spec", "service"),
			Groups:   []string{o.Text("spec", "group")},
			Versions: []string{o.Text("spec", "version")},
		})
	case o.IsWebhookConfiguration():
		for _, webhook := range manifest.ListAt(o.Fields, "webhooks") {
			calls = append(calls, admissionCalls(webhook)...)
		}
	}
	return slices.DeleteFunc(calls, func(call Call) bool { return call.Service.Name == "" })
}

func serviceAt(value any, keys ...string) manifest.ID {
	reference := manifest.MapAt(value, keys...)
	return manifest.ID{
		GroupKind: manifest.GroupKind{Kind: "Service"},
		Namespace: manifest.TextAt(reference, "namespace"),
		Name:      manifest.TextAt(reference, "name"),
	}
}

// conversionCall is set off by every version of a CRD but the stored one.
func conversionCall(crd *manifest.Object) Call {
	defined := crd.Defines()
	call := Call{
		Service: serviceAt(crd.Fields, "spec", "conversion", "webhook", "clientConfig", "service"),
		Groups:  []string{defined.Group},
		Kind:    defined.Kind,
	}
	for _, version := range manifest.ListAt(crd.Fields, "spec", "versions") {
		if manifest.Dig(version, "storage") != true {
			call.Versions = append(call.Versions, manifest.TextAt(version, "name"))
		}
	}
	return call
}

// admissionCalls returns a call for each rule of a webhook that is sure to hold up the
// creation of its resources. It leaves out a webhook that picks objects by other means too.
func admissionCalls(webhook any) []Call {
	hasSelector := len(manifest.MapAt(webhook, "namespaceSelector")) > 0 || len(manifest.MapAt(webhook, "objectSelector")) > 0
	hasConditions := len(manifest.ListAt(webhook, "matchConditions")) > 0 || manifest.TextAt(webhook, "matchPolicy") == "Exact"
	if hasSelector || hasConditions || manifest.TextAt(webhook, "failurePolicy") == "Ignore" {
		return nil
	}
	var calls []Call
	for _, rule := range manifest.ListAt(webhook, "rules") {
		operations := manifest.TextsAt(rule, "operations")
		resources := manifest.TextsAt(rule, "resources")
		isForCreation := slices.Contains(operations, "CREATE") || slices.Contains(operations, "*")
		scope := manifest.TextAt(rule, "scope")
		isForOneScope := scope == "Cluster" || scope == "Namespaced"
		if isForCreation && !isForOneScope && resources != nil {
			calls = append(calls, Call{
				Service:   serviceAt(webhook, "clientConfig", "service"),
				Groups:    manifest.TextsAt(rule, "apiGroups"),
				Resources: resources,
			})
		}
	}
	return calls
}
