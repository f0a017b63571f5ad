package diff

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

const (
	gatewayGroup = "gateway.networking.k8s.io"
	anyHost      = "any host"
)

// findExposure reports the ways into the cluster that an object did not offer before.
func (p *pair) findExposure() {
	entrances := entrancesOf(p)
	if entrances == nil {
		return
	}
	var before []string
	if p.before != nil {
		before = entrances(p.before)
	}
	p.reportIfDetailed(finding{kind: RiskExposure, message: "newly reachable through", details: gained(before, entrances(p.after))})
	if p.is("", "Service") && p.before != nil {
		p.reportIfDetailed(finding{kind: RiskExposure, message: "newly reachable from", details: gainedSources(p.before, p.after)})
	}
}

// entrancesOf returns the function that lists the ways in which objects of the
// pair's kind are reached from outside. It returns nil for other kinds.
func entrancesOf(p *pair) func(*Object) []string {
	switch {
	case p.is("", "Service"):
		return serviceEntrances
	case p.is("networking.k8s.io", "Ingress"), p.is("extensions", "Ingress"):
		return ingressEntrances
	case p.is(gatewayGroup, "Gateway", "ListenerSet"), p.is("gateway.networking.x-k8s.io", "XListenerSet"):
		return listenerEntrances
	case p.is(gatewayGroup, "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"):
		return routeEntrances
	}
	return nil
}

func serviceType(o *Object) string { return cmp.Or(o.Text("spec", "type"), "ClusterIP") }

// serviceEntrances gives texts such as "LoadBalancer port 443".
func serviceEntrances(o *Object) []string {
	ways := manifest.TextsAt(o.Fields, "spec", "externalIPs")
	if kind := serviceType(o); kind == "NodePort" || kind == "LoadBalancer" {
		ways = append(ways, kind)
	}
	var entrances []string
	for _, way := range ways {
		for _, port := range manifest.ListAt(o.Fields, "spec", "ports") {
			entrance := fmt.Sprint(way, " port ", manifest.Dig(port, "port"))
			if protocol := manifest.TextAt(port, "protocol"); protocol != "" && protocol != "TCP" {
				entrance += "/" + protocol
			}
			entrances = append(entrances, entrance)
		}
	}
	return entrances
}

// gainedSources returns the addresses that a load balancer used to turn away and now lets in.
func gainedSources(before, after *Object) []string {
	old := manifest.TextsAt(before.Fields, "spec", "loadBalancerSourceRanges")
	ranges := manifest.TextsAt(after.Fields, "spec", "loadBalancerSourceRanges")
	staysBalanced := serviceType(before) == "LoadBalancer" && serviceType(after) == "LoadBalancer"
	if !staysBalanced || len(old) == 0 {
		return nil
	}
	if len(ranges) == 0 && !slices.Contains(old, "0.0.0.0/0") {
		return []string{"any address"}
	}
	return slices.DeleteFunc(gained(old, ranges), func(inner string) bool {
		return slices.ContainsFunc(old, func(outer string) bool { return covers(outer, inner) })
	})
}

// covers reports whether one range of addresses holds all of another.
func covers(outer, inner string) bool {
	wide, wideErr := netip.ParsePrefix(strings.TrimSpace(outer))
	narrow, narrowErr := netip.ParsePrefix(strings.TrimSpace(inner))
	return wideErr == nil && narrowErr == nil && wide.Bits() <= narrow.Bits() && wide.Contains(narrow.Addr())
}

// ingressEntrances gives texts such as "shop.example.com (class public)". The class
// is part of each, because it often decides between a private and a public address.
func ingressEntrances(o *Object) []string {
	var hosts []string
	for _, rule := range manifest.ListAt(o.Fields, "spec", "rules") {
		hosts = append(hosts, cmp.Or(manifest.TextAt(rule, "host"), anyHost))
	}
	if manifest.Dig(o.Fields, "spec", "defaultBackend") != nil {
		hosts = append(hosts, anyHost)
	}
	class := cmp.Or(o.Text("spec", "ingressClassName"), o.Annotation("kubernetes.io/ingress.class"))
	return withClass(hosts, class)
}

// listenerEntrances gives texts such as "*.example.com port 443 (class public)".
func listenerEntrances(o *Object) []string {
	var entrances []string
	for _, listener := range manifest.ListAt(o.Fields, "spec", "listeners") {
		host := cmp.Or(manifest.TextAt(listener, "hostname"), anyHost)
		entrances = append(entrances, fmt.Sprint(host, " port ", manifest.Dig(listener, "port")))
	}
	return withClass(entrances, o.Text("spec", "gatewayClassName"))
}

func withClass(entrances []string, class string) []string {
	if class == "" {
		return entrances
	}
	for i := range entrances {
		entrances[i] += " (class " + class + ")"
	}
	return entrances
}

// routeEntrances gives texts such as "shop.example.com on Gateway edge/public".
func routeEntrances(o *Object) []string {
	hosts := manifest.TextsAt(o.Fields, "spec", "hostnames")
	if len(hosts) == 0 {
		hosts = []string{anyHost}
	}
	var entrances []string
	for _, parent := range manifest.ListAt(o.Fields, "spec", "parentRefs") {
		kind := cmp.Or(manifest.TextAt(parent, "kind"), "Gateway")
		if kind == "Service" {
			continue // Such a route steers traffic within a mesh.
		}
		namespace := cmp.Or(manifest.TextAt(parent, "namespace"), o.Namespace())
		for _, host := range hosts {
			entrances = append(entrances, host+" on "+kind+" "+namespace+"/"+manifest.TextAt(parent, "name"))
		}
	}
	return entrances
}
