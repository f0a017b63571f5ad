package helm

import (
	"slices"
	"strconv"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/spec"
)

// release is a request with its chart parsed and its values merged.
type release struct {
	spec.Release
	namespace    string
	chart        *parsedChart
	values       *userValues
	capabilities *chartutil.Capabilities
	documents    *documentCache
}

func (r *Renderer) newRelease(req Request) (*release, diag.List) {
	rel := &release{Release: req.Release, namespace: req.Namespace, documents: &r.documents}
	rel.chart = r.charts.Do(chartKey{req.Chart.Digest, req.Chart.Dir}, func() *parsedChart { return parseChart(req.Chart) })
	rel.capabilities = r.capabilities.Do(req.Cluster, func() *chartutil.Capabilities { return capabilitiesOf(req.Cluster) })

	var problems diag.List
	rel.values, problems = r.readValues(req)
	if chartutil.ValidateReleaseName(rel.Name) != nil {
		problems.Add(diag.Errorf(code.InvalidSetting, rel.Position, "%q is not a valid release name", rel.Name).
			WithHint("use up to 53 lower-case letters, digits, - and ., as the key under helm or in release"))
	}
	if rel.chart.err != nil {
		return nil, append(problems, diag.From(rel.chart.err, rel.chartPosition())...)
	}
	problems.Add(rel.checkInstallable()...)
	return rel, problems
}

func (rel *release) chartPosition() diag.Position { return rel.Chart.Position.Or(rel.Position) }

func (rel *release) checkInstallable() diag.List {
	metadata := rel.chart.root.loaded.Metadata
	version := rel.capabilities.KubeVersion.Version
	switch {
	case rel.chart.root.isLibrary():
		return diag.List{diag.Errorf(code.InvalidChart, rel.chartPosition(), "%s is a library chart, which renders nothing", metadata.Name).
			WithHint("name a chart that lists it under dependencies")}
	case metadata.KubeVersion != "" && !chartutil.IsCompatibleRange(metadata.KubeVersion, version):
		return diag.List{diag.Errorf(code.ChartKubeVersion, rel.chartPosition(), "chart %s needs Kubernetes %s, but the cluster has %s", metadata.Name, metadata.KubeVersion, version).
			WithHint("use another version of the chart, or correct the cluster's kubeVersion")}
	}
	return nil
}

func capabilitiesOf(cluster *spec.Cluster) *chartutil.Capabilities {
	version := cluster.KubeVersion
	capabilities := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: version.String(), Major: "1", Minor: strconv.Itoa(version.Minor)},
		APIVersions: slices.Concat(kube.APIVersions(version.Minor), cluster.APIVersions),
	}
	// The rest of Helm's build information, such as Go's version, would tie output to a machine.
	capabilities.HelmVersion.Version = chartutil.DefaultCapabilities.HelmVersion.Version + ".0"
	return capabilities
}

// render checks the user's values against the chart and runs the templates.
func (rel *release) render() (*execution, diag.List) {
	problems := rel.checkShapes()
	run, err := rel.prepare(rel.values.merged)
	if err != nil {
		return nil, append(problems, rel.mergeProblem())
	}
	if !rel.SkipSchema {
		problems.Add(rel.checkSchemas(run.chart, run.values(), nil)...)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	if err := run.execute(); err != nil {
		problems.Add(rel.templateProblem(run, err))
	}
	return run, problems
}

// rerender runs the templates again, with other values or with the unstable
// calls that flip selects turning out otherwise.
func (rel *release) rerender(values map[string]any, flip func(call) bool) (*execution, error) {
	run, err := rel.prepare(values)
	if err != nil {
		return nil, err
	}
	run.flip = flip
	return run, run.execute()
}

// execution is one run of a chart's templates.
type execution struct {
	*tracer
	// chart has only the enabled subcharts, under their aliases.
	chart *chart.Chart
	// top is the dot of the top chart's templates: .Values, .Release and the rest.
	top chartutil.Values
	// texts holds the output of each template, by Helm's name for it.
	texts map[string]string
}

// prepare chooses the enabled subcharts and lays values over the defaults. It runs no template.
func (rel *release) prepare(values map[string]any) (*execution, error) {
	run := &execution{tracer: &tracer{}, chart: rel.chart.root.copy()}
	if err := chartutil.ProcessDependenciesWithMerge(run.chart, values); err != nil {
		return nil, err
	}
	options := chartutil.ReleaseOptions{Name: rel.Name, Namespace: rel.namespace, Revision: 1, IsInstall: true}
	// Helm's own schema check would fetch remote references.
	const skipSchema = true
	var err error
	run.top, err = chartutil.ToRenderValuesWithSchemaValidation(run.chart, values, options, rel.capabilities, skipSchema)
	return run, err
}

// values returns the user's values laid over the defaults.
func (run *execution) values() map[string]any { return run.top["Values"].(chartutil.Values) }

func (run *execution) execute() (err error) {
	run.texts, err = engine.RenderWithClientProvider(run.chart, run.top, run.tracer)
	return err
}
