package plan

import (
	"bytes"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/spec"
)

// AtResolvedVersion returns a reference with the exact version that its range has led to.
func AtResolvedVersion(ref spec.Chart, chart *charts.Chart) spec.Chart {
	for _, pin := range chart.Pins {
		if pin.Key() == (lockfile.Key{Repo: ref.Repo, Name: ref.Name, Version: ref.Version.Value}) {
			ref.Version.Value = pin.Resolved
			break
		}
	}
	return ref
}

// NamedAPIs returns those of the APIs that a chart may ask the cluster about. Each
// stands in quotes in a file that reads .Capabilities.APIVersions.
func NamedAPIs(chart *charts.Chart, apis []string) []string {
	asking := slices.DeleteFunc(slices.Clone(chart.Files), func(file charts.File) bool {
		return !bytes.Contains(file.Data, []byte("APIVersions"))
	})
	return slices.DeleteFunc(slices.Clone(apis), func(api string) bool {
		return !slices.ContainsFunc(asking, func(file charts.File) bool { return bytes.Contains(file.Data, []byte(`"`+api+`"`)) })
	})
}
