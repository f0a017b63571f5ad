package helm

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// parsedChart is the work on a chart that all of its releases share.
type parsedChart struct {
	root *chartNode
	// nodes finds a node from a copy of its chart, by the first raw file.
	nodes map[*chart.File]*chartNode
	// templates is keyed by the instrumented file that Helm runs.
	templates map[*chart.File]*templateFile
	// sites is indexed by the numbers that instrumented templates hold.
	sites      []site
	declared   func() *declaration
	historyUse func() historyUse
	// cycleProbe checks for maps inside themselves, and courseProbe records which bodies run.
	cycleProbe, courseProbe func() *probe
	// lenientProbe goes on past calls of fail.
	lenientProbe func() *probe
	// err is set if the chart does not load. The other fields are then empty.
	err error
}

// chartNode is a chart or one of its subcharts.
type chartNode struct {
	name string
	// dir is the chart's folder as messages and file headers name it.
	dir       string
	loaded    *chart.Chart
	subcharts []*chartNode
	templates []*templateFile
	schema    func() valuesSchema
	mentions  func() *mentions
	crds      func() ([]*manifest.Object, diag.List)
}

// templateFile is a template as its author wrote it.
type templateFile struct {
	path  string
	text  string
	edits []edit
}

// site is a place in a template that calls back into this package.
type site struct {
	file   *templateFile
	offset int
}

func (s site) position() diag.Position { return s.file.position(s.offset) }

func (t *templateFile) position(offset int) diag.Position {
	before := t.text[:min(offset, len(t.text))]
	line := 1 + strings.Count(before, "\n")
	column := len(before) - strings.LastIndexByte(before, '\n')
	return diag.Position{File: t.path, Line: line, Column: column}
}

func parseChart(c *charts.Chart) *parsedChart {
	files := make([]*loader.BufferedFile, len(c.Files))
	for i, file := range c.Files {
		files[i] = &loader.BufferedFile{Name: file.Name, Data: file.Data}
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return &parsedChart{err: loadProblem(c, cmp.Or(c.Dir, loaded.Name()), err)}
	}
	parsed := &parsedChart{nodes: map[*chart.File]*chartNode{}, templates: map[*chart.File]*templateFile{}}
	parsed.root = parsed.add(loaded, cmp.Or(c.Dir, loaded.Name()))
	parsed.declared = sync.OnceValue(func() *declaration { return declare(parsed.root) })
	parsed.historyUse = sync.OnceValue(func() historyUse { return historyUseOf(loaded) })
	parsed.cycleProbe = sync.OnceValue(func() *probe { return parsed.newProbe(checkForCycles) })
	parsed.lenientProbe = sync.OnceValue(func() *probe { return parsed.newProbe(ignoreFail) })
	parsed.courseProbe = sync.OnceValue(func() *probe { return parsed.newProbe(recordCourse) })
	return parsed
}

// loadProblem looks for the line at fault, which Helm's loader does not give.
func loadProblem(c *charts.Chart, dir string, err error) diag.Problem {
	for _, file := range c.Files {
		name := path.Base(file.Name)
		isParsedByLoader := name == "Chart.yaml" || name == "values.yaml"
		if !isParsedByLoader || !strings.Contains(err.Error(), "cannot load "+name) {
			continue
		}
		if _, problems := manifest.Parse(path.Join(dir, file.Name), file.Data); problems.HasErrors() {
			return problems[len(problems)-1]
		}
	}
	var pos diag.Position
	if c.Dir != "" && !strings.Contains(err.Error(), "subchart") && !strings.Contains(err.Error(), "values.yaml") {
		pos.File = path.Join(dir, "Chart.yaml")
	}
	return diag.Errorf(code.InvalidChart, pos, "invalid chart: %s", strings.ReplaceAll(err.Error(), "validation: ", "")).
		WithHint("Chart.yaml needs apiVersion, name and a version such as 0.1.0, and values.yaml holds a map")
}

