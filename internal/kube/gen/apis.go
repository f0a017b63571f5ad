package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// apiTable holds every kind of every release, by "apps/v1/Deployment".
type apiTable map[string]*api

type api struct {
	apiVersion, kind, typeName string
	// stored is false for a kind that is only ever a subresource.
	stored, namespaced bool
	exists, byDefault  span
	replacement        string
}

// add records the kinds that a release serves. Releases must be added oldest first.
func (t apiTable) add(r *release) {
	kindTypes := r.spec.kindTypes()
	endpoints := r.spec.endpoints()
	// parents maps "apps/v1/deployments" to its type, which also decides when
	// the resource's subresources are served.
	parents := map[string]string{}
	for _, e := range endpoints {
		if !e.subresource {
			parents[e.apiVersion+"/"+e.resource] = kindTypes[e.apiVersion+"/"+e.kind]
		}
	}
	for _, e := range endpoints {
		parent := parents[e.apiVersion+"/"+e.resource]
		if parent == "" {
			continue // extensions/v1beta1 once had a subresource without a parent.
		}
		life := r.lifecycle[parent]
		if life.removed != 0 && life.removed <= r.minor {
			continue // The OpenAPI document still has the kind, but the server does not serve it.
		}
		key := e.apiVersion + "/" + e.kind
		if t[key] == nil {
			t[key] = &api{apiVersion: e.apiVersion, kind: e.kind}
		}
		a := t[key]
		a.exists.extend(r.minor)
		if r.enabled.on(parent, e.resource) {
			a.byDefault.extend(r.minor)
		}
		if !e.subresource {
			a.stored = true
			a.typeName = parent
			a.namespaced = a.namespaced || e.namespaced
		}
	}
	for _, a := range t {
		a.replacement = cmp.Or(r.lifecycle[a.typeName].replacement, a.replacement)
	}
}

func (t apiTable) String() string {
	var b strings.Builder
	b.WriteString("# apiVersion, kind, scope, versions that have it, those that serve it by default, type, replacement\n")
	for _, key := range slices.Sorted(maps.Keys(t)) {
		a := t[key]
		scope := "subresource"
		if a.namespaced {
			scope = "namespaced"
		} else if a.stored {
			scope = "cluster"
		}
		fmt.Fprintln(&b, a.apiVersion, a.kind, scope, a.exists, a.byDefault, cmp.Or(a.typeName, "-"), cmp.Or(a.replacement, "-"))
	}
	return b.String()
}
