package cuetypes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/manifest"
)

// chartTypes returns a package with #Values for each chart, by its name. Where
// charts share a name, the type takes what any of them does.
func chartTypes(all []*charts.Chart) Files {
	values, seen := map[string]*shape{}, map[string]bool{}
	for _, chart := range all {
		if seen[chart.Digest] {
			continue
		}
		seen[chart.Digest] = true
		files := chartFiles{}
		for _, file := range chart.Files {
			files[file.Name] = file.Data
		}
		name := identifier(strings.ToLower(files.name()))
		if slices.Contains(reserved, name) {
			name += "_chart"
		}
		values[name] = union(values[name], files.values())
	}
	files := Files{}
	for name, s := range values {
		w := newFile("charts/"+name, nil)
		w.definition("Values", "#Values are the values that the chart takes.", s)
		files[Dir+"/charts/"+name+"/values.cue"] = w.Bytes()
	}
	return files
}

// chartFiles holds a chart's files by their path within it.
type chartFiles map[string][]byte

// data returns a file's first document. One that is broken is for a render to report.
func (c chartFiles) data(name string) any {
	if documents, _ := manifest.Parse(name, c[name]); len(documents) > 0 {
		return documents[0].Value
	}
	return nil
}

func (c chartFiles) name() string {
	name, _ := manifest.Dig(c.data("Chart.yaml"), "name").(string)
	return name
}

func (c chartFiles) subcharts() map[string]chartFiles {
	subcharts := map[string]chartFiles{}
	for name, data := range c {
		if parts := strings.SplitN(name, "/", 3); len(parts) == 3 && parts[0] == "charts" {
			if subcharts[parts[1]] == nil {
				subcharts[parts[1]] = chartFiles{}
			}
			subcharts[parts[1]][parts[2]] = data
		}
	}
	return subcharts
}

func (c chartFiles) dependencies() []any {
	listed, _ := manifest.Dig(c.data("Chart.yaml"), "dependencies").([]any)
	required, _ := manifest.Dig(c.data("requirements.yaml"), "dependencies").([]any)
	return append(listed, required...)
}

// values draws on the chart's defaults, its schema, what its templates read, and its subcharts.
func (c chartFiles) values() *shape {
	var document yaml.Node
	_ = yaml.Unmarshal(c["values.yaml"], &document) // It gives the comments only.
	schema := c.data("values.schema.json")
	defaults, _ := c.data("values.yaml").(map[string]any)
	s := valuesStruct(defaults, &document, c.uses(), (&schemaReader{root: schema}).read(schema, nil), false)
	s.nullable = false
	subcharts, dependencies := c.subcharts(), c.dependencies()
	for _, folder := range sortedKeys(subcharts) {
		inner := subcharts[folder].values()
		inner.nullable = true
		for _, key := range keysOfSubchart(subcharts[folder].name(), dependencies) {
			s.fields[key] = withSubchart(s.fields[key], inner)
		}
	}
	for _, key := range []string{"global", "tags"} {
		if key == "global" || len(dependencies) > 0 {
			s.fields[key] = withSubchart(s.fields[key], &shape{fields: map[string]*field{}, rest: &shape{}})
		}
	}
	return s
}

func keysOfSubchart(name string, dependencies []any) (keys []string) {
	for _, dependency := range dependencies {
		if alias, _ := manifest.Dig(dependency, "alias").(string); manifest.Dig(dependency, "name") == name {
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
	if joined.fields = map[string]*field{}; parent.fields != nil {
		for name, f := range parent.fields {
			joined.fields[name] = f
		}
	}
	for name, f := range subchart.fields {
		if joined.fields[name] != nil && f.fields != nil {
			f = &field{shape: withSubchart(joined.fields[name], f.shape).shape, doc: f.doc, marker: "?"}
		}
		joined.fields[name] = f
	}
	return &field{shape: &joined, doc: parent.doc, marker: "?"}
}

// valuesStruct is closed only where the templates read it key by key, or the
// schema closes it: any other map may be free-form.
func valuesStruct(defaults map[string]any, node *yaml.Node, read *uses, declared *shape, freeForm bool) *shape {
	s := &shape{fields: map[string]*field{}, nullable: true}
	freeForm = freeForm || read.whole
	closedBySchema := declared.fields != nil && declared.rest == nil
	if !closedBySchema && (freeForm || len(read.keys) == 0) {
		s.rest = &shape{}
	}
	for _, name := range slices.Concat(sortedKeys(defaults), sortedKeys(read.keys), sortedKeys(declared.fields)) {
		if s.fields[name] != nil || closedBySchema && declared.fields[name] == nil {
			continue
		}
		known := cmp.Or(declared.fields[name], optional(&shape{}))
		key, value := entryOf(node, name)
		f := optional(valueShape(defaults[name], value, cmp.Or(read.keys[name], &uses{}), known.shape, freeForm))
		f.doc = strings.TrimSpace(cmp.Or(known.doc, commentOf(key)) + defaultNote(defaults[name]))
		s.fields[name] = f
	}
	return s
}

// valueShape allows null everywhere, which removes a default.
func valueShape(value any, node *yaml.Node, read *uses, declared *shape, freeForm bool) *shape {
	fields, isMap := value.(map[string]any)
	if declared.fields != nil || declared.isAny() && (isMap && len(fields) > 0 || value == nil && len(read.keys) > 0) {
		return valuesStruct(fields, node, read, declared, freeForm)
	}
	s := *declared
	if s.nullable = true; !s.isAny() {
		return &s
	}
	// An empty default says little: charts write "", {} or [] for "not set".
	switch value := value.(type) {
	case map[string]any:
		if len(read.keys) > 0 && !read.whole {
			return valuesStruct(nil, node, read, declared, freeForm)
		}
	case []any:
		if len(value) > 0 {
			s.items = &shape{}
		}
	case bool:
		if !read.whole {
			s.leaf = "bool"
		}
	case string:
		if value != "" {
			s.leaf = "string | number | bool"
		}
	case int64, float64:
		s.leaf = "number | string"
	}
	return &s
}

func entryOf(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node != nil && node.Kind == yaml.DocumentNode {
		node = node.Content[0]
	}
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// commentOf returns the last paragraph above a key. Those before it tend to be
// examples for the key before.
func commentOf(key *yaml.Node) string {
	if key == nil {
		return ""
	}
	paragraphs := strings.Split(strings.TrimSpace(key.HeadComment), "\n\n")
	var text strings.Builder
	for line := range strings.Lines(paragraphs[len(paragraphs)-1]) {
		text.WriteString(strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(line, "#"), " "), "-- "))
	}
	return strings.TrimSpace(text.String())
}

// defaultNote is a comment and not a CUE default, which would be passed to the chart.
func defaultNote(value any) string {
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	}
	return fmt.Sprintf("\nDefault: %.100s", quote(value))
}