// add instruments the templates of a chart and of its subcharts, and returns the chart's node.
func (p *parsedChart) add(loaded *chart.Chart, dir string) *chartNode {
	node := &chartNode{name: loaded.Name(), dir: dir, loaded: loaded}
	node.schema = sync.OnceValue(func() valuesSchema { return compileSchema(loaded.Schema) })
	node.crds = sync.OnceValues(func() ([]*manifest.Object, diag.List) { return decodeCRDs(loaded, dir) })
	node.mentions = sync.OnceValue(func() *mentions { return mentionsOf(node) })
	p.nodes[loaded.Raw[0]] = node
	for _, file := range loaded.Templates {
		template := &templateFile{path: path.Join(dir, file.Name), text: string(file.Data)}
		template.edits = instrument(template.text, func(offset int) int {
			p.sites = append(p.sites, site{template, offset})
			return len(p.sites) - 1
		})
		if len(template.edits) > 0 {
			file.Data = []byte(applyEdits(template.text, template.edits))
		}
		p.templates[file] = template
		node.templates = append(node.templates, template)
	}
	// The loader lists subcharts in map order.
	subcharts := slices.SortedFunc(slices.Values(loaded.Dependencies()), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(subchartFolder(loaded, a), subchartFolder(loaded, b)))
	})
	for _, sub := range subcharts {
		folder := subchartFolder(loaded, sub)
		// File headers name the folder, so a version in it would change every file on an upgrade.
		if folder == "" || strings.Contains(folder, sub.Metadata.Version) {
			folder = sub.Name()
		}
		node.subcharts = append(node.subcharts, p.add(sub, path.Join(dir, "charts", folder)))
	}
	return node
}

// subchartFolder returns the folder under charts/ that sub was loaded from, or "".
func subchartFolder(parent, sub *chart.Chart) string {
	i := slices.IndexFunc(sub.Raw, func(file *chart.File) bool { return file.Name == "Chart.yaml" })
	if i < 0 {
		return ""
	}
	for _, file := range parent.Raw {
		isSubchartMetadata, _ := path.Match("charts/*/Chart.yaml", file.Name)
		if isSubchartMetadata && bytes.Equal(file.Data, sub.Raw[i].Data) {
			return path.Base(path.Dir(file.Name))
		}
	}
	return ""
}

// node returns the node that a chart was copied from.
func (p *parsedChart) node(copied *chart.Chart) *chartNode { return p.nodes[copied.Raw[0]] }

// templatesOf returns the templates of a prepared chart, by Helm's names for them.
func (p *parsedChart) templatesOf(c *chart.Chart) map[string]*templateFile {
	named := map[string]*templateFile{}
	eachChart(c, func(c *chart.Chart) {
		prefix := c.ChartFullPath()
		for _, file := range c.Templates {
			named[path.Join(prefix, file.Name)] = p.templates[file]
		}
	})
	return named
}

func eachChart(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, sub := range c.Dependencies() {
		eachChart(sub, visit)
	}
}

func (n *chartNode) descendants() (nodes []*chartNode) {
	for _, sub := range n.subcharts {
		nodes = append(nodes, sub)
		nodes = append(nodes, sub.descendants()...)
	}
	return nodes
}

func (n *chartNode) isLibrary() bool { return strings.EqualFold(n.loaded.Metadata.Type, "library") }

// copy returns a chart that Helm may change. Helm renames and removes subcharts
// and replaces their maps of values. It does not write to files or into those
// maps, so the copy shares them.
func (n *chartNode) copy() *chart.Chart {
	metadata := *n.loaded.Metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		copied := *dependency
		metadata.Dependencies[i] = &copied
	}
	c := &chart.Chart{
		Metadata: &metadata, Raw: n.loaded.Raw, Templates: n.loaded.Templates,
		Values: n.loaded.Values, Schema: n.loaded.Schema, Files: n.loaded.Files,
	}
	for _, sub := range n.subcharts {
		c.AddDependency(sub.copy())
	}
	return c
}
