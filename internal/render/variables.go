package render

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/substitute"
)

// substituteInValues fills the instance's variables into a release's values and values files.
func (d *draft) substituteInValues(request *helm.Request) diag.List {
	variables := substitute.Variables(d.instance.Substitute)
	if len(variables) == 0 {
		return nil
	}
	values, problems := variables.Data(request.Release.Values)
	request.Release.Values = values
	request.EditValuesFile = variables.File
	return problems
}

// substituteInObjects fills the instance's variables into its patched objects.
func (d *draft) substituteInObjects(objects []*manifest.Object) ([]*manifest.Object, diag.List) {
	variables := substitute.Variables(d.instance.Substitute)
	if len(variables) == 0 {
		return objects, nil
	}
	isChartFile := map[string]bool{}
	for _, release := range d.releases {
		for _, o := range slices.Concat(release.Objects, release.Variant, release.Upgrade) {
			isChartFile[o.Source] = true
		}
	}
	var problems, more diag.List
	replaced := make([]*manifest.Object, len(objects))
	for i, o := range objects {
		if isChartFile[o.Source] {
			replaced[i], more = variables.ChartObject(o)
		} else {
			replaced[i], more = variables.Object(o)
		}
		problems.Add(more...)
	}
	return replaced, problems
}
