package cross

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// gatherData records the keys of a ConfigMap or a Secret. One without keys is a
// placeholder that something else fills, so its keys count as unknown.
func (f *Facts) gatherData(o *manifest.Object) {
	annotations := manifest.MapAt(o.Fields, "metadata", "annotations")
	f.Content.IsEverywhere = asksForCopies(annotations)
	// Flux applies such an object only once, which is done so that others can change it.
	isSeed := flux.Directs(o.Fields, "ssa", "IfNotPresent")
	if !isSeed && !workload.AsksForKeys(o) {
		f.Content.Keys = keysOf(o.Fields, "data", "stringData", "binaryData")
	}
}

// keysOf returns the keys of the maps in the named fields, sorted.
func keysOf(fields map[string]any, names ...string) []string {
	var keys []string
	for _, name := range names {
		keys = slices.AppendSeq(keys, maps.Keys(manifest.MapAt(fields, name)))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// asksForCopies reports whether a well-known controller is told to copy an object to other namespaces.
func asksForCopies(annotations map[string]any) bool {
	return hasKeyStarting(annotations,
		"reflector.v1.k8s.emberstack.com/reflection-auto-enabled",
		"replicator.v1.mittwald.de/replicate-to",
		"kubed.appscode.com/sync",
	)
}

func hasKeyStarting(fields map[string]any, prefixes ...string) bool {
	for key := range fields {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			return true
		}
	}
	return false
}
