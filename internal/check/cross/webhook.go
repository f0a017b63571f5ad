package cross

func (f *Facts) gatherWebhooks(root field) {
	for _, webhook := range root.items("webhooks") {
		f.gatherCalledService(webhook.key("clientConfig", "service"))
	}
}

// gatherCalledService records a Service that the API server calls, for admission, for
// the conversion of a custom kind or for an aggregated API.
func (f *Facts) gatherCalledService(service field) {
	port := service.key("port")
	if port.value == nil {
		port = field{value: "443", path: service.path}
	}
	f.refer(portAt(service.key("name"), port, service.text("namespace")))
}
