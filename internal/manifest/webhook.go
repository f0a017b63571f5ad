package manifest

// IsWebhookConfiguration reports whether the object registers admission webhooks.
func (o *Object) IsWebhookConfiguration() bool {
	kind := o.GroupKind()
	isConfiguration := kind.Kind == "MutatingWebhookConfiguration" || kind.Kind == "ValidatingWebhookConfiguration"
	return isConfiguration && kind.Group == "admissionregistration.k8s.io"
}

// IsAPIService reports whether the object is an APIService.
func (o *Object) IsAPIService() bool {
	return o.GroupKind() == GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
}
