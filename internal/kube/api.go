// Package kube knows Kubernetes' built-in API: which kinds each version serves,
// and their fields. The data is generated from Kubernetes' own Go modules.
//
// Whatever the package returns is shared and must not be changed.
package kube

import (
	_ "embed" // for the generated data
	"slices"
	"strconv"
	"strings"
	"sync"

	"platen.dev/platen/internal/manifest"
)

//go:generate go run ./gen

// API is one version of a built-in kind.
type API struct {
	manifest.GroupKind
	APIVersion    string
	ClusterScoped bool
	// Exists are the versions of Kubernetes that can serve the API. Default are
	// the versions that serve it without a flag to enable it.
	Exists, Default Span
	// Replacement is the apiVersion that Kubernetes names as its successor, or "".
	Replacement string

	typeName string
	// subresource is set for a kind such as Scale, which discovery lists but no manifest can hold.
	subresource bool
}

// Span is a range of minor versions, ends included. The zero value is empty.
type Span struct{ First, Last int }

// Has reports whether the span includes a minor version. A version that the data
// does not cover counts as the nearest version that it does cover.
func (s Span) Has(minor int) bool {
	minor = nearestKnown(minor)
	return s.First <= minor && minor <= s.Last
}

// nearestKnown clamps a minor version to those that the data covers.
func nearestKnown(minor int) int { return min(max(minor, Oldest), Newest) }

// Builtin reports whether any version of Kubernetes has the kind, and its scope.
func Builtin(gk manifest.GroupKind) (clusterScoped, ok bool) {
	versions := Versions(gk)
	if len(versions) == 0 {
		return false, false
	}
	return versions[0].ClusterScoped, true
}

// Versions returns every version that a built-in kind has ever had.
func Versions(gk manifest.GroupKind) []*API { return apis().byKind[gk] }

// APIs returns every version of every built-in kind, sorted by apiVersion and kind.
func APIs() []*API { return apis().kinds }

// APIVersions returns what discovery on a cluster with default settings gives
// Helm's .Capabilities.APIVersions: "group/version" and "group/version/Kind",
// sorted. The caller may append to the list.
func APIVersions(minor int) []string {
	list := apis().discovery[nearestKnown(minor)-Oldest]
	return list()
}

//go:embed apis.txt
var apiData string

type apiTable struct {
	kinds  []*API
	byKind map[manifest.GroupKind][]*API
	// discovery has a function for each minor version, which computes its list on first use.
	discovery [Newest - Oldest + 1]func() []string
}

// apis parses apis.txt on first use.
var apis = sync.OnceValue(func() *apiTable {
	table := &apiTable{byKind: map[manifest.GroupKind][]*API{}}
	var all []*API
	for line := range strings.Lines(apiData) {
		if line[0] == '#' {
			continue
		}
		api := parseAPI(strings.Fields(line))
		all = append(all, api)
		if !api.subresource {
			table.kinds = append(table.kinds, api)
			table.byKind[api.GroupKind] = append(table.byKind[api.GroupKind], api)
		}
	}
	for i := range table.discovery {
		table.discovery[i] = sync.OnceValue(func() []string { return discover(all, Oldest+i) })
	}
	return table
})

// parseAPI reads a line of apis.txt, whose header names the columns.
func parseAPI(words []string) *API {
	group, _ := manifest.SplitAPIVersion(words[0])
	return &API{
		GroupKind:     manifest.GroupKind{Group: group, Kind: words[1]},
		APIVersion:    words[0],
		ClusterScoped: words[2] == "cluster",
		subresource:   words[2] == "subresource",
		Exists:        parseSpan(words[3]),
		Default:       parseSpan(words[4]),
		typeName:      words[5],
		Replacement:   strings.TrimPrefix(words[6], "-"),
	}
}

// parseSpan reads a span such as "16-21".
func parseSpan(text string) (s Span) {
	first, last, _ := strings.Cut(text, "-")
	s.First, _ = strconv.Atoi(first)
	s.Last, _ = strconv.Atoi(last)
	return s
}

// discover computes the result of APIVersions. The list is clipped, so that a
// caller's append copies it.
func discover(all []*API, minor int) []string {
	var names []string
	for _, api := range all {
		if api.Default.Has(minor) {
			names = append(names, api.APIVersion, api.APIVersion+"/"+api.Kind)
		}
	}
	slices.Sort(names)
	return slices.Clip(slices.Compact(names))
}
