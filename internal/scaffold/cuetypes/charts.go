package cuetypes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/manifest"
)

// chartTypes returns a package with #Values for each chart, by its name. Where
// charts share a name, the type takes what any of them does.
func chartTypes(all []*charts.Chart) Files {
	valuesByPackage := map[string]*shape{}
	seen := map[string]bool{}
	for _, chart := range all {
		if seen[chart.Digest] {
			continue
		}
		seen[chart.Digest] = true
		contents := chartFiles{}
		for _, file := range chart.Files {
			contents[file.Name] = file.Data
		}
		name := packageName(contents.name())
		valuesByPackage[name] = union(valuesByPackage[name], contents.valuesType())
	}
	files := Files{}
	for name, values := range valuesByPackage {
		file := newFile("charts/"+name, nil)
		file.definition("Values", "#Values are the values that the chart takes.", values)
		files[Dir+"/charts/"+name+"/values.cue"] = file.Bytes()
	}
	return files
}

func packageName(chartName string) string {
	name := identifier(strings.ToLower(chartName))
	if slices.Contains(reserved, name) {
		return name + "_chart"
	}
	return name
}

// chartFiles holds a chart's files by their path within it.
type chartFiles map[string][]byte

// document returns a file's first document. It ignores syntax errors, because a
// render reports them.
func (c chartFiles) document(name string) any {
	documents, _ := manifest.Parse(name, c[name])
	if len(documents) == 0 {
		return nil
	}
	return documents[0].Value
}

func (c chartFiles) name() string { return manifest.TextAt(c.document("Chart.yaml"), "name") }

// subcharts returns the files of each subchart, by its folder in charts/.
func (c chartFiles) subcharts() map[string]chartFiles {
	subcharts := map[string]chartFiles{}
	for name, data := range c {
		below, isInCharts := strings.CutPrefix(name, "charts/")
		folder, nameInSubchart, isInFolder := strings.Cut(below, "/")
		if !isInCharts || !isInFolder {
			continue
		}
		if subcharts[folder] == nil {
			subcharts[folder] = chartFiles{}
		}
		subcharts[folder][nameInSubchart] = data
	}
	return subcharts
}

// dependencies returns the chart's dependencies. Charts of apiVersion v1 list
// them in requirements.yaml.
func (c chartFiles) dependencies() []any {
	return slices.Concat(
		manifest.ListAt(c.document("Chart.yaml"), "dependencies"),
		manifest.ListAt(c.document("requirements.yaml"), "dependencies"),
	)
}

// valuesType returns the type of the chart's values, with those of its subcharts.
func (c chartFiles) valuesType() *shape {
	values := c.evidence().structType()
	values.nullable = false
	subcharts := c.subcharts()
	dependencies := c.dependencies()
	for _, folder := range slices.Sorted(maps.Keys(subcharts)) {
		subchart := subcharts[folder]
		subchartValues := subchart.valuesType()
		subchartValues.nullable = true
		for _, key := range keysOfSubchart(subchart.name(), dependencies) {
			values.fields[key] = withSubchart(values.fields[key], subchartValues)
		}
	}
	// Helm itself reads these two keys, and both take any field.
	values.fields["global"] = withSubchart(values.fields["global"], mapOf(anyValue()))
	if len(dependencies) > 0 {
		values.fields["tags"] = withSubchart(values.fields["tags"], mapOf(anyValue()))
	}
	return values
}

// evidence returns what the chart's own files say about its values.
func (c chartFiles) evidence() evidence {
	// This second parse is only for the comments, so a failure loses nothing else.
	var node yaml.Node
	_ = yaml.Unmarshal(c["values.yaml"], &node)
	schema := c.document("values.schema.json")
	reader := schemaReader{root: schema}
	return evidence{
		defaultValue: c.document("values.yaml"),
		node:         &node,
		uses:         c.uses(),
		declared:     reader.read(schema, nil),
	}
}

// keysOfSubchart returns the keys under which a parent holds a subchart's values:
// each of its aliases, or else its name.
func keysOfSubchart(name string, dependencies []any) (keys []string) {
	for _, dependency := range dependencies {
		if manifest.Dig(dependency, "name") == name {
			alias := manifest.TextAt(dependency, "alias")
			keys = append(keys, cmp.Or(alias, name))
		}
	}
	if len(keys) == 0 {
		return []string{name}
	}
	return keys
}

// withSubchart adds to a subchart's values the keys that only its parent knows.
func withSubchart(parent *field, subchart *shape) *field {
	if parent == nil {
		return optional(subchart)
	}
	joined := *subchart
	joined.fields = map[string]*field{}
	maps.Copy(joined.fields, parent.fields)
	for name, f := range subchart.fields {
		inParent := parent.fields[name]
		if inParent == nil || f.fields == nil {
			joined.fields[name] = f
			continue
		}
		nested := withSubchart(inParent, f.shape)
		nested.doc = f.doc
		joined.fields[name] = nested
	}
	return &field{shape: &joined, doc: parent.doc, marker: optionalField}
}
