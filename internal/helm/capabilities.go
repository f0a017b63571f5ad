package helm

import (
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/spec"
)

func capabilitiesOf(cluster *spec.Cluster) engine.Capabilities {
	version := cluster.KubeVersion
	return engine.Capabilities{
		Version: version.String(), Major: "1", Minor: strconv.Itoa(version.Minor),
		APIVersions: slices.Concat(kube.APIVersions(version.Minor), cluster.APIVersions),
	}
}

// capabilitiesFor returns what the templates of a prepared chart see of the cluster.
// `helm install` creates the CRDs in crds/ before it asks the cluster for its APIs.
func (rel *release) capabilitiesFor(prepared *engine.Enabled) engine.Capabilities {
	if !rel.edition.Has(code.ChartOwnCRD) {
		return rel.capabilities
	}
	own := rel.ownAPIs(prepared)
	if len(own) == 0 {
		return rel.capabilities
	}
	extended := rel.capabilities
	extended.APIVersions = slices.Concat(extended.APIVersions, own)
	return extended
}

// ownAPIs returns the APIs that the crds/ folders of a prepared chart add to the
// cluster's. It leaves out those that the cluster keeps from charts on purpose.
func (rel *release) ownAPIs(prepared *engine.Enabled) []string {
	if !rel.CRDs {
		return nil
	}
	var apis []string
	eachChart(prepared, func(c *engine.Enabled) {
		// Problems in these files are reported when their objects are gathered.
		objects, _ := rel.chart.node(c).crds()
		for _, object := range objects {
			if !object.IsCRD() {
				continue
			}
			crd := object.Defines()
			for _, version := range crd.Versions {
				groupVersion := crd.Group + "/" + version
				if !slices.Contains(rel.declinedAPIs, groupVersion) {
					apis = append(apis, groupVersion, groupVersion+"/"+crd.Kind)
				}
			}
		}
	})
	slices.Sort(apis)
	return slices.DeleteFunc(slices.Compact(apis), func(api string) bool {
		return slices.Contains(rel.declinedAPIs, api) || slices.Contains(rel.capabilities.APIVersions, api)
	})
}

// checkOwnAPIs reports the missing APIs that a later edition would let the chart see.
func (rel *release) checkOwnAPIs(run *execution, missing []string) diag.List {
	if len(missing) == 0 || rel.edition.Has(code.ChartOwnCRD) {
		return nil
	}
	denied := slices.DeleteFunc(rel.ownAPIs(run.chart), func(api string) bool { return !slices.Contains(missing, api) })
	if len(denied) == 0 {
		return nil
	}
	return diag.List{diag.Warnf(code.ChartOwnCRD, rel.Position, "the chart is told that %s is missing, although its own crds/ folder defines it", strings.Join(denied, ", ")).
		WithHint("in edition 2 the answer is yes, as under `helm install`, so the chart may render more")}
}

// Asked records the argument of APIVersions.Has.
func (c callback) Asked(api any) any {
	if text, ok := api.(string); ok {
		c.tracer.asked = append(c.tracer.asked, question{site: c.site, api: text})
	}
	return api
}

// question is a call of APIVersions.Has.
type question struct {
	site int
	api  string
}

// missingAPIs returns the APIs that templates asked for and were denied, sorted.
// A question in the chart's notes does not count, because they become no object.
func (rel *release) missingAPIs(run *execution) []string {
	var missing []string
	for _, asked := range run.asked {
		if !slices.Contains(run.capabilities.APIVersions, asked.api) && !isNotes(rel.chart.sites[asked.site].file.path) {
			missing = append(missing, asked.api)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}
