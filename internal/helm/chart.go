package helm

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
)

// parsedChart is the work on a chart that all of its releases share.
type parsedChart struct {
	engine.Loaded
	root *chartNode
	// nodes finds the node of a chart.
	nodes map[*engine.Chart]*chartNode
	// templates is keyed by the instrumented file that Helm runs.
	templates map[*engine.File]*templateFile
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
	loaded    *engine.Chart
	subcharts []*chartNode
	templates []*templateFile
	schema    func() valuesSchema
	mentions  func() *mentions
	crds      func() ([]*manifest.Object, diag.List)
	// laterDefaults is the position of defaults that only Helm 4 reads, if there are any.
	laterDefaults func() diag.Position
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

func parseChart(helm engine.Engine, c *charts.Chart) *parsedChart {
	files := make([]engine.File, len(c.Files))
	for i, file := range c.Files {
		files[i] = engine.File{Name: file.Name, Data: file.Data}
	}
	loaded, err := helm.Load(files)
	if err != nil {
		return &parsedChart{err: loadProblem(c, err)}
	}
	top := loaded.Chart()
	parsed := &parsedChart{Loaded: loaded, nodes: map[*engine.Chart]*chartNode{}, templates: map[*engine.File]*templateFile{}}
	parsed.root = parsed.add(top, cmp.Or(c.Dir, top.Name))
	parsed.declared = sync.OnceValue(func() *declaration { return declare(parsed.root) })
	parsed.historyUse = sync.OnceValue(func() historyUse { return historyUseOf(parsed.root) })
	parsed.cycleProbe = sync.OnceValue(func() *probe { return parsed.newProbe(checkForCycles) })
	parsed.lenientProbe = sync.OnceValue(func() *probe { return parsed.newProbe(ignoreFail) })
	parsed.courseProbe = sync.OnceValue(func() *probe { return parsed.newProbe(recordCourse) })
	return parsed
}

// loadProblem looks for the line at fault, which Helm's loader does not give.
func loadProblem(c *charts.Chart, err error) diag.Problem {
	dir := c.Dir
	if failure, ok := errors.AsType[*engine.LoadError](err); ok {
		dir = cmp.Or(dir, failure.Chart)
	}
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
func (p *parsedChart) add(loaded *engine.Chart, dir string) *chartNode {
	node := &chartNode{name: loaded.Name, dir: dir, loaded: loaded}
	node.schema = sync.OnceValue(func() valuesSchema { return compileSchema(loaded.Schema) })
	node.crds = sync.OnceValues(func() ([]*manifest.Object, diag.List) { return decodeCRDs(loaded, dir) })
	node.mentions = sync.OnceValue(func() *mentions { return mentionsOf(node) })
	node.laterDefaults = sync.OnceValue(func() diag.Position { return findLaterDefaults(node) })
	p.nodes[loaded] = node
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
	slices.SortFunc(loaded.Subcharts, func(a, b *engine.Chart) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(subchartFolder(loaded, a), subchartFolder(loaded, b)))
	})
	for _, sub := range loaded.Subcharts {
		folder := subchartFolder(loaded, sub)
		// File headers name the folder, so a version in it would change every file on an upgrade.
		if folder == "" || strings.Contains(folder, sub.Version) {
			folder = sub.Name
		}
		node.subcharts = append(node.subcharts, p.add(sub, path.Join(dir, "charts", folder)))
	}
	return node
}

// subchartFolder returns the folder under charts/ that sub was loaded from, or "".
func subchartFolder(parent, sub *engine.Chart) string {
	i := slices.IndexFunc(sub.Files, func(file *engine.File) bool { return file.Name == "Chart.yaml" })
	if i < 0 {
		return ""
	}
	for _, file := range parent.Files {
		isSubchartMetadata, _ := path.Match("charts/*/Chart.yaml", file.Name)
		if isSubchartMetadata && bytes.Equal(file.Data, sub.Files[i].Data) {
			return path.Base(path.Dir(file.Name))
		}
	}
	return ""
}

// node returns the node of an enabled chart.
func (p *parsedChart) node(c *engine.Enabled) *chartNode { return p.nodes[c.Chart] }

// templatesOf returns the templates of a prepared chart, by Helm's names for them.
func (p *parsedChart) templatesOf(c *engine.Enabled) map[string]*templateFile {
	named := map[string]*templateFile{}
	eachChart(c, func(c *engine.Enabled) {
		for _, file := range c.Templates {
			named[path.Join(c.Path, file.Name)] = p.templates[file]
		}
	})
	return named
}

func eachChart(c *engine.Enabled, visit func(*engine.Enabled)) {
	visit(c)
	for _, sub := range c.Subcharts {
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

func (n *chartNode) isLibrary() bool { return strings.EqualFold(n.loaded.Type, "library") }
