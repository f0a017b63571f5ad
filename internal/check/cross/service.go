package cross

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

func (f *Facts) gatherService(o *manifest.Object, root field) {
	if name := o.Annotation("service.beta.openshift.io/serving-cert-secret-name"); name != "" {
		f.Makes = append(f.Makes, made{ID: coreID("Secret", o.Namespace(), name)})
	}
	// Such a Service is only a name in DNS: it selects nothing, and any port may answer.
	if o.Text("spec", "type") == "ExternalName" {
		return
	}
	selector := root.key("spec", "selector")
	f.Selection = newSelection(selector, labelList(manifest.MapAt(selector.value)))
	if f.Selection != nil {
		f.Selection.IsHeadless = o.Text("spec", "clusterIP") == "None"
	}
	for _, port := range root.items("spec", "ports") {
		f.Content.Ports = append(f.Content.Ports, port.text("port"))
		if name := port.text("name"); name != "" {
			f.Content.Ports = append(f.Content.Ports, name)
		}
		target := port.key("targetPort")
		name := manifest.TextAt(target.value)
		if f.Selection != nil && name != "" && !isUnknown(name) {
			f.Selection.Ports = append(f.Selection.Ports, part{Name: portName(name, port.text("protocol")), Path: target.path.String()})
		}
	}
	if slices.ContainsFunc(f.Content.Ports, isUnknown) {
		f.Content.Ports = nil
	}
}

// checkTargetPorts reports each named targetPort of a Service that none of its Pods has.
func checkTargetPorts(service *Object, selected []*Object) []Finding {
	if len(service.Facts.Selection.Ports) == 0 {
		return nil
	}
	// A chart's Jobs often share the labels of Pods that an operator makes.
	server := slices.IndexFunc(selected, func(o *Object) bool { return o.ID.Group != "batch" })
	if server < 0 {
		return nil
	}
	var names []string
	mayHaveMore := false
	for _, o := range selected {
		names = append(names, o.Facts.Pods.Ports...)
		mayHaveMore = mayHaveMore || o.Facts.Pods.AsksForSidecar
	}
	slices.Sort(names)
	names = slices.Compact(names)

	// A headless Service often lists every port that its Pods can have, also one that is switched off.
	isFound := func(port part) bool { return slices.Contains(names, port.Name) }
	mayListMore := service.Facts.Selection.IsHeadless && slices.ContainsFunc(service.Facts.Selection.Ports, isFound)

	var findings []Finding
	for _, port := range service.Facts.Selection.Ports {
		if isFound(port) || isMeshPort(port.Name) {
			continue
		}
		if (mayHaveMore || mayListMore) && diag.Closest(port.Name, names) == "" {
			continue
		}
		hint := "name the port in a container, or give its number"
		if len(names) > 0 {
			hint = "the containers name " + diag.Enumerate(names, maxListed)
		}
		finding := service.Warnf(code.MissingPort, pathOf(port.Path), "targetPort %s is no port of the Pods of %s", port.Name, selected[server].ID)
		findings = append(findings, finding.WithHint("%s", diag.Suggest(port.Name, names, hint)))
	}
	return findings
}

// isMeshPort reports whether the port is one of a sidecar that a whole namespace can ask for.
func isMeshPort(name string) bool {
	return name == "http-envoy-prom" || strings.HasPrefix(name, "linkerd-")
}
