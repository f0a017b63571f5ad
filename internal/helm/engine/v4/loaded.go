package v4

import (
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"platen.dev/platen/internal/helm/engine"
)

// loaded pairs Helm's charts with their descriptions.
type loaded struct {
	top       *engine.Chart
	originals map[*engine.Chart]*chart.Chart
	// described finds a description from any copy of its chart, by the first raw file.
	described map[*common.File]*engine.Chart
}

func (l *loaded) Chart() *engine.Chart { return l.top }

// describe returns the description of a chart and of its subcharts, and records it.
func (l *loaded) describe(c *chart.Chart) *engine.Chart {
	described := &engine.Chart{
		Name: c.Name(), Version: c.Metadata.Version, Type: c.Metadata.Type, KubeVersion: c.Metadata.KubeVersion,
		Files: describeFiles(c.Raw), Templates: describeFiles(c.Templates), Values: c.Values, Schema: c.Schema,
	}
	withoutSubcharts := chart.Chart{Metadata: c.Metadata, Files: c.Files}
	var crds []*common.File
	for _, crd := range withoutSubcharts.CRDObjects() {
		crds = append(crds, crd.File)
	}
	described.CRDs = describeFiles(crds)
	for _, d := range c.Metadata.Dependencies {
		dependency := engine.Dependency{Name: d.Name, Alias: d.Alias, Condition: d.Condition, Tags: d.Tags, ImportValues: d.ImportValues}
		described.Dependencies = append(described.Dependencies, dependency)
	}
	for _, sub := range c.Dependencies() {
		described.Subcharts = append(described.Subcharts, l.describe(sub))
	}
	l.originals[described] = c
	l.described[c.Raw[0]] = described
	return described
}

func describeFiles(files []*common.File) []*engine.File {
	described := make([]*engine.File, len(files))
	for i, file := range files {
		described[i] = &engine.File{Name: file.Name, Data: file.Data}
	}
	return described
}

// copy returns a chart that Helm may change, as yet without templates. Helm renames
// and removes subcharts and replaces their maps of values. It does not write to
// files or into those maps, so the copy shares them.
func (l *loaded) copy(described *engine.Chart) *chart.Chart {
	original := l.originals[described]
	metadata := *original.Metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		copied := *dependency
		metadata.Dependencies[i] = &copied
	}
	c := &chart.Chart{Metadata: &metadata, Raw: original.Raw, Values: original.Values, Files: original.Files}
	for _, sub := range described.Subcharts {
		c.AddDependency(l.copy(sub))
	}
	return c
}
