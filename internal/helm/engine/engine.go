// Package engine is what platen needs from a major version of Helm: to load a
// chart, to merge values and to run templates. Its subpackages implement that
// with Helm's own code. They hold no check, so each check is written only once.
package engine

import "k8s.io/client-go/dynamic"

// Engine is one major version of Helm. It is safe for concurrent use.
type Engine interface {
	// Load parses the files of a chart and of its subcharts. Its error is a *LoadError.
	Load(files []File) (Loaded, error)
	// ReadValues parses a values file.
	ReadValues(data []byte) (map[string]any, error)
	// MergesDocuments reports whether ReadValues reads past the first document.
	MergesDocuments() bool
	// SplitDocuments cuts the output of a template into its YAML documents.
	SplitDocuments(text string) []string
}

// Loaded is a parsed chart, which any number of releases can share.
type Loaded interface {
	Chart() *Chart
	// Prepare chooses the enabled subcharts and lays values over the defaults.
	// It runs no template. It checks no schema, because Helm would fetch remote references.
	Prepare(values map[string]any, release Release) (Prepared, error)
}

// Prepared is a release that is ready for one rendering.
type Prepared interface {
	// Top returns the top chart, with its enabled subcharts.
	Top() *Enabled
	// Values returns the merged values. Templates may change them.
	Values() map[string]any
	// Render returns the output of each template, by Helm's name for it.
	// The error of a template is worded as by Helm 3.
	Render(cluster Cluster) (map[string]string, error)
}

// LoadError says why a chart does not load.
type LoadError struct {
	// Chart is the chart's name, if the loader got that far.
	Chart string
	Err   error
}

func (e *LoadError) Error() string { return e.Err.Error() }

// Release is what templates see of a release.
type Release struct {
	Name, Namespace string
	Revision        int
	IsUpgrade       bool
	// ChartVersion, if set, replaces the version of the top chart.
	ChartVersion string
}

// Cluster is what templates see of a cluster.
type Cluster struct {
	Capabilities
	// Client answers calls of lookup.
	Client Client
}

// Capabilities are the version and the APIs of a cluster.
type Capabilities struct {
	// Version is as in v1.34.0, of which Major is 1 and Minor is 34.
	Version, Major, Minor string
	APIVersions           []string
}

// Client is Helm's ClientProvider.
type Client interface {
	GetClientFor(apiVersion, kind string) (client dynamic.NamespaceableResourceInterface, isNamespaced bool, err error)
}
