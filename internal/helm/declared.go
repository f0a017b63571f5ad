package helm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
)

// declaration is what a chart says of one value and the values below it: in
// values.yaml, in its schema, or in the conditions and tags of its dependencies.
// Subcharts count whether they are enabled or not.
type declaration struct {
	keys map[string]*declaration
	// value is the default.
	value any
	// open means that the schema allows any key here.
	open bool
	// switches names the subchart that this value turns on and off.
	switches string
	// chart is set where the values of a chart begin.
	chart *chartNode
}

// ensure returns the declaration under the keys, and creates it if there is none.
func (d *declaration) ensure(keys ...string) *declaration {
	for _, key := range keys {
		if d.keys == nil {
			d.keys = map[string]*declaration{}
		}
		if d.keys[key] == nil {
			d.keys[key] = &declaration{}
		}
		d = d.keys[key]
	}
	return d
}

// at returns the declaration at a path, which is empty if there is none.
func (d *declaration) at(path manifest.Path) *declaration {
	for _, segment := range path {
		d = d.keys[segment.Key]
		if d == nil || segment.IsIndex {
			return &declaration{}
		}
	}
	return d
}

// declare gathers what a chart and its subcharts say of their values.
func declare(root *chartNode) *declaration {
	top := &declaration{}
	top.addChart(root, top)
	return top
}

// addChart declares a chart's values below d. Tags are declared below top, where Helm reads them.
func (d *declaration) addChart(node *chartNode, top *declaration) {
	d.chart = node
	for _, sub := range node.subcharts {
		listed := false
		for _, dependency := range node.loaded.Dependencies {
			if dependency.Name == sub.name {
				listed = true
				inner := d.ensure(cmp.Or(dependency.Alias, sub.name))
				inner.addChart(sub, top)
				d.addImports(inner, dependency.ImportValues)
			}
		}
		if !listed {
			d.ensure(sub.name).addChart(sub, top)
		}
	}
	for _, dependency := range node.loaded.Dependencies {
		name := cmp.Or(dependency.Alias, dependency.Name)
		for condition := range strings.SplitSeq(strings.TrimSpace(dependency.Condition), ",") {
			if condition != "" {
				d.ensure(strings.Split(condition, ".")...).switches = name
			}
		}
		for _, tag := range dependency.Tags {
			top.ensure("tags", tag).switches = name
		}
	}
	d.addDefaults(node.loaded.Values)
	d.addSchema(node.schema().compiled, nil)
	// A global of any subchart may be set by each chart above it.
	global := d.ensure(engine.GlobalKey)
	for _, key := range slices.Sorted(maps.Keys(d.keys)) {
		if inner := d.keys[key]; inner.chart != nil {
			global.include(inner.ensure(engine.GlobalKey))
		}
	}
}

// addImports declares the values that a dependency's import-values copies from sub.
func (d *declaration) addImports(sub *declaration, imports []any) {
	for _, entry := range imports {
		if name, ok := entry.(string); ok {
			d.include(sub.at(dottedPath("exports." + name)))
			continue
		}
		// The parent can be ".", which is the top of the chart's values.
		parent := strings.FieldsFunc(manifest.TextAt(entry, "parent"), func(r rune) bool { return r == '.' })
		child := dottedPath(manifest.TextAt(entry, "child"))
		d.ensure(parent...).include(sub.at(child))
	}
}

func dottedPath(text string) manifest.Path { return manifest.Keys(strings.Split(text, ".")...) }

// include declares below d every key that is declared below other.
func (d *declaration) include(other *declaration) {
	d.open = d.open || other.open
	for key, inner := range other.keys {
		d.ensure(key).include(inner)
	}
}

func (d *declaration) addDefaults(value any) {
	d.value = value
	for key, inner := range manifest.MapAt(value) {
		d.ensure(key).addDefaults(inner)
	}
}

// addSchema declares the properties of a schema. References can form a loop, so
// within lists the schemas that lead to this one.
func (d *declaration) addSchema(schema *jsonschema.Schema, within []*jsonschema.Schema) {
	const maxDepth = 16
	if schema == nil || len(within) > maxDepth || slices.Contains(within, schema) {
		return
	}
	within = append(within, schema)
	_, typedExtras := schema.AdditionalProperties.(*jsonschema.Schema)
	d.open = d.open || typedExtras || len(schema.PatternProperties) > 0
	for key, property := range schema.Properties {
		d.ensure(key).addSchema(property, within)
	}
	for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf, []*jsonschema.Schema{schema.Ref, schema.Then, schema.Else}) {
		d.addSchema(part, within)
	}
}

// closest returns the key that was probably meant in place of key, or "". The
// candidates are the declared keys and more.
func (d *declaration) closest(key string, more ...string) string {
	candidates := slices.Collect(maps.Keys(d.keys))
	candidates = append(candidates, more...)
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return areOpposites(key, candidate) })
	slices.Sort(candidates)
	if near := diag.Closest(key, candidates); near != "" {
		return near
	}
	if first, _, dotted := strings.Cut(key, "."); dotted && d.keys[first] != nil {
		return strings.ReplaceAll(key, ".", ": ") + ", as nested keys"
	}
	// Charts disagree on such names as replicas and replicaCount.
	stem := func(word string) string {
		return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(word), "count"), "s")
	}
	for _, candidate := range candidates {
		if candidate != key && stem(candidate) == stem(key) {
			return candidate
		}
	}
	return ""
}

// pathsTo returns where else a key is declared, nearest the top first.
func (d *declaration) pathsTo(key string) []string {
	var paths []manifest.Path
	var search func(*declaration, manifest.Path)
	search = func(d *declaration, path manifest.Path) {
		for name, inner := range d.keys {
			if name == key {
				paths = append(paths, path.Key(name))
			}
			search(inner, path.Key(name))
		}
	}
	search(d, nil)
	slices.SortFunc(paths, func(a, b manifest.Path) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a.String(), b.String()))
	})
	texts := make([]string, len(paths))
	for i, path := range paths {
		texts[i] = path.String()
	}
	return texts
}
