package engine

// GlobalKey is the key of the values that a chart shares with its subcharts.
const GlobalKey = "global"

// File is a file of a chart, named from the chart's folder.
type File struct {
	Name string
	Data []byte
}

// Chart is a chart or a subchart as Helm has read it. Before the first release is
// prepared, a caller may edit the text of Templates and the order of Subcharts.
type Chart struct {
	// Name, Version, Type, KubeVersion and Dependencies are from Chart.yaml.
	Name, Version, Type, KubeVersion string
	Dependencies                     []Dependency
	// Files holds every file as it was given, also those of subcharts.
	Files     []*File
	Templates []*File
	// CRDs holds the manifests in the chart's own crds/ folder.
	CRDs      []*File
	Values    map[string]any
	Schema    []byte
	Subcharts []*Chart
}

// Dependency is an entry under dependencies in Chart.yaml.
type Dependency struct {
	Name, Alias, Condition string
	Tags                   []string
	ImportValues           []any
}

// Enabled is a chart in its place in a release. A subchart with two aliases has two.
type Enabled struct {
	Chart *Chart
	// Name is the chart's alias, or else its name.
	Name string
	// Path starts Helm's names for the chart's templates, as in top/charts/db.
	Path string
	// Templates are those that Render runs. A caller may replace the slice.
	Templates []*File
	Subcharts []*Enabled
}
