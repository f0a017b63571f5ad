package v3

import (
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	templates "helm.sh/helm/v3/pkg/engine"

	"platen.dev/platen/internal/helm/engine"
)

// prepared is a copy of a chart with only the enabled subcharts, under their aliases.
type prepared struct {
	chart   *chart.Chart
	enabled *engine.Enabled
	// dot is what the top chart's templates see: .Values, .Release and the rest.
	dot chartutil.Values
}

func (l *loaded) Prepare(values map[string]any, release engine.Release) (engine.Prepared, error) {
	c := l.copy(l.top)
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return nil, err
	}
	if release.ChartVersion != "" {
		c.Metadata.Version = release.ChartVersion
	}
	options := chartutil.ReleaseOptions{
		Name: release.Name, Namespace: release.Namespace, Revision: release.Revision,
		IsInstall: !release.IsUpgrade, IsUpgrade: release.IsUpgrade,
	}
	const skipSchema = true
	dot, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, options, nil, skipSchema)
	if err != nil {
		return nil, err
	}
	return &prepared{chart: c, enabled: l.enabled(c), dot: dot}, nil
}

func (l *loaded) enabled(c *chart.Chart) *engine.Enabled {
	described := l.described[c.Raw[0]]
	enabled := &engine.Enabled{Chart: described, Name: c.Name(), Path: c.ChartFullPath(), Templates: described.Templates}
	for _, sub := range c.Dependencies() {
		enabled.Subcharts = append(enabled.Subcharts, l.enabled(sub))
	}
	return enabled
}

func (p *prepared) Top() *engine.Enabled { return p.enabled }

func (p *prepared) Values() map[string]any { return p.dot["Values"].(chartutil.Values) }

func (p *prepared) Render(cluster engine.Cluster) (map[string]string, error) {
	capabilities := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: cluster.Version, Major: cluster.Major, Minor: cluster.Minor},
		APIVersions: cluster.APIVersions,
	}
	// The rest of Helm's build information, such as Go's version, would tie output to a machine.
	capabilities.HelmVersion.Version = chartutil.DefaultCapabilities.HelmVersion.Version + ".0"
	p.dot["Capabilities"] = capabilities
	setTemplates(p.chart, p.enabled)
	return templates.RenderWithClientProvider(p.chart, p.dot, cluster.Client)
}

// setTemplates gives a chart and its subcharts the templates that the caller wants run.
func setTemplates(c *chart.Chart, enabled *engine.Enabled) {
	c.Templates = make([]*chart.File, len(enabled.Templates))
	for i, file := range enabled.Templates {
		c.Templates[i] = &chart.File{Name: file.Name, Data: file.Data}
	}
	for i, sub := range c.Dependencies() {
		setTemplates(sub, enabled.Subcharts[i])
	}
}
