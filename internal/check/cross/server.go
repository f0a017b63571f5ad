package cross

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Servers finds an object for which the API server must call a Service that Flux starts
// only with that object, or after it. Flux dry-runs a whole stage before it applies any
// of it, so on a new cluster the call fails for ever.
//
// platen does not move the object to a later stage by itself. Flux deletes an object
// that moves, and an operator's upgrade could then set that off.
func Servers() Check {
	return Check{Codes: []code.Code{code.ServerComesLater}, Run: checkServers}
}

func checkServers(c *Cluster) []Finding {
	var findings []Finding
	order := newStageOrder(c.Graph)
	for _, instance := range c.Instances {
		for _, caller := range instance.Objects {
			for _, call := range caller.Facts.Calls {
				findings = append(findings, checkCall(c, order, caller, call)...)
			}
		}
	}
	// Several calls may hold up one object, which needs only one warning.
	isReported := map[diag.Subject]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		isRepeat := isReported[f.Problem.Subject]
		isReported[f.Problem.Subject] = true
		return isRepeat
	})
}

// checkCall checks the objects that set off one call, which caller registers.
func checkCall(c *Cluster, order stageOrder, caller *Object, call Call) []Finding {
	service := c.Find(call.Service)
	if service == nil {
		return nil
	}
	parts := []*Object{service}
	if backend := backendOf(c, service); backend != nil {
		parts = []*Object{backend, service}
	}
	var findings []Finding
	for _, part := range parts {
		// An admission webhook that is registered with its server, or later, lets the first apply through.
		if call.isAdmission() && !order.isBefore(caller, part) {
			continue
		}
		for _, o := range order.upTo(c, part) {
			isRegistered := !call.isAdmission() || order.isBefore(caller, o)
			if isRegistered && call.isSetOffBy(o) {
				findings = append(findings, tooEarly(o, caller, part, call))
			}
		}
	}
	return findings
}

func tooEarly(o, caller, server *Object, call Call) Finding {
	when := "the same stage"
	if stageOf(o) != stageOf(server) {
		when = "the later " + server.Stage.String() + " stage of " + server.Instance.Address.Local()
	}
	finding := o.Warnf(code.ServerComesLater, manifest.Keys("apiVersion"),
		"because of %s, its dry run needs %s, which comes in %s; on a new cluster Flux creates neither", caller, server, when)
	const protect = "Flux deletes a live object that moves, unless it has the annotation " + flux.PruneKey + ": disabled"
	switch {
	case call.isAdmission():
		return finding.WithHint("move %s to the stage of %s", caller, server)
	case o.Instance == server.Instance && server.Stage < spec.Post:
		return finding.WithHint("add stages: post: [%s];\n%s", manifest.Target{Kind: o.ID.Kind, Name: o.ID.Name}, protect)
	}
	return finding.WithHint("move it to an instance that depends on %s;\n%s", server.Instance.Address.Local(), protect)
}

// backendOf returns a rendered workload whose Pods a Service selects, or nil. It also
// returns nil if such workloads are in several stages, since the earliest may be enough.
func backendOf(c *Cluster, service *Object) *Object {
	selection := service.Facts.Selection
	if selection == nil {
		return nil
	}
	var backend *Object
	for _, o := range c.InNamespace(service.ID.Namespace) {
		// A Job often has the labels of its chart's server, but serves nothing.
		isSelected := o.Facts.Pods != nil && o.ID.Group != "batch" && hasAll(o.Facts.Pods.Labels, selection.Labels)
		if !isSelected {
			continue
		}
		if backend != nil && stageOf(o) != stageOf(backend) {
			return nil
		}
		backend = o
	}
	return backend
}
