package helm

import (
	"bytes"
	"path"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const defaultsFile = "values.yaml"

// checkDefaults warns of each enabled chart that has defaults which only Helm 4 reads.
// Helm 3 renders such a chart without them, and says nothing.
func (rel *release) checkDefaults(run *execution) (problems diag.List) {
	if rel.helm.MergesDocuments() {
		return nil
	}
	eachChart(run.chart, func(c *engine.Enabled) {
		at := rel.chart.node(c).laterDefaults()
		if at.IsValid() {
			problems.Add(diag.Warnf(code.IgnoredDefaults, at, "Helm 3 reads only the first document of the chart's %s, and ignores this one", defaultsFile).
				WithHint("Helm 4 merges them all: %s", chooseHelm4))
		}
	})
	return problems.Merged()
}

// findLaterDefaults returns where the last document of a chart's values.yaml starts, if the
// documents after the first change the defaults. Otherwise the position is not valid.
func findLaterDefaults(node *chartNode) diag.Position {
	for _, file := range node.loaded.Files {
		if file.Name != defaultsFile || !bytes.Contains(file.Data, []byte("\n---")) {
			continue
		}
		merged, err := engineOf(spec.HelmV4).ReadValues(file.Data)
		if err != nil || manifest.Equal(merged, node.loaded.Values) {
			continue
		}
		documents, _ := manifest.Parse(path.Join(node.dir, file.Name), file.Data)
		if len(documents) > 0 {
			return documents[len(documents)-1].Locate(nil)
		}
	}
	return diag.Position{}
}
