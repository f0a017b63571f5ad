package spec

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// Existing says what is in a cluster without being rendered.
type Existing struct {
	// IsGiven is set if the cluster has the field, even as an empty list. The
	// targets then cover all that rendered objects may rely on.
	IsGiven bool
	Targets []manifest.Target
}

// Has reports whether a target picks the object.
func (e Existing) Has(id manifest.ID) bool {
	return slices.ContainsFunc(e.Targets, func(t manifest.Target) bool { return t.MatchesID(id) })
}

// Names reports whether a target picks the object by its very name, and not by a pattern.
func (e Existing) Names(id manifest.ID) bool {
	return slices.ContainsFunc(e.Targets, func(t manifest.Target) bool { return t.Name == id.Name && t.MatchesID(id) })
}

// HasNamespace reports whether a target for Namespaces picks the named one. A target
// without a kind does not count, so that a broad one keeps no Namespace from being generated.
func (e Existing) HasNamespace(name string) bool {
	id := manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: name}
	return slices.ContainsFunc(e.Targets, func(t manifest.Target) bool { return t.Kind == id.Kind && t.MatchesID(id) })
}

// HasPods reports whether a target may stand for Pods that have the labels. That is
// a target for Pods or for a workload in the namespace, whatever name it gives.
func (e Existing) HasPods(namespace string, labels map[string]string) bool {
	return slices.ContainsFunc(e.Targets, func(t manifest.Target) bool {
		isAnything := strings.Trim(t.Kind, "*") == "" && strings.Trim(t.Name, "*") == ""
		runsPods := isAnything || slices.Contains([]string{"Pod", "Deployment", "StatefulSet", "DaemonSet"}, t.Kind)
		isInNamespace := t.Namespace == "" || manifest.Wildcard(t.Namespace, namespace)
		return runsPods && isInNamespace && t.Labels.Matches(labels)
	})
}

// StandardNamespaces returns the namespaces that every cluster with Flux has. None of them is generated.
func StandardNamespaces() []string {
	return []string{"default", "kube-system", "kube-public", "kube-node-lease", "flux-system"}
}
