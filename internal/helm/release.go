package helm

import (
	"helm.sh/helm/v3/pkg/chartutil"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// release is a request with its chart parsed and its values merged.
type release struct {
	spec.Release
	namespace string
	edition   spec.Edition
	operation operation
	helm      engine.Engine
	chart     *parsedChart
	values    *userValues
	// capabilities are those of the cluster, without the chart's own CRDs.
	capabilities engine.Capabilities
	declinedAPIs []string
	documents    *documentCache
	isExcluded   func(*manifest.Object) bool
	alone        func(work func())
}

func (r *Renderer) newRelease(req Request) (*release, diag.List) {
	rel := &release{
		Release:      req.Release,
		namespace:    req.Namespace,
		edition:      req.Edition,
		operation:    operationOf(req.Release.RenderAs),
		helm:         engineOf(req.Release.Engine),
		declinedAPIs: req.Cluster.DeclinedAPIs,
		documents:    &r.documents,
		isExcluded:   req.IsExcluded,
		alone:        req.Alone,
	}
	key := chartKey{digest: req.Chart.Digest, dir: req.Chart.Dir, helm: rel.helm}
	rel.chart = r.charts.Do(key, func() *parsedChart { return parseChart(rel.helm, req.Chart) })
	rel.capabilities = r.capabilities.Do(req.Cluster, func() engine.Capabilities { return capabilitiesOf(req.Cluster) })

	var problems diag.List
	rel.values, problems = r.readValues(req)
	// Helm 4 has the same rules as Helm 3 for this name, and for the kubeVersion below.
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
	chart := rel.chart.root.loaded
	version := rel.capabilities.Version
	switch {
	case rel.chart.root.isLibrary():
		return diag.List{diag.Errorf(code.InvalidChart, rel.chartPosition(), "%s is a library chart, which renders nothing", chart.Name).
			WithHint("name a chart that lists it under dependencies")}
	case chart.KubeVersion != "" && !chartutil.IsCompatibleRange(chart.KubeVersion, version):
		return diag.List{diag.Errorf(code.ChartKubeVersion, rel.chartPosition(), "chart %s needs Kubernetes %s, but the cluster has %s", chart.Name, chart.KubeVersion, version).
			WithHint("use another version of the chart, or correct the cluster's kubeVersion")}
	}
	return nil
}

// render checks values against the chart's schemas and runs the templates.
func (rel *release) render(values map[string]any) (*execution, diag.List) {
	run, err := rel.prepare(values)
	if err != nil {
		return nil, diag.List{rel.mergeProblem()}
	}
	var problems diag.List
	if !rel.SkipSchema {
		problems = rel.checkSchemas(run.chart, run.values(), nil)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	run, err = rel.execute(run)
	if err != nil {
		problems.Add(rel.templateProblem(run, err))
	}
	return run, problems
}

// prepare chooses the enabled subcharts and lays values over the defaults. It runs no template.
func (rel *release) prepare(values map[string]any) (*execution, error) {
	prepared, err := rel.chart.Prepare(values, engine.Release{
		Name: rel.Name, Namespace: rel.namespace, ChartVersion: rel.Chart.VersionAs,
		Revision: rel.operation.revision, IsUpgrade: rel.operation.isUpgrade,
	})
	if err != nil {
		return nil, err
	}
	run := &execution{tracer: &tracer{course: newCourse()}, given: values, prepared: prepared, chart: prepared.Top()}
	run.capabilities = rel.capabilitiesFor(run.chart)
	if rel.operation.isTrial {
		dropNotes(run.chart)
	}
	return run, nil
}
